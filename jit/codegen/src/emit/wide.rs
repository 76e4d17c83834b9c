//! Calls the lane loops that the wide emitter writes.

use super::Emitter;
use crate::plan::{Burst, Move};
use crate::wide::Work;
use cranelift::codegen::ir::{self as cl, InstBuilder, types};
use wavegrind_ir::{Block, Op};

impl Emitter<'_, '_> {
    /// Returns whether it has done its work.
    fn call_loop(&mut self, start: u32, mask: cl::Value) -> cl::Value {
        let text = self.b.ins().func_addr(types::I64, self.wide_text);
        let start = self.word(start.into());
        let function = self.b.ins().iadd(text, start);
        let call = self.call_at(function, &[self.frame, mask], Some(types::I32));
        // To load these again is cheaper than to keep them across a call.
        self.scalars.retain(|&value, _| self.plan.frame.home(value).is_none());
        self.b.inst_results(call)[0]
    }

    /// Returns whether the wide emitter could take a phase's own lane loop.
    pub fn wide_lane_loop(&mut self, work: Work, mask: cl::Value) -> bool {
        let Some(start) = self.wide.lane_loop(work) else { return false };
        self.call_loop(start, mask);
        for &index in work.insts {
            let inst = &self.plan.function().blocks[work.block].insts[index];
            if inst.op == Op::Decide && self.taint.has(inst.args[0]) {
                let condition = self.scalar(inst.args[0]);
                self.decide(work.block, index, condition);
            }
        }
        true
    }

    /// Tries a burst, and goes on to where its phases run one by one. Returns the block at which both ways must join.
    pub fn try_burst(&mut self, block: Block, burst: &Burst, moves: &[Move]) -> Option<cl::Block> {
        let insts = &burst.instructions(&self.plan.schedule.phases[block]);
        let start = self.wide.burst(Work { block, insts, moves })?;
        let is_done = self.call_loop(start, self.mask);
        let [joined, one_by_one] = [(); 2].map(|()| self.b.create_block());
        self.b.ins().brif(is_done, joined, &[], one_by_one, &[]);
        self.b.switch_to_block(one_by_one);
        Some(joined)
    }

    pub fn join_after_burst(&mut self, joined: cl::Block) {
        self.b.ins().jump(joined, &[]);
        self.b.switch_to_block(joined);
        self.refresh_frame();
        self.scalars.clear();
    }
}
