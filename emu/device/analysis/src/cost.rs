//! Estimates how long a loop takes to emulate. A clock would stop a launch at another point in each run.

use wavegrind_ir::{Inst, Op};
use wavegrind_passes::{LoopId, Prepared};

/// In nanoseconds. It errs on the low side, as only the blocks that every iteration runs are counted.
pub fn of_iterations(kernel: &Prepared, id: LoopId, mask: u64, iterations: u64) -> u64 {
    let loops = &kernel.loops;
    let cfg = &kernel.cfg;
    let always_run = std::iter::successors(Some(loops.latch(id)), |&block| cfg.dominator(block))
        .take_while(|&block| loops.contains(id, block))
        .filter(|&block| loops.innermost(block) == Some(id));
    let insts = always_run.flat_map(|block| &kernel.function.blocks[block].insts);
    insts.map(|inst| picoseconds(kernel, inst, mask)).sum::<u64>() * iterations / 1000
}

fn picoseconds(kernel: &Prepared, inst: &Inst, mask: u64) -> u64 {
    let varies = inst.args.iter().chain(&inst.results).any(|&value| kernel.uniformity.is_varying(value));
    let (fixed, per_lane) = match inst.op {
        Op::Atomic(_) => (10_000, 3_000),
        Op::Service(_) => (30_000, 0),
        Op::Load(_) => (8_000, 300),
        Op::Store(_) => (10_000, 1_000),
        Op::Library(_) => (5_000, 500),
        Op::Summarize | Op::LanesLess => (5_000, 0),
        Op::Address { .. } | Op::Reach(_) => (0, 0),
        _ => (300, 80),
    };
    fixed + if varies { per_lane * u64::from(mask.count_ones()) } else { 0 }
}
