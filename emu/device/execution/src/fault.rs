//! What a kernel does that cannot be carried out as it asks.

use crate::request::AccessRequest;
use crate::{AccessKind, Call, PointerTarget};
use wavegrind_ir::{MAX_LANES, Origin};

pub enum Fault<'a> {
    Access(BadAccess<'a>),
    /// The running wavefront has passed its budget of loop iterations. The launch is halted.
    OverBudget {
        iterations: u64,
    },
    /// Nothing could go on, and the launch has been halted. A listener of its own hears of it, whose group never begins.
    Deadlock(Deadlock),
}

pub struct Deadlock {
    pub stall: Stall,
    pub diagnosis: Diagnosis,
    /// How many groups had not started, as the card had no room for them.
    pub unstarted: u64,
    /// How many of those were then started all the same, to find the cause.
    pub late: u64,
}

/// A wavefront that repeats an iteration which changes nothing.
#[derive(Clone, Copy)]
pub struct Stall {
    /// The number of its group, and of its first spinning work-item in that.
    pub group: u64,
    pub item: usize,
    /// The loop's back-edge.
    pub site: u32,
    pub origin: Origin,
}

#[derive(Clone, Copy)]
pub enum Diagnosis {
    /// Other lanes of the stalled wavefront are held up on their way to this write of what it polls.
    Lockstep(Origin),
    /// It ended only when more groups were resident than the card holds.
    Residency,
    /// It ended when the other groups started in another order, and those did not have to wait for each other.
    StartOrder,
    /// No group that was started ended it.
    Unresolved,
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
    pub(crate) request: AccessRequest<'a>,
}

impl BadAccess<'_> {
    pub fn kind(&self) -> AccessKind {
        self.request.kind
    }

    /// For each lane.
    pub fn bytes(&self) -> usize {
        self.request.bytes as usize
    }

    pub fn alignment(&self) -> u32 {
        self.request.align
    }

    pub fn target(&self, lane: usize) -> PointerTarget {
        PointerTarget { allocation: self.allocation, offset: self.offsets[lane] }
    }

    /// Changes some bytes as a lane means to change its own.
    pub fn apply(&self, lane: usize, bytes: &mut [u8]) {
        self.request.payload.apply(self.call, self.kind(), lane, bytes);
    }
}
