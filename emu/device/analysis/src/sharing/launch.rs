//! What the proofs are told of a launch.

use crate::{Grid, Root};
use wavegrind_ir::{Space, Value};

#[derive(Clone, Copy)]
pub struct LaunchFacts<'a> {
    pub grid: &'a Grid,
    /// The bits of the kernel's parameters.
    pub params: &'a [(Value, u64)],
}

/// An allocation through which a kernel reaches some memory. A buffer has several if it is passed twice, or with its
/// sub-buffers. A local array has one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Alias {
    pub allocation: usize,
    pub root: Root,
    pub space: Space,
    /// How far into the memory it starts.
    pub start: usize,
    pub size: u64,
    pub readable: bool,
    pub writable: bool,
}
