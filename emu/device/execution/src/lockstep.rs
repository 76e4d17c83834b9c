//! Finds lanes that wait for other lanes of their own wavefront.
//!
//! While some lanes run a loop, those that have left it or gone round it are held. If the held ones are on their way to
//! write what the loop polls, the loop may wait for ever.

use crate::{Wavefront, is_rendezvous};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use wavegrind_analysis::{Analysis, RootSet, Usage, loops, pointer_uses, reads_latest_value};
use wavegrind_ir::{Inst, Origin};

impl Wavefront<'_> {
    /// For a wavefront that has stopped at a loop's back-edge: the first write of polled memory that its held lanes
    /// could reach with no barrier on the way.
    pub fn held_back_write(&self, analysis: &Analysis) -> Option<Origin> {
        let kernel = &analysis.prepared;
        let blocks = &kernel.function.blocks;
        let own_loop = loops::loop_at(kernel, self.last_call().site_number())?;
        // It may have stopped in a short loop inside the one that polls.
        let around = kernel.loops.around(kernel.loops.latch(own_loop));
        let polled_in = |id| {
            let insts = kernel.loops.blocks(id).iter().flat_map(|&block| &blocks[block].insts);
            let polls = insts.filter(|inst| reads_latest_value(inst));
            Vec::from_iter(polls.flat_map(|inst| roots(analysis, inst, |usage| usage.reads)))
        };
        let polled = around.map(polled_in).find(|polled| !polled.is_empty())?;
        let writes_polled = |inst: &&Inst| {
            roots(analysis, inst, |usage| usage.writes).any(|written| polled.iter().any(|own| own.intersects(written)))
        };

        let held = kernel.loops.order.iter().enumerate().filter(|&(position, _)| self.lanes_held_at(position) != 0);
        let mut ahead = VecDeque::from_iter(held.map(|(_, &block)| block));
        let mut seen = FxHashSet::from_iter(ahead.iter().copied());
        while let Some(block) = ahead.pop_front() {
            let block = &blocks[block];
            let barrier = block.insts.iter().position(|inst| is_rendezvous(&inst.op));
            if let Some(write) = block.insts[..barrier.unwrap_or(block.insts.len())].iter().find(writes_polled) {
                return Some(write.origin);
            }
            if barrier.is_none() {
                ahead.extend(block.terminator.edges().iter().map(|edge| edge.to).filter(|&next| seen.insert(next)));
            }
        }
        None
    }
}

/// Where each pointer can have started that an instruction uses in some way.
fn roots(analysis: &Analysis, inst: &Inst, is_wanted: fn(Usage) -> bool) -> impl Iterator<Item = RootSet> {
    pointer_uses(inst).filter(move |&(_, usage)| is_wanted(usage)).map(|(pointer, _)| analysis.roots_of(pointer))
}
