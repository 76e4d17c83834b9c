//! What a launch is given, and what comes of it.

use crate::{Capacity, Printed};
use std::ops::Range;
use std::sync::Arc;
use wavegrind_analysis::Grid;
use wavegrind_image::ImageLayout;
use wavegrind_memory::{OutOfMemory, Storage};
use wavegrind_schedule::Schedule;

/// The part of a storage that a kernel may touch.
#[derive(Clone, Debug)]
pub struct Region {
    pub storage: Arc<Storage>,
    pub offset: usize,
    pub size: usize,
    pub readable: bool,
    pub writable: bool,
}

impl Region {
    pub fn whole(storage: Arc<Storage>) -> Self {
        Self { offset: 0, size: storage.size(), storage, readable: true, writable: true }
    }
}

#[derive(Clone, Debug)]
pub enum Argument {
    /// A scalar, vector, record or stray address, of the parameter's size.
    Bytes(Vec<u8>),
    /// A pointer this many bytes into a region: 0 unless it is an SVM pointer.
    Buffer(Region, u64),
    Null,
    /// This many bytes of local memory.
    Local(u64),
    Image(Region, ImageLayout),
    /// `CLK_*` bits.
    Sampler(u32),
}

#[derive(Clone, Debug)]
pub struct Launch {
    /// An index into the module's kernels.
    pub kernel: usize,
    pub grid: Grid,
    pub arguments: Vec<Argument>,
    /// Memory that the kernel may reach through pointers that it loads: SVM blocks.
    pub indirect: Vec<Region>,
}

/// How to run a launch.
#[derive(Clone, Debug)]
pub struct RunOptions {
    pub schedule: Schedule,
    pub capacity: Capacity,
    /// 0 for one on each core. Only with one is the schedule followed exactly.
    pub threads: usize,
    /// Only the groups at these positions of the schedule are run.
    pub groups: Range<u64>,
    /// A group's local memory is rounded up to this many bytes.
    pub local_granule: u64,
    pub tracks_undefined_bits: bool,
    /// Whether a local array may go without a shadow, once a group has shown that none will load its undefined bits. That
    /// holds only for groups with no race, and leaves nothing to show a debugger.
    pub may_presume_defined: bool,
    pub loop_budget: LoopBudget,
}

/// When a launch that does not end is halted. Unless there is no budget, so is one that is deadlocked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopBudget {
    None,
    /// A few seconds' worth of work for one group.
    Default,
    /// For each wavefront.
    Iterations(u64),
}

pub struct Completion {
    /// What the kernel's `printf` wrote.
    pub printed: Printed,
    /// Whether it was ended early, so that its results are incomplete.
    pub was_halted: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    /// The kernel passes one of our stated limits, or the launch does not fit it.
    #[error("{0}")]
    Refused(String),
    /// A fault of ours.
    #[error("internal error: {0}")]
    Internal(String),
}
