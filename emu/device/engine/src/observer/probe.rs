//! A tool's own build of a kernel, with probes that show it values.

use crate::program::LoadedKernel;
use wavegrind_checks::Context;
use wavegrind_execution::{Call, PointerTarget};

/// A kernel to which a tool has added guards of [`Hazard::Probe`](wavegrind_ir::Hazard::Probe). It can stand in for the
/// original in a launch of any program that was built from the same module.
pub struct Instrumented(pub(crate) LoadedKernel);

/// A probe whose condition holds in some lanes of a wavefront.
pub struct Probe<'a, 'g> {
    pub(super) cx: &'a Context<'a, 'g>,
    pub(super) call: Call<'a>,
    pub number: u32,
    pub wave: usize,
    pub mask: u64,
}

impl Probe<'_, '_> {
    /// Operands count from 0, after the condition.
    pub fn bits(&self, operand: usize, lane: usize) -> u64 {
        self.call.arg(1 + operand).get(lane)
    }

    pub fn undefined_bits(&self, operand: usize, lane: usize) -> u64 {
        self.call.arg(1 + operand).undefined_bits(lane)
    }

    /// The object that a pointer leads into, and the offset there.
    pub fn target(&self, operand: usize, lane: usize) -> (usize, i64) {
        let PointerTarget { allocation, offset } = self.cx.group.dispatch().target_of(self.bits(operand, lane));
        (allocation, offset)
    }

    /// Ends the launch, as soon as each wavefront has come to a back-edge.
    pub fn halt(&self) {
        self.cx.group.halt();
    }
}
