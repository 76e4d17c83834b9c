//! One launch that stands alone.

use std::fmt;
use std::sync::Arc;
use wavegrind_command::{Access, Argument, Launch, MemoryId, View};
use wavegrind_findings::Checks;
use wavegrind_findings::text::counted;
use wavegrind_image::ImageLayout;
use wavegrind_ir::{CType, KernelParam};
use wavegrind_replay::export::check_holds_no_pointers;
use wavegrind_replay::{Catalog, Error, Program, Result, Setup};
use wavegrind_trace::Object;

/// Its memories are numbered from 0, and its views after those.
#[derive(Clone)]
pub struct Case {
    pub(crate) program: Arc<Program>,
    /// With one card, and every check.
    pub setup: Setup,
    pub launch: Launch,
    pub(crate) memories: Vec<Memory>,
    pub(crate) views: Vec<View>,
}

/// An allocation, as the launch finds it.
#[derive(Clone)]
pub(crate) struct Memory {
    pub access: Access,
    pub image: Option<ImageLayout>,
    /// The size of its elements, if it may lose some: it is a buffer that has no view.
    pub element_bytes: Option<usize>,
    pub bytes: Arc<[u8]>,
    /// Each byte's undefined bits.
    pub undefined: Arc<[u8]>,
}

impl Memory {
    /// The same, with only some of its bytes.
    pub fn select(&self, select: impl Fn(&[u8]) -> Arc<[u8]>) -> Self {
        Self { bytes: select(&self.bytes), undefined: select(&self.undefined), ..*self }
    }
}

impl Case {
    /// The launch that is a trace's command of this index. `setup` is that of its process.
    pub fn of(catalog: &mut Catalog, setup: &Setup, index: usize) -> Result<Self> {
        let trace = catalog.trace;
        let step = trace.step(index)?;
        let not_a_launch = || Error::Request(format!("command {index} is {}, not a launch", step.call));
        let launch = step.launch().ok_or_else(not_a_launch)?;
        check_holds_no_pointers(trace, index, launch)?;
        let program = catalog.program(index, launch.program)?;
        let mut config = setup.config.clone().for_all_kernels();
        config.checks = Checks::ALL;
        let mut case = Self {
            program: program.clone(),
            setup: Setup { profiles: vec![program.profile.clone()], config },
            launch: Launch { indirect: Vec::new(), ..launch.clone() },
            memories: Vec::new(),
            views: Vec::new(),
        };

        let objects = trace.objects_before(index)?;
        let mut given = Vec::new();
        for (number, argument) in launch.arguments.iter().enumerate() {
            if let Argument::Memory { memory, offset } = *argument {
                let object = objects.get(memory)?;
                let rest = object.in_root(offset..object.size);
                given.push((number, Object { offset: rest.start, size: rest.len(), ..object }));
            }
        }
        let params = &program.kernel(launch)?.params;
        let mut with_views = Vec::new();
        given.sort_by_key(|(_, object)| object.root);
        for sharers in given.chunk_by(|(_, a), (_, b)| a.root == b.root) {
            let (first, object) = sharers[0];
            let root = objects.get(object.root)?;
            let memory = MemoryId(case.memories.len() as u64);
            // A lone sub-buffer becomes a buffer, which leaves the rest of its parent behind.
            let is_alone = sharers.iter().all(|(_, other)| *other == object) && object.image == root.image;
            let own = if is_alone { object } else { root };
            let contents = trace.contents_before(index, own)?;
            case.memories.push(Memory {
                access: own.access,
                image: own.image,
                element_bytes: (is_alone && own.image.is_none()).then(|| element_bytes(&params[first], &program)),
                bytes: contents.bytes.into(),
                undefined: contents.undefined.into(),
            });
            for &(number, object) in sharers {
                case.launch.arguments[number] = Argument::Memory { memory, offset: 0 };
                with_views.extend((object != own).then_some((number, memory, object)));
            }
        }
        for (number, parent, Object { offset, size, access, image, .. }) in with_views {
            let memory = MemoryId((case.memories.len() + case.views.len()) as u64);
            case.views.push(View { memory, parent, offset, size, access, image });
            case.launch.arguments[number] = Argument::Memory { memory, offset: 0 };
        }
        Ok(case)
    }

    pub fn size(&self) -> Size {
        Size {
            groups: self.launch.grid.group_counts().into_iter().fold(1, u64::saturating_mul),
            bytes: self.memories.iter().map(|memory| memory.bytes.len() as u64).sum(),
        }
    }

    pub(crate) fn with_memory(&self, number: usize, memory: Memory) -> Self {
        let mut changed = self.clone();
        changed.memories[number] = memory;
        changed
    }
}

fn element_bytes(param: &KernelParam, program: &Program) -> usize {
    let CType::Pointer(to) = &param.ty else { return 1 };
    to.ty.size(program.module.target).map_or(1, |size| size.max(1) as usize)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Size {
    pub groups: u64,
    pub bytes: u64,
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} and {}", counted(self.groups, "group"), counted(self.bytes, "byte"))
    }
}
