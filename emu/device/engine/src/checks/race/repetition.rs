//! Finds the accesses that every group makes alike: the same lanes, at the same offsets, between the
//! same barriers. Local memory that has only those, and no conflict in one group, has none in any.
//! The same goes for a buffer and the accesses that every launch with the same [`precedent`](super::precedent) makes alike.
//!
//! It may also have accesses that depend on data, if they go where the same work-item has just been, as the stores of
//! a compare-and-swap do. Then no two work-items of the first group may so much as read the same byte.

use cranelift_entity::EntitySet;
use wavegrind_codegen::Plan;
use wavegrind_ir::{Block, Convert, Inst, Op, Query, Service, Terminator, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repetition {
    None,
    /// It touches only bytes that the work-item has touched in an access of the next kind, with no barrier since.
    Covered,
    Alike,
}

/// What makes the accesses again.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Between {
    /// Of one size, in one launch.
    #[default]
    Groups,
    /// With the same sizes, and the same arguments but for floating-point ones.
    Launches,
}

/// What may differ between two groups or launches.
#[derive(Default)]
pub struct Differences {
    between: Between,
    values: EntitySet<Value>,
    /// In which lanes run them, or how often.
    blocks: EntitySet<Block>,
    barriers: bool,
}

impl Differences {
    pub fn new(plan: &Plan, between: Between) -> Self {
        let (mut differences, function) = (Self { between, ..Self::default() }, plan.function());
        if between == Between::Launches {
            differences.values.extend(function.params().iter().copied().filter(|&param| function.ty(param).is_float()));
        }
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
        let is_source = match self.between {
            Between::Groups => matches!(inst.op, Op::Query(Query::GroupId(_) | Query::GroupStart(_))),
            Between::Launches => matches!(inst.op, Op::Convert(Convert::PtrToInt | Convert::IntToPtr)),
        };
        if differs || is_source || !inst.op.is_pure() {
            self.values.extend(inst.results.iter().copied());
        }
    }

    pub fn repeats(&self, block: Block, pointer: Value) -> bool {
        !self.barriers && !self.blocks.contains(block) && !self.values.contains(pointer)
    }
}
