//! A kernel's phases and frame: all that its variants share.

mod burst;
mod frame;
mod lives;
mod schedule;
mod solo;

pub(crate) use burst::Burst;
pub use frame::FrameLayout;
pub(crate) use lives::Reader;
pub(crate) use schedule::{Phase, Schedule};
pub(crate) use solo::Solo;

use crate::width::Width;
use crate::{Place, Taint, Variant};
use std::sync::Arc;
use wavegrind_ir::*;
use wavegrind_passes::{Indexing, Prepared, is_end};
use wavegrind_simd::InstructionSet;

/// `(parameter, argument, keep the lanes that wait at the parameter's block)`
pub(crate) type Move = (Value, Value, bool);

pub struct Plan {
    pub prepared: Arc<Prepared>,
    pub frame: FrameLayout,
    pub(crate) schedule: Schedule,
    /// Of its lane loops, if that is more than Cranelift has.
    pub(crate) width: Option<Width>,
}

impl Plan {
    /// Fails if the frame would be too large.
    pub fn new(prepared: Arc<Prepared>) -> Result<Self, String> {
        let width = Width::of(InstructionSet::current());
        let mut plan = Self { prepared, width, frame: FrameLayout::default(), schedule: Schedule::default() };
        plan.schedule = Schedule::new(&plan);
        plan.frame = FrameLayout::new(&plan)?;
        Ok(plan)
    }

    pub fn function(&self) -> &Function {
        &self.prepared.function
    }

    /// Whether its code must not be unrolled or repeated, to keep its build short.
    pub(crate) fn is_huge(&self) -> bool {
        self.function().values.len() > 20_000
    }

    pub fn taint(&self, variant: Variant) -> Taint {
        Taint::new(&self.prepared, variant)
    }

    pub fn is_varying(&self, value: Value) -> bool {
        self.prepared.uniformity.is_varying(value)
    }

    pub(crate) fn indexing(&self, pointer: Value) -> Option<Indexing> {
        self.prepared.indexing(pointer)
    }

    pub(crate) fn constant(&self, value: Value) -> Option<u64> {
        self.prepared.constant(value)
    }

    /// The block of a value's [`Op::Summarize`], if it is a summary.
    pub(crate) fn summarised_in(&self, value: Value) -> Option<Block> {
        self.prepared
            .defining_block(value)
            .filter(|_| self.prepared.definition(value).is_some_and(|inst| inst.op == Op::Summarize))
    }

    /// Where a site's operand or result is, or a parameter. Other values may have no place.
    pub fn place(&self, value: Value) -> Option<Place> {
        let in_frame = |offset| Place::in_frame(offset, self.function().ty(value), self.is_varying(value));
        self.constant(value).map(Place::Constant).or(self.frame.home(value).map(in_frame))
    }

    /// Where its undefined bits are.
    pub fn shadow_place(&self, value: Value, taint: &Taint) -> Place {
        match self.place(value).filter(|_| taint.has(value)) {
            None => Place::Constant(0),
            Some(Place::Constant(_)) => Place::Constant(self.function().ty(value).mask()),
            Some(place) => place.displaced(self.frame.shadow),
        }
    }

    pub(crate) fn site_number(&self, block: Block, index: usize) -> usize {
        self.prepared.sites.number(block, index)
    }

    /// An instruction's operands, with an address replaced by its parts.
    pub(crate) fn uses<'a>(&self, inst: &'a Inst) -> impl Iterator<Item = Value> + use<'a> {
        let indexing = inst.args.first().and_then(|&pointer| self.indexing(pointer));
        let parts = indexing.into_iter().flat_map(|parts| [parts.base, parts.summary, parts.addend, parts.index]);
        parts.chain(inst.args[usize::from(indexing.is_some())..].iter().copied())
    }

    /// The edges of a block on which lanes live on.
    pub(crate) fn onward(&self, block: Block) -> impl Iterator<Item = &Edge> {
        let blocks = &self.function().blocks;
        blocks[block].terminator.edges().iter().filter(|edge| !is_end(&blocks[edge.to]))
    }

    /// An edge out of a loop passes its arguments only when it is taken. Others pass theirs at the
    /// end of the block, to all its lanes: those that go another way will not use them.
    pub(crate) fn leaves_loop(&self, from: Block, edge: &Edge) -> bool {
        self.prepared.loops.left_by(from, edge.to).next().is_some()
    }
}
