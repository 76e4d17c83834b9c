//! Finds the accesses that go where the same work-item has just been.

use crate::accessed_values;
use rustc_hash::FxHashMap;
use wavegrind_ir::{Block, Inst, Op, Value};
use wavegrind_passes::Prepared;

/// Some of the accesses since the last instruction that could order anything, by their pointers.
#[derive(Default)]
pub struct RecentAccesses {
    accesses: FxHashMap<Value, (Block, u32)>,
    block: Option<Block>,
}

impl RecentAccesses {
    /// Takes every instruction, in the order of the layout.
    pub fn advance(&mut self, kernel: &Prepared, block: Block, inst: &Inst) {
        let loops = &kernel.loops;
        let previous = self.block.replace(block).unwrap_or(block);
        // A loop may have a barrier further on.
        let enters_loop = previous != block && !loops.encloses(loops.innermost(block), previous);
        if enters_loop || matches!(inst.op, Op::Service(_) | Op::Atomic(_)) {
            self.accesses.clear();
        }
    }

    pub fn add(&mut self, kernel: &Prepared, access: &Inst) {
        self.accesses.extend(self.block.map(|block| (access.args[0], (block, accessed_bytes(kernel, access)))));
    }

    /// Whether each work-item that makes this access has touched all its bytes in one of them.
    pub fn cover(&self, kernel: &Prepared, access: &Inst) -> bool {
        self.accesses.get(&access.args[0]).zip(self.block).is_some_and(|(&(from, bytes), block)| {
            kernel.cfg.dominates(from, block) && bytes >= accessed_bytes(kernel, access)
        })
    }
}

/// For each lane.
pub fn accessed_bytes(kernel: &Prepared, access: &Inst) -> u32 {
    let values = accessed_values(access);
    kernel.function.ty(values[0]).bits() / 8 * values.len() as u32
}
