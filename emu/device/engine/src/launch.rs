//! What a launch is given, and what comes of it.

use crate::Printed;
use std::sync::Arc;
use wavegrind_findings::{Checks, Finding};
use wavegrind_image::ImageLayout;
use wavegrind_memory::{OutOfMemory, Storage};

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
    /// A scalar, vector or record, of the parameter's size.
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

/// An index space. Unused axes have size 1, and `local` need not divide `global`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u32; 3],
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

#[derive(Clone, Debug)]
pub struct Settings {
    pub checks: Checks,
    /// 0 for one on each core.
    pub threads: usize,
    /// How many loop iterations a wavefront may run before it counts as hung. `None` for the default.
    pub loop_budget: Option<u64>,
    /// A group's local memory is rounded up to this many bytes.
    pub local_granule: u64,
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// In a fixed order. `call` and `host_stack` are left to the caller.
    pub findings: Vec<Finding>,
    /// What the kernel's `printf` wrote.
    pub printed: Printed,
    /// Whether it was ended early, so that its results are incomplete.
    pub hung: bool,
    /// Whether either race check saw two groups conflict, so that the results may depend on the threads.
    pub groups_raced: bool,
    /// The widest wavefront that is too narrow for what the kernel leaves to lockstep, if either race check saw such.
    pub breaks_at_width: Option<usize>,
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
