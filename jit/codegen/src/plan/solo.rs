//! Chooses the loops whose last few lanes finish one at a time, in scalar code.
//!
//! An iteration costs a wavefront much the same however few lanes are left, and a cache miss in one
//! iteration does not overlap the next. If a loop only loads and computes, nothing can tell in which
//! order its lanes ran, and an attempt that meets anything unusual can simply be dropped.

use super::Plan;
use crate::Taint;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use wavegrind_ir::*;
use wavegrind_passes::{LoopId, replaced_operation};

/// Larger loops gain little, and would be compiled twice.
const MAX_INSTRUCTIONS: usize = 400;
/// Where each lane walks a list of its own, taking them in turn also reads memory in order.
const GAIN_FROM_ORDER: u32 = 3;

pub(crate) struct Solo {
    pub id: LoopId,
    /// It pays with this many lanes or fewer.
    pub most_lanes: u32,
    /// The values that it uses and does not define, sorted.
    pub inputs: Vec<Value>,
    pub loads: usize,
    /// Where lanes live on after it, sorted.
    pub exits: Vec<Block>,
}

fn instructions(plan: &Plan, id: LoopId) -> impl Iterator<Item = &Inst> {
    plan.prepared.loops.blocks(id).iter().flat_map(|&block| &plan.function().blocks[block].insts)
}

impl Solo {
    pub fn new(plan: &Plan, taint: &Taint, id: LoopId) -> Option<Self> {
        let loops = &plan.prepared.loops;
        let function = plan.function();
        let blocks = loops.blocks(id);
        let is_innermost = blocks.iter().all(|&block| loops.innermost(block) == Some(id));
        if plan.is_huge() || !is_innermost || !plan.prepared.uniformity.is_divergent_loop(id) {
            return None;
        }
        let loads = instructions(plan, id).filter(|inst| matches!(inst.op, Op::Load(_))).count();
        let most_lanes = most_lanes(plan, id).filter(|_| loads > 0)?;

        let edges = || blocks.iter().flat_map(|&block| plan.onward(block));
        let exits: BTreeSet<Block> = edges().map(|edge| edge.to).filter(|&to| !loops.contains(id, to)).collect();
        let params = blocks.iter().chain(&exits).flat_map(|&block| &function.blocks[block].params);
        let defined: FxHashSet<Value> =
            params.chain(instructions(plan, id).flat_map(|inst| &inst.results)).copied().collect();
        let conditions = blocks.iter().filter_map(|&block| match function.blocks[block].terminator {
            Terminator::Branch(condition, _) => Some(condition),
            _ => None,
        });
        let passed = edges().flat_map(|edge| edge.args.iter().copied());
        let used: BTreeSet<Value> =
            instructions(plan, id).flat_map(|inst| plan.uses(inst)).chain(conditions).chain(passed).collect();
        if used.iter().chain(&defined).any(|&value| taint.has(value)) {
            return None;
        }
        let is_input = |value: &Value| !defined.contains(value) && plan.constant(*value).is_none();
        let inputs = used.into_iter().filter(is_input).collect();
        let exits = exits.into_iter().collect();
        Some(Self { id, most_lanes, inputs, loads, exits })
    }
}

/// `None` if lanes cannot run it alone.
fn most_lanes(plan: &Plan, id: LoopId) -> Option<u32> {
    let loops = &plan.prepared.loops;
    let blocks = plan.prepared.loops.blocks(id).len() as u32;
    let mut together = 15 * blocks;
    let mut alone = blocks;
    let mut gain = 1;
    for (number, inst) in instructions(plan, id).enumerate() {
        let cost = cost(plan, inst).filter(|_| number < MAX_INSTRUCTIONS)?;
        (together, alone) = (together + cost.0, alone + cost.1);
        // An index that is fixed for the loop, and not by the launch, is where a lane's list starts.
        let indexing = inst.args.first().and_then(|&pointer| plan.indexing(pointer));
        let summarised_in = indexing.and_then(|parts| plan.summarised_in(parts.summary));
        if summarised_in.is_some_and(|block| block != plan.function().entry && !loops.contains(id, block)) {
            gain = GAIN_FROM_ORDER;
        }
    }
    Some(gain * together / alone)
}

/// Roughly how many machine instructions it takes for a wavefront with few lanes, and how many more for each lane
/// that runs alone.
fn cost(plan: &Plan, inst: &Inst) -> Option<(u32, u32)> {
    Some(match inst.op {
        Op::Load(access) if access.volatile || access.space == Space::Private => return None,
        Op::Load(_) => (100, 5),
        Op::Library(function) => replaced_operation(function).map(|_| (50, 6))?,
        Op::Summarize => (100, 0),
        Op::LanesLess => (40, 3),
        Op::Address { .. } | Op::Spread | Op::Decide | Op::Reach(_) => (0, 0),
        Op::Guard(_) => (3, 1),
        ref op if wavegrind_passes::is_site(op) => return None,
        _ => (if plan.is_varying(inst.results[0]) { 6 } else { 1 }, 1),
    })
}
