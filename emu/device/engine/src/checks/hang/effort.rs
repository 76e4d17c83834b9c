//! Estimates how long a loop takes to emulate. A clock would stop a launch at another point in each run.

use wavegrind_codegen::Plan;
use wavegrind_ir::{Inst, Op, Origin};
use wavegrind_passes::LoopId;

fn back_edge(plan: &Plan, id: LoopId) -> usize {
    let latch = plan.prepared.loops.latch(id);
    plan.site_number(latch, plan.function().blocks[latch].insts.len())
}

/// The loop whose back-edge is this site.
pub fn loop_at(plan: &Plan, site: u32) -> Option<LoopId> {
    plan.prepared.loops.all.keys().find(|&id| back_edge(plan, id) == site as usize)
}

/// Where the loops that enclose one are, from the inside out.
pub fn origins_around(plan: &Plan, id: LoopId) -> impl Iterator<Item = Origin> {
    let loops = &plan.prepared.loops;
    loops.around(loops.latch(id)).skip(1).map(|outer| plan.sites[back_edge(plan, outer)].origin)
}

/// In nanoseconds. It errs on the low side, as only the blocks that every iteration runs are counted.
pub fn of_iterations(plan: &Plan, id: LoopId, mask: u64, iterations: u64) -> u64 {
    let (loops, cfg) = (&plan.prepared.loops, &plan.prepared.cfg);
    let always_run = std::iter::successors(Some(loops.latch(id)), |&block| cfg.dominator(block))
        .take_while(|&block| loops.contains(id, block))
        .filter(|&block| loops.innermost(block) == Some(id));
    let insts = always_run.flat_map(|block| &plan.function().blocks[block].insts);
    insts.map(|inst| picoseconds(plan, inst, mask)).sum::<u64>() * iterations / 1000
}

fn picoseconds(plan: &Plan, inst: &Inst, mask: u64) -> u64 {
    let varies = inst.args.iter().chain(&inst.results).any(|&value| plan.is_varying(value));
    let (fixed, per_lane) = match inst.op {
        Op::Atomic(_) => (10_000, 3_000),
        Op::Service(_) => (30_000, 0),
        Op::Load(_) => (8_000, 300),
        Op::Store(_) => (10_000, 1_000),
        Op::Library(_) => (5_000, 500),
        Op::Summarize | Op::LanesLess => (5_000, 0),
        Op::Address { .. } => (0, 0),
        _ => (300, 80),
    };
    fixed + if varies { per_lane * u64::from(mask.count_ones()) } else { 0 }
}
