//! Finds *bursts*: runs of phases that only load and compute, which one wide lane loop can do with no call.
//!
//! Such a loop gives up at anything that the engine must hear of, having changed nothing that the phases read. The
//! wavefront then runs the phases one by one.

use super::{Phase, Plan};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use std::ops::RangeInclusive;
use wavegrind_ir::*;

/// It bounds a loop's stack, and the work that is lost when one gives up.
const MAX_CALLS: usize = 64;

/// Phases of one block, without the first one's scalars and the last one's call.
#[derive(Clone)]
pub struct Burst {
    pub phases: RangeInclusive<usize>,
}

impl Burst {
    /// The indices of its instructions, in the order of the source.
    pub fn instructions(&self, phases: &[Phase]) -> Vec<usize> {
        let own = &phases[self.phases.clone()];
        let scalars = own[1..].iter().flat_map(|phase| &phase.scalars);
        let calls = own[..own.len() - 1].iter().flat_map(|phase| &phase.call);
        let mut all = Vec::from_iter(own.iter().flat_map(|phase| &phase.lanes).chain(scalars).chain(calls).copied());
        all.sort_unstable();
        all
    }
}

pub(super) struct BurstFinder<'a> {
    plan: &'a Plan,
    /// For a summary that only loads of its own block use, the index of the last. For any other it is past them all.
    last_users: SecondaryMap<Value, usize>,
}

impl<'a> BurstFinder<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let mut last_users = SecondaryMap::<Value, usize>::new();
        for (block, index, inst) in plan.prepared.instructions().filter(|(.., inst)| !is_address(inst)) {
            for (value, own_block) in plan.uses(inst).filter_map(|value| Some((value, plan.summarised_in(value)?))) {
                let is_own_load = own_block == block && matches!(inst.op, Op::Load(_));
                last_users[value] = last_users[value].max(if is_own_load { index } else { usize::MAX });
            }
        }
        Self { plan, last_users }
    }

    /// It may add phases, and move scalars to earlier ones.
    pub fn find(&self, insts: &[Inst], phases: Vec<Phase>) -> (Vec<Phase>, Vec<Burst>) {
        let mut rest = std::collections::VecDeque::from(phases);
        let mut done = Vec::new();
        let mut bursts = Vec::new();
        while !rest.is_empty() {
            let calls = self.calls_in_burst(insts, rest.make_contiguous());
            let first = done.len();
            done.extend(rest.drain(..=calls));
            if calls == 0 {
                continue;
            }
            self.advance_scalars(insts, &mut done[first..]);
            bursts.push(Burst { phases: first..=first + calls });
            // The call that has ended this burst may begin the next.
            if let Some(call) = done[first + calls].call.take_if(|&mut call| self.may_begin(&insts[call])) {
                rest.push_front(Phase { call: Some(call), ..Phase::default() });
            }
        }
        (done, bursts)
    }

    fn may_begin(&self, call: &Inst) -> bool {
        match call.op {
            Op::Load(_) | Op::Summarize => true,
            // A summary decides most of these with no loop at all.
            Op::LanesLess => call.args.iter().all(|&arg| self.plan.summarised_in(arg).is_none()),
            _ => false,
        }
    }

    /// `defined` has the values that the burst has computed so far.
    fn may_join(&self, call: &Inst, defined: &FxHashSet<Value>) -> bool {
        let is_pointer = |value| self.plan.function().ty(value) == Type::Ptr;
        match call.op {
            Op::Load(access) if access.volatile || access.space == Space::Private => false,
            // The uniform parts of its address are tested before the loop.
            Op::Load(_) => match self.plan.indexing(call.args[0]) {
                Some(parts) => {
                    !is_pointer(parts.index) && !defined.contains(&parts.base) && !defined.contains(&parts.addend)
                }
                None => !defined.contains(&call.args[0]),
            },
            Op::Summarize => self.last_users[call.results[0]] != usize::MAX,
            Op::LanesLess | Op::Guard(_) => true,
            _ => false,
        }
    }

    /// How many calls a burst takes the place of, if it begins with the first phase.
    fn calls_in_burst(&self, insts: &[Inst], phases: &[Phase]) -> usize {
        if !phases[0].call.is_some_and(|call| self.may_begin(&insts[call])) {
            return 0;
        }
        let mut defined = FxHashSet::default();
        let mut calls = 0;
        // A burst makes no summaries, so it cannot end before their last users.
        let mut needed_until = 0;
        for (number, phase) in phases.iter().enumerate().take(MAX_CALLS) {
            phase.scalars.iter().for_each(|&index| _ = self.depends_on(&insts[index], &mut defined));
            defined.extend(phase.lanes.iter().flat_map(|&index| &insts[index].results));
            let Some(call) = phase.call.filter(|&call| self.may_join(&insts[call], &defined)) else { break };
            defined.extend(&insts[call].results);
            if insts[call].op == Op::Summarize {
                needed_until = needed_until.max(self.last_users[insts[call].results[0]]);
            }
            if call >= needed_until {
                calls = number + 1;
            }
        }
        calls
    }

    /// If it does, its results join the values.
    fn depends_on(&self, inst: &Inst, values: &mut FxHashSet<Value>) -> bool {
        let depends = inst.args.iter().any(|arg| values.contains(arg));
        values.extend(inst.results.iter().filter(|_| depends));
        depends
    }

    /// Moves the scalars that need nothing of a burst's in front of it, where both ways through it share them.
    fn advance_scalars(&self, insts: &[Inst], phases: &mut [Phase]) {
        let mut defined = FxHashSet::default();
        let mut advanced = Vec::new();
        for phase in phases.iter_mut() {
            let is_free =
                |&mut index: &mut usize| !self.depends_on(&insts[index], &mut defined) && insts[index].op != Op::Decide;
            advanced.extend(phase.scalars.extract_if(.., is_free));
            defined.extend(phase.lanes.iter().chain(&phase.call).flat_map(|&index| &insts[index].results));
        }
        // A decision that stays in the first phase comes after the scalars that it uses.
        advanced.append(&mut phases[0].scalars);
        phases[0].scalars = advanced;
    }
}

fn is_address(inst: &Inst) -> bool {
    matches!(inst.op, Op::Address { .. })
}
