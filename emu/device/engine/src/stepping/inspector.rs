//! A group's state between two statements.

use crate::observer::Object;
use std::sync::Arc;
use wavegrind_checks::Context;
use wavegrind_execution::{Allocation, Backing};
use wavegrind_findings::Kind;
use wavegrind_ir::{CType, GlobalId, Span};
use wavegrind_memory::Storage;

/// Where an object's bytes are.
#[derive(Clone, Debug)]
pub enum Home {
    Nowhere,
    /// At an offset in each of these.
    Storage(Arc<Storage>, usize),
    Local(usize),
    Private(usize),
}

/// Memory that the kernel can reach.
#[derive(Clone, Debug)]
pub struct Placed {
    /// Empty if the source gives it none.
    pub name: String,
    pub argument: Option<usize>,
    /// This and the next are as in [`Object`].
    pub variable: Option<GlobalId>,
    pub ty: Option<CType>,
    pub address: u64,
    pub size: u64,
    pub home: Home,
}

/// Where a lane's byte lies in [`Inspector::private`], for an object that is at `start` there.
pub fn private_byte(start: usize, offset: usize, lane: usize) -> usize {
    start + wavegrind_execution::private_byte(offset, lane)
}

/// A group whose running wavefront is about to begin a statement, or has just ended.
pub struct Inspector<'a, 'g> {
    cx: &'a Context<'a, 'g>,
    pub wave: usize,
    /// The statement's site, or `None` at the end.
    pub site: Option<u32>,
    pub mask: u64,
}

impl<'a, 'g> Inspector<'a, 'g> {
    pub(crate) fn new(cx: &'a Context<'a, 'g>, site: Option<u32>, mask: u64) -> Self {
        Self { cx, wave: cx.group.running(), site, mask }
    }

    /// The global id of each work-item, in the order of wavefronts and lanes.
    pub fn items(&self) -> Vec<[u64; 3]> {
        let group = self.cx.group;
        (0..group.item_count()).map(|item| group.dispatch().grid().global_id(group.number(), item)).collect()
    }

    /// By the numbers that accesses give them.
    pub fn objects(&self) -> Vec<Placed> {
        let dispatch = self.cx.group.dispatch();
        let private_start = dispatch.kernel().private_start();
        let place = |(number, allocation): (usize, &Allocation)| {
            let Object { name, argument, variable, ty, .. } = Object::new(dispatch, number);
            let home = match allocation.backing {
                Backing::None => Home::Nowhere,
                Backing::Storage(ref storage, offset) => Home::Storage(storage.clone(), offset),
                Backing::Local(offset) => Home::Local(offset),
                Backing::Private(offset) => Home::Private((offset - private_start) as usize),
            };
            Placed { name, argument, variable, ty, address: allocation.address, size: allocation.size, home }
        };
        dispatch.allocations().iter().enumerate().map(place).collect()
    }

    pub fn wave_count(&self) -> usize {
        self.cx.group.wavefronts().len()
    }

    /// Each wavefront's private bytes and their undefined bits, which are empty unless the launch checks them.
    pub fn private(&self) -> impl Iterator<Item = [&[u8]; 2]> {
        let start = self.cx.group.dispatch().kernel().private_start();
        self.cx.group.wavefronts().iter().map(move |wavefront| wavefront.private_memory(start))
    }

    /// The group's local bytes, and their *defined* bits.
    pub fn local(&self) -> [&[u8]; 2] {
        self.cx.group.local_memory()
    }

    /// What the checks have found so far. They judge races only when the launch ends.
    pub fn faults(&self) -> impl ExactSizeIterator<Item = (Span, Kind)> {
        self.cx.reported()
    }

    /// Ends the launch, as soon as each wavefront has come to a back-edge.
    pub fn halt(&self) {
        self.cx.group.halt();
    }
}
