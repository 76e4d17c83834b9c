//! Sets the flags of coverage, with no call and no branch.

use super::Emitter;
use crate::abi;
use cranelift::codegen::ir::{self as cl, InstBuilder, MemFlagsData, types};
use wavegrind_ir::{Inst, Reach};

impl Emitter<'_, '_> {
    /// For the lanes that are running.
    pub fn reach(&mut self, inst: &Inst, reach: &Reach) {
        let conditions = Vec::from_iter(inst.args.iter().map(|&arg| self.scalar(arg).value.low));
        self.reach_with(self.mask, &conditions, reach);
    }

    /// `conditions` are the operands, as masks.
    pub fn reach_with(&mut self, mut lanes: cl::Value, conditions: &[cl::Value], reach: &Reach) {
        for (&condition, &wanted) in conditions.iter().zip(&reach.wanted) {
            let holds = if wanted { condition } else { self.b.ins().bnot(condition) };
            lanes = self.b.ins().band(lanes, holds);
        }
        let flag = self.word(self.reached[reach.mark as usize].as_ptr() as u64);
        let discarded = self.address(abi::DISCARDED);
        // A flag that is set is only read, so that threads do not fight over its cache line.
        let is_set = self.b.ins().load(types::I8, MemFlagsData::trusted(), flag, 0);
        // Some lane is always running.
        let target = if conditions.is_empty() { flag } else { self.b.ins().select(lanes, flag, discarded) };
        let target = self.b.ins().select(is_set, discarded, target);
        let set = self.b.ins().iconst(types::I8, 1);
        self.b.ins().store(MemFlagsData::trusted(), set, target, 0);
    }
}
