//! Finds the accesses that every group makes alike: the same lanes, at the same offsets, between the
//! same barriers. Local memory that has only those, and no conflict in one group, has none in any.
//! The same goes for a buffer, and the accesses that every launch with the same [`LaunchKey`](super::LaunchKey) makes alike.
//!
//! It may also have accesses that depend on data, if they go where the same work-item has just been, as the stores of
//! a compare-and-swap do. Then no two work-items of the first group may so much as read the same byte.

use super::Role;
use super::recent::RecentAccesses;
use crate::{Analysis, RootSet, pointer_uses};
use cranelift_entity::EntitySet;
use std::cell::OnceCell;
use wavegrind_ir::{Block, Convert, Inst, Op, Query, Service, Space, Terminator, Value};
use wavegrind_passes::Prepared;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repetition {
    None,
    /// It touches only bytes that the work-item has touched in an access of the next kind, with no barrier since.
    Covered,
    /// The same lanes make it, at the same offsets, between the same barriers.
    Alike,
}

/// What makes the accesses again.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Between {
    /// Of one size, in one launch.
    #[default]
    Groups,
    /// With the same sizes, and the same arguments but for floating-point ones.
    Launches,
}

/// What may differ between two groups or launches.
#[derive(Default)]
struct Differences {
    between: Between,
    values: EntitySet<Value>,
    /// In which lanes run them, or how often.
    blocks: EntitySet<Block>,
    barriers: bool,
}

impl Differences {
    fn new(kernel: &Prepared, between: Between) -> Self {
        let mut differences = Self { between, ..Self::default() };
        let function = &kernel.function;
        if between == Between::Launches {
            differences.values.extend(function.params().iter().copied().filter(|&param| function.ty(param).is_float()));
        }
        while differences.propagate(kernel) {}
        differences
    }

    /// One pass over the layout. Returns whether it learnt something of a block that it had passed.
    fn propagate(&mut self, kernel: &Prepared) -> bool {
        let loops = &kernel.loops;
        let blocks = &kernel.function.blocks;
        // All ways from the branches that differ have joined again at this position.
        let mut joined = 0;
        let mut again = false;
        for (position, &block) in loops.order.iter().enumerate() {
            if position < joined {
                self.blocks.insert(block);
            }
            let data = &blocks[block];
            let differs = self.blocks.contains(block);
            data.insts.iter().for_each(|inst| self.visit(inst, differs));
            let diverges = match data.terminator {
                Terminator::Branch(condition, _) => differs || self.values.contains(condition),
                _ => differs,
            };
            if diverges && data.terminator.edges().is_empty() {
                joined = usize::MAX;
            }
            for edge in data.terminator.edges() {
                let is_back = loops.position(edge.to) <= position;
                if diverges {
                    joined = joined.max(loops.position(edge.to));
                    again |= is_back && self.blocks.insert(edge.to);
                }
                for (&arg, &param) in edge.args.iter().zip(&blocks[edge.to].params) {
                    again |= (diverges || self.values.contains(arg)) && self.values.insert(param) && is_back;
                }
            }
        }
        again
    }

    fn visit(&mut self, inst: &Inst, block_differs: bool) {
        let differs = block_differs || inst.args.iter().any(|&arg| self.values.contains(arg));
        self.barriers |= differs
            && matches!(inst.op, Op::Service(Service::Barrier(_) | Service::SubGroupBarrier(_) | Service::WaitEvent));
        let differs_by_itself = match self.between {
            Between::Groups => matches!(inst.op, Op::Query(Query::GroupId(_) | Query::GroupStart(_))),
            Between::Launches => matches!(inst.op, Op::Convert(Convert::PtrToInt | Convert::IntToPtr)),
        };
        if differs || differs_by_itself || !inst.op.is_pure() {
            self.values.extend(inst.results.iter().copied());
        }
    }

    fn repeats(&self, block: Block, pointer: Value) -> bool {
        !self.barriers && !self.blocks.contains(block) && !self.values.contains(pointer)
    }
}

/// The roots of the local memory that groups may use in different ways.
pub fn unrepeated_local_roots(analysis: &Analysis) -> RootSet {
    let kernel = &analysis.prepared;
    let mut repetitions = Repetitions::default();
    let mut roots = RootSet::default();
    for (block, _, inst) in kernel.instructions() {
        repetitions.advance(kernel, block, inst);
        let role = match (inst.op.accessed_space(), &inst.op) {
            (Some(Space::Global | Space::Constant | Space::Private), _) => continue,
            (_, Op::Load(access)) if !access.volatile => Some(Role::Read),
            (_, Op::Store(access)) if !access.volatile => Some(Role::Write),
            // These can take turns in any order, with no race.
            _ => None,
        };
        if role.is_none() || repetitions.of(kernel, block, inst, role) == Repetition::None {
            pointer_uses(inst).for_each(|(pointer, _)| roots.0 |= analysis.roots_of(pointer).0);
        }
    }
    roots
}

/// Classifies a kernel's accesses, in the order of the layout.
#[derive(Default)]
pub struct Repetitions {
    in_groups: OnceCell<Differences>,
    in_launches: OnceCell<Differences>,
    made_alike: RecentAccesses,
}

impl Repetitions {
    /// Takes every instruction.
    pub fn advance(&mut self, kernel: &Prepared, block: Block, inst: &Inst) {
        self.made_alike.advance(kernel, block, inst);
    }

    pub fn of(&mut self, kernel: &Prepared, block: Block, access: &Inst, role: Option<Role>) -> Repetition {
        let differences = match access.op.accessed_space() {
            Some(Space::Local) => self.in_groups.get_or_init(|| Differences::new(kernel, Between::Groups)),
            Some(Space::Global) => self.in_launches.get_or_init(|| Differences::new(kernel, Between::Launches)),
            _ => return Repetition::None,
        };
        if !differences.repeats(block, access.args[0]) {
            return if self.made_alike.cover(kernel, access) { Repetition::Covered } else { Repetition::None };
        }
        if matches!(role, Some(Role::Read | Role::Write)) {
            self.made_alike.add(kernel, access);
        }
        Repetition::Alike
    }
}
