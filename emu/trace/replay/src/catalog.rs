//! Names and types for what a trace knows only by number.

use crate::{Error, Result, Setup};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;
use wavegrind_command::{Command, Launch, MemoryId, ProgramId, Recipe, Source};
use wavegrind_ir::{CType, Kernel, Module, Target};
use wavegrind_machine::compiler::{self, Built, Includes};
use wavegrind_machine::{self as device, Profile, SourceForm};
use wavegrind_trace::{self as trace, Object, Objects, Trace};

/// Builds a trace's programs as they are asked for.
pub struct Catalog<'a> {
    pub trace: &'a Trace,
    setups: &'a [Setup],
    programs: FxHashMap<(usize, ProgramId), Arc<Program>>,
}

pub struct Program {
    pub recipe: Arc<Recipe>,
    pub profile: Profile,
    pub module: Arc<Module>,
}

impl Program {
    pub fn kernel(&self, launch: &Launch) -> Result<&Kernel> {
        let kernel = self.module.kernels.iter().find(|kernel| *kernel.name == *launch.kernel);
        let kernel = kernel.filter(|kernel| kernel.params.len() == launch.arguments.len());
        Ok(kernel.ok_or(trace::Error::Inconsistent("a launch fits no kernel of its program"))?)
    }

    /// Each source, with the files that it includes in their places.
    pub fn sources(&self) -> Result<Vec<(Vec<u8>, &str)>> {
        let recipe = &self.recipe;
        let text = |source: &Source| match SourceForm::of(&source.text) {
            SourceForm::Text => compiler::self_contained(&self.profile, recipe, source).map_err(device::Error::Build),
            SourceForm::Module { .. } => Ok(source.text.clone()),
        };
        recipe.sources.iter().map(|source| Ok((text(source)?, source.options.as_str()))).collect()
    }
}

/// How a user names memory: by its number, or as a kernel does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Name {
    Id(MemoryId),
    Variable(String),
}

impl FromStr for Name {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        Ok(text.parse().map_or_else(|_| Self::Variable(text.into()), |id| Self::Id(MemoryId(id))))
    }
}

/// A memory object of one process.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub process: usize,
    pub memory: MemoryId,
    pub object: Object,
    /// The step that makes it.
    pub made_by: usize,
    /// What a kernel takes its elements for.
    pub element: Option<(CType, Target)>,
}

impl<'a> Catalog<'a> {
    pub fn new(trace: &'a Trace, setups: &'a [Setup]) -> Self {
        Self { trace, setups, programs: FxHashMap::default() }
    }

    /// A program of the process that a step belongs to.
    pub fn program(&mut self, index: usize, id: ProgramId) -> Result<Arc<Program>> {
        self.program_built_in(0..index + 1, id)
    }

    /// The same for the last of some steps, if it is known that one of them builds it.
    pub fn program_built_in(&mut self, steps: Range<usize>, id: ProgramId) -> Result<Arc<Program>> {
        let process = self.trace.process_of(steps.end - 1)?;
        if let Some(known) = self.programs.get(&(process, id)) {
            return Ok(known.clone());
        }
        for earlier in self.trace.lineage(process, steps) {
            let Command::Build { program, device, recipe } = self.trace.step(earlier)?.command else { continue };
            let Some(profile) = self.setups[process].profiles.get(device.0).filter(|_| program == id) else { continue };
            let Built { log, result } = compiler::build(profile, &mut Recipe::clone(&recipe), Includes::Recorded);
            let module = result.ok_or(device::Error::Build(log))?;
            let program = Arc::new(Program { recipe, profile: profile.clone(), module });
            self.programs.insert((process, id), program.clone());
            return Ok(program);
        }
        Err(trace::Error::Inconsistent("a launch's program was never built").into())
    }

    /// Looks at the step `near` first, then backwards from it, and then forwards; without one, from the start.
    /// `None` if no launch has such an argument, and no such object is made.
    pub fn buffer(&mut self, name: &Name, near: Option<usize>) -> Result<Option<Buffer>> {
        let trace = self.trace;
        let split = near.map_or(0, |index| index + 1);
        let (before, after): (Vec<_>, Vec<_>) = match near {
            Some(index) => trace.lineage(trace.process_of(index)?, 0..trace.len()).partition(|&index| index < split),
            None => (Vec::new(), (0..trace.len()).collect()),
        };
        let mut made = None;
        for index in before.into_iter().rev().chain(after) {
            let step = trace.step(index)?;
            if let Some(launch) = step.launch()
                && let Some(found) = self.argument(index, launch, name)?
            {
                return Ok(Some(found));
            }
            let memory = match &step.command {
                Command::Allocate(allocation) => allocation.memory,
                Command::View(view) => view.memory,
                _ => continue,
            };
            made = made.or(Some((index, memory)).filter(|_| step.status == 0 && *name == Name::Id(memory)));
        }
        made.map(|(index, memory)| self.locate(index, memory, None)).transpose()
    }

    /// As [`Self::buffer`], for memory that must exist.
    pub fn required_buffer(&mut self, name: &Name, near: Option<usize>) -> Result<Buffer> {
        self.buffer(name, near)?.ok_or_else(|| {
            Error::Request(match name {
                Name::Id(id) => format!("there is no buffer {}; `wavegrind trace commands` lists them", id.0),
                Name::Variable(name) => format!("no launch has a buffer or an image as an argument named `{name}`"),
            })
        })
    }

    fn argument(&mut self, index: usize, launch: &Launch, name: &Name) -> Result<Option<Buffer>> {
        if matches!(name, Name::Id(id) if !launch.arguments.iter().any(|argument| argument.memory() == Some(*id))) {
            return Ok(None);
        }
        let program = self.program(index, launch.program)?;
        let mut arguments = program.kernel(launch)?.params.iter().zip(&launch.arguments);
        let found = arguments.find_map(|(param, argument)| {
            let memory = argument.memory()?;
            (*name == Name::Id(memory) || matches!(name, Name::Variable(name) if *name == param.name))
                .then_some((param, memory))
        });
        let Some((param, memory)) = found else { return Ok(None) };
        let element =
            if let CType::Pointer(to) = &param.ty { Some((to.ty.clone(), program.module.target)) } else { None };
        self.locate(index, memory, element).map(Some)
    }

    fn locate(&self, index: usize, memory: MemoryId, element: Option<(CType, Target)>) -> Result<Buffer> {
        let process = self.trace.process_of(index)?;
        let mut objects = Objects::default();
        for made_by in self.trace.lineage(process, 0..index + 1) {
            objects.follow(&self.trace.step(made_by)?)?;
            if let Ok(object) = objects.get(memory) {
                return Ok(Buffer { process, memory, object, made_by, element });
            }
        }
        Err(trace::Error::NoSuchMemory(memory.0).into())
    }
}
