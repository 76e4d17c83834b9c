//! Bytes of any memory, named so that they can be found again in another build of the kernel.

use crate::runner::Roots;
use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::MemoryId;
use wavegrind_engine::AccessKind;
use wavegrind_engine::observer::{Access, Layout, Object, Values};
use wavegrind_ir::{AtomicOp, GlobalId, Space};
use wavegrind_memory::Storage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    /// A whole allocation.
    Buffer(MemoryId),
    /// One in local, constant or global memory.
    Variable(GlobalId),
    LocalArgument(usize),
    /// A record that the kernel takes by value.
    RecordArgument,
    /// By its number in the [`Plan`](super::plan::Plan)'s code.
    Private(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    pub holder: Holder,
    pub bytes: Range<i64>,
}

/// What tells one object outside private memory from the others.
pub struct Identity<'a> {
    pub storage: Option<(&'a Arc<Storage>, usize)>,
    pub variable: Option<GlobalId>,
    pub argument: Option<usize>,
}

impl Identity<'_> {
    /// The object's holder, and where in that it starts.
    pub fn home(&self, roots: &Roots) -> Option<(Holder, i64)> {
        let in_buffer =
            self.storage.and_then(|(storage, start)| Some((Holder::Buffer(roots.of(storage)?), start as i64)));
        let argument =
            |number| if self.storage.is_some() { Holder::RecordArgument } else { Holder::LocalArgument(number) };
        let whole = self.variable.map(Holder::Variable).or(self.argument.map(argument));
        in_buffer.or(whole.map(|holder| (holder, 0)))
    }
}

/// The homes of one run's objects, by their numbers.
#[derive(Default)]
pub struct Homes(Vec<Option<(Holder, i64)>>);

impl Homes {
    pub fn new(layout: &Layout, roots: &Roots) -> Self {
        let home = |(number, object): (usize, &Object)| {
            let storage = object.storage.as_ref().map(|(storage, start)| (storage, *start));
            let identity = Identity { storage, variable: object.variable, argument: object.argument };
            identity.home(roots).or((object.space == Space::Private).then_some((Holder::Private(number), 0)))
        };
        Self(layout.objects.iter().enumerate().map(home).collect())
    }

    pub fn extent(&self, object: usize, bytes: Range<i64>) -> Option<Extent> {
        let (holder, start) = self.0[object]?;
        Some(Extent { holder, bytes: start + bytes.start..start + bytes.end })
    }

    /// Where an extent lies from the start of an object, if they have one holder.
    pub fn within(&self, object: usize, extent: &Extent) -> Option<Range<i64>> {
        let (_, start) = (*self.0.get(object)?).filter(|(holder, _)| *holder == extent.holder)?;
        Some(extent.bytes.start - start..extent.bytes.end - start)
    }

    /// The lanes of an access that write any of an extent. An atomic that only combines or compares must change it.
    pub fn writers(&self, access: &Access, extent: &Extent) -> impl Iterator<Item = usize> {
        let bytes = self.within(access.object, extent).filter(|_| access.mode.writes());
        let replaces =
            matches!(access.mode, AccessKind::Store | AccessKind::Atomic(AtomicOp::Store | AtomicOp::Exchange));
        let changes = |Values { before, after }| before != after;
        let lanes = bytes.into_iter().flat_map(|bytes| access.lanes_in(bytes));
        lanes.filter(move |&lane| replaces || changes(access.values(lane)))
    }
}

pub fn overlap(first: &Range<i64>, second: &Range<i64>) -> bool {
    first.start < second.end && second.start < first.end
}
