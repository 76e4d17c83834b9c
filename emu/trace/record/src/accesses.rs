//! The observer that turns a launch's accesses into blocks of records.

use crate::Stretch;
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};
use wavegrind_command::{Argument, Launch};
use wavegrind_engine::AccessKind;
use wavegrind_engine::observer::{Access, Lanes, Layout, Object, Observer, Sink};
use wavegrind_ir as ir;
use wavegrind_trace::access::{Encoder, Head, Indexed, Op, Target};
use wavegrind_trace::{Block, Space, Variable, Writer};

pub struct Collector<'a> {
    writer: &'a Writer,
    layout: OnceLock<Layout>,
    blocks: Mutex<Vec<Block>>,
}

impl<'a> Collector<'a> {
    pub fn new(writer: &'a Writer) -> Self {
        Self { writer, layout: OnceLock::new(), blocks: Mutex::default() }
    }

    /// `None` if the launch never began.
    pub fn finish(self) -> Option<(Layout, Vec<Block>)> {
        let mut blocks = self.blocks.into_inner();
        blocks.sort_by_key(|block| block.groups.start);
        Some((self.layout.into_inner()?, blocks))
    }
}

impl Observer for Collector<'_> {
    fn begin(&self, layout: Layout) {
        self.layout.get_or_init(|| layout);
    }

    fn sink(&self) -> Box<dyn Sink + '_> {
        Box::new(Stream { collector: self, encoder: Encoder::default(), group: 0 })
    }
}

struct Stream<'a> {
    collector: &'a Collector<'a>,
    encoder: Encoder,
    group: u64,
}

impl Stream<'_> {
    #[cold]
    fn flush(&mut self) {
        let block = self.encoder.finish(self.collector.writer);
        self.collector.blocks.lock().extend(block);
    }
}

impl Sink for Stream<'_> {
    fn begin_group(&mut self, group: u64) {
        self.group = group;
    }

    fn access(&mut self, access: &Access) {
        if self.encoder.is_full_for(self.group) {
            self.flush();
        }
        let head = head(self.group, access);
        match access.lanes {
            Lanes::Indexed { origin, scale, index, step } => {
                self.encoder.push_indexed(head, Indexed { origin, scale, index, step })
            }
            Lanes::Listed(offsets) => self.encoder.push_listed(head, offsets),
        }
    }
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}

/// An access, in the trace's terms.
#[inline]
pub fn head(group: u64, access: &Access) -> Head {
    let op = match access.mode {
        AccessKind::Load => Op::Load,
        AccessKind::Store => Op::Store,
        AccessKind::Atomic(_) => Op::Atomic,
    };
    let target = Target { object: access.object as u32, bytes: access.bytes, op, faulty: access.faulty };
    Head { group, wave: access.wave as u32, site: access.site, target, mask: access.mask }
}

/// A launch's objects, in the trace's terms.
pub fn variables(layout: &Layout, launch: &Launch, stretches: &[Stretch]) -> Vec<Variable> {
    let variable = |object: &Object| {
        let memory = match (object.argument.and_then(|number| launch.arguments.get(number)), &object.storage) {
            (Some(&Argument::Memory { memory, .. }), _) => Some(memory),
            (None, Some((storage, _))) => {
                stretches.iter().find(|stretch| Arc::ptr_eq(&stretch.storage, storage)).map(|stretch| stretch.root)
            }
            _ => None,
        };
        let space = match object.space {
            _ if object.is_image => Space::Image,
            ir::Space::Global | ir::Space::Generic => Space::Global,
            ir::Space::Local => Space::Local,
            ir::Space::Constant => Space::Constant,
            ir::Space::Private => Space::Private,
        };
        let Object { argument, size, address, .. } = *object;
        Variable { name: object.name.clone(), argument, space, size, address, memory }
    };
    layout.objects.iter().map(variable).collect()
}
