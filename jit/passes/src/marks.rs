//! Keeps the marks for coverage out of the way, so that a kernel has the same control flow with them as without.

use wavegrind_ir::*;

/// Makes an [`Op::Reach`] count only where a branch on this condition would take that side.
pub fn restrict(mark: &mut Inst, condition: Value, side: usize) {
    if let Op::Reach(reach) = &mut mark.op {
        reach.wanted.push(side == 0);
        mark.args.push(condition);
    }
}

/// Empties each block that has nothing but marks, by moving those to the ends of the blocks before it.
pub fn lift(function: &mut Function, cfg: &Cfg) {
    for &block in cfg.order[1..].iter().rev() {
        let data = &mut function.blocks[block];
        let branches = matches!(data.terminator, Terminator::Branch(..));
        if data.insts.is_empty() || branches || !data.params.is_empty() || data.size() > 0 {
            continue;
        }
        let marks = std::mem::take(&mut data.insts);
        for &from in cfg.predecessors(block) {
            let before = &mut function.blocks[from];
            for mut mark in marks.iter().cloned() {
                if let Terminator::Branch(condition, edges) = &before.terminator
                    && edges[0].to != edges[1].to
                {
                    restrict(&mut mark, *condition, usize::from(edges[1].to == block));
                }
                before.insts.push(mark);
            }
        }
    }
}
