//! Finds the accesses that every group makes alike: the same lanes, at the same offsets, between the
//! same barriers. Local memory that has only those, and no conflict in one group, has none in any.
//!
//! It may also have accesses that depend on data, if they go where the same work-item has just been, as the stores of
//! a compare-and-swap do. Then no two work-items of the first group may so much as read the same byte.

use cranelift_entity::EntitySet;
use wavegrind_codegen::Plan;
use wavegrind_ir::{Block, Inst, Op, Query, Service, Terminator, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repetition {
    None,
    Alike,
    /// It touches only bytes that the work-item has touched in an access of the kind before, with no barrier since.
    Covered,
}

/// What may differ between two groups of one size.
#[derive(Default)]
pub struct Differences {
    values: EntitySet<Value>,
    /// In which lanes run them, or how often.
    blocks: EntitySet<Block>,
    barriers: bool,
}

impl Differences {
    pub fn new(plan: &Plan) -> Self {
        let mut differences = Self::default();
        while differences.spread(plan) {}
        differences
    }

    /// One pass over the layout. Returns whether it learnt something of a block that it had passed.
    fn spread(&mut self, plan: &Plan) -> bool {
        let (loops, blocks) = (&plan.prepared.loops, &plan.function().blocks);
        // All ways from the branches that differ have joined again at this position.
        let (mut joined, mut again) = (0, false);
        for (position, &block) in loops.order.iter().enumerate() {
            if position < joined {
                self.blocks.insert(block);
            }
            let (data, differs) = (&blocks[block], self.blocks.contains(block));
            data.insts.iter().for_each(|inst| self.see(inst, differs));
            let parts = match data.terminator {
                Terminator::Branch(condition, _) => differs || self.values.contains(condition),
                _ => differs,
            };
            if parts && data.terminator.edges().is_empty() {
                joined = usize::MAX;
            }
            for edge in data.terminator.edges() {
                let is_back = loops.position(edge.to) <= position;
                if parts {
                    joined = joined.max(loops.position(edge.to));
                    again |= is_back && self.blocks.insert(edge.to);
                }
                for (&arg, &param) in edge.args.iter().zip(&blocks[edge.to].params) {
                    again |= (parts || self.values.contains(arg)) && self.values.insert(param) && is_back;
                }
            }
        }
        again
    }

    fn see(&mut self, inst: &Inst, block_differs: bool) {
        let differs = block_differs || inst.args.iter().any(|&arg| self.values.contains(arg));
        self.barriers |=
            differs && matches!(inst.op, Op::Service(Service::Barrier | Service::SubGroupBarrier | Service::WaitEvent));
        if differs || !inst.op.is_pure() || matches!(inst.op, Op::Query(Query::GroupId(_) | Query::GroupStart(_))) {
            self.values.extend(inst.results.iter().copied());
        }
    }

    pub fn repeats(&self, block: Block, pointer: Value) -> bool {
        !self.barriers && !self.blocks.contains(block) && !self.values.contains(pointer)
    }
}
