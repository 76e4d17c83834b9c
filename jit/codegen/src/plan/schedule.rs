//! Cuts blocks into phases. Arithmetic is put off until a call needs it, so that lane loops are few and long.

use super::burst::BurstFinder;
use super::{Burst, Plan};
use crate::arithmetic::replaced_by;
use crate::width;
use cranelift_entity::SecondaryMap;
use wavegrind_ir::*;
use wavegrind_passes::is_site;

/// Arithmetic is not put off past more lane arrays than this, which keeps the frame in the cache.
const MAX_WAITING_ARRAYS: usize = 24;

/// Indices of a block's instructions.
#[derive(Clone, Default)]
pub struct Phase {
    /// On uniform values and masks.
    pub scalars: Vec<usize>,
    pub lanes: Vec<usize>,
    /// `None` in the last phase, which ends with the terminator, and where one lane loop follows another.
    pub call: Option<usize>,
}

#[derive(Default)]
pub struct Schedule {
    pub phases: SecondaryMap<Block, Vec<Phase>>,
    pub bursts: SecondaryMap<Block, Vec<Burst>>,
}

impl Schedule {
    pub(super) fn new(plan: &Plan) -> Self {
        let mut schedule = Self::default();
        let mut pending = SecondaryMap::<Value, bool>::with_capacity(plan.function().values.len());
        let mut needed_in = SecondaryMap::with_default(usize::MAX);
        let finder = plan.width.map(|_| BurstFinder::new(plan));
        for &block in &plan.prepared.loops.order {
            let insts = &plan.function().blocks[block].insts;
            let (mut phases, scalars) = place_lanes_and_calls(plan, insts, &mut pending);
            place_scalars(plan, insts, &mut phases, scalars, &mut needed_in);
            (schedule.phases[block], schedule.bursts[block]) = match &finder {
                Some(finder) => finder.find(insts, phases),
                None => (phases, Vec::new()),
            };
        }
        schedule
    }
}

fn is_call(plan: &Plan, op: &Op) -> bool {
    match op {
        Op::Decide => false,
        Op::Library(_) => plan.width.is_none() || replaced_by(op).is_none(),
        _ => is_site(op) || matches!(op, Op::Summarize | Op::LanesLess),
    }
}

/// Also returns the scalar instructions, each with the latest phase that it may have.
fn place_lanes_and_calls(
    plan: &Plan,
    insts: &[Inst],
    pending: &mut SecondaryMap<Value, bool>,
) -> (Vec<Phase>, Vec<(usize, usize)>) {
    let mut phases = Vec::new();
    let mut scalars = Vec::new();
    let mut lanes = Vec::new();
    let mut waiting_arrays = 0;
    // A guard has no results, so it waits for its operands rather than cutting a lane loop in two.
    let mut guards = Vec::new();
    // Adds the guards' phases, and returns the lane work that is left for the next.
    let flush = |lanes: &mut Vec<usize>,
                 guards: &mut Vec<usize>,
                 pending: &mut SecondaryMap<Value, bool>,
                 phases: &mut Vec<Phase>| {
        lanes.iter().flat_map(|&index| &insts[index].results).for_each(|&result| pending[result] = false);
        for guard in guards.drain(..) {
            phases.push(Phase { lanes: std::mem::take(lanes), call: Some(guard), ..Phase::default() });
        }
        std::mem::take(lanes)
    };
    for (index, inst) in insts.iter().enumerate() {
        let needs_pending = plan.uses(inst).any(|value| pending[value]);
        let on_masks = inst.args.iter().chain(&inst.results).all(|&value| plan.function().ty(value) == Type::Bool);
        let varying_results = inst.results.iter().filter(|&&result| plan.is_varying(result)).count();
        let is_probe = matches!(inst.op, Op::Guard(Hazard::Probe(_)));
        match inst.op {
            Op::Query(_) | Op::Address { .. } => {}
            Op::Decide | Op::Reach(_) if !needs_pending => scalars.push((index, phases.len())),
            Op::Guard(_) | Op::Reach(_) if needs_pending && !is_probe => guards.push(index),
            ref op if is_call(plan, op) => {
                let mut phase = Phase { call: Some(index), ..Phase::default() };
                if needs_pending || waiting_arrays >= MAX_WAITING_ARRAYS || matches!(op, Op::Statement(_)) {
                    phase.lanes = flush(&mut lanes, &mut guards, pending, &mut phases);
                    waiting_arrays = 0;
                }
                waiting_arrays += if *op == Op::LanesLess { 0 } else { varying_results };
                phases.push(phase);
            }
            _ if !needs_pending && (varying_results == 0 || on_masks) => scalars.push((index, usize::MAX)),
            // It gets a loop of its own, so that the arithmetic round it stays wide.
            ref op
                if plan.width.is_some()
                    && inst.results.iter().any(|&result| width::lacks(op, plan.function().ty(result))) =>
            {
                let earlier = flush(&mut lanes, &mut guards, pending, &mut phases);
                phases.extend([earlier, vec![index]].map(|lanes| Phase { lanes, ..Phase::default() }));
                waiting_arrays = 0;
            }
            _ => {
                inst.results.iter().for_each(|&result| pending[result] = true);
                lanes.push(index);
            }
        }
    }
    let lanes = flush(&mut lanes, &mut guards, pending, &mut phases);
    phases.push(Phase { lanes, ..Phase::default() });
    (phases, scalars)
}

/// Puts each scalar instruction into the first phase that needs it, so that it can stay in a register.
fn place_scalars(
    plan: &Plan,
    insts: &[Inst],
    phases: &mut [Phase],
    scalars: Vec<(usize, usize)>,
    needed_in: &mut SecondaryMap<Value, usize>,
) {
    let need = |needed_in: &mut SecondaryMap<Value, usize>, index: usize, phase: usize| {
        plan.uses(&insts[index]).for_each(|value| needed_in[value] = needed_in[value].min(phase));
    };
    for (number, phase) in phases.iter().enumerate() {
        phase.lanes.iter().chain(&phase.call).for_each(|&index| need(needed_in, index, number));
    }
    for (index, latest) in scalars.into_iter().rev() {
        let users = insts[index].results.iter().map(|&result| needed_in[result]);
        let number = users.fold(latest.min(phases.len() - 1), usize::min);
        need(needed_in, index, number);
        phases[number].scalars.push(index);
    }
    phases.iter_mut().for_each(|phase| phase.scalars.reverse());
}
