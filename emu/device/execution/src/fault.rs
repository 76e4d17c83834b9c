//! What a kernel does that cannot be carried out as it asks.

use crate::event::Attempt;
use crate::{AccessKind, Call, Target};
use wavegrind_ir::MAX_LANES;

pub enum Fault<'a> {
    Access(BadAccess<'a>),
    /// The running wavefront has passed its budget of loop iterations. The launch is halted.
    OverBudget {
        iterations: u64,
    },
    /// The running wavefront repeats itself, and nothing else can run. The launch is halted.
    Deadlock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// The pointer names none. Reads give zero, and writes are dropped.
    NoAllocation,
    /// As on a card, this and the next reach the neighbours in the same buffer or local memory, if there are any.
    BeforeStart,
    PastEnd,
    /// The lane's texel has these coordinates.
    OutsideImage([i32; 3]),
    /// This and the next are carried out, and so are announced as events too.
    Misaligned,
    /// The allocation's flags do not allow it.
    Forbidden,
}

/// Some lanes' accesses to one allocation, which all have one problem.
pub struct BadAccess<'a> {
    pub call: Call<'a>,
    pub problem: Problem,
    pub mask: u64,
    pub allocation: usize,
    /// By lane.
    pub offsets: &'a [i64; MAX_LANES],
    pub(crate) attempt: Attempt<'a>,
}

impl BadAccess<'_> {
    pub fn kind(&self) -> AccessKind {
        self.attempt.kind
    }

    /// For each lane.
    pub fn bytes(&self) -> usize {
        self.attempt.bytes as usize
    }

    pub fn alignment(&self) -> u32 {
        self.attempt.align
    }

    pub fn target(&self, lane: usize) -> Target {
        Target { allocation: self.allocation, offset: self.offsets[lane] }
    }

    /// Changes some bytes as a lane means to change its own.
    pub fn apply(&self, lane: usize, bytes: &mut [u8]) {
        self.attempt.payload.apply(self.call, self.kind(), lane, bytes);
    }
}
