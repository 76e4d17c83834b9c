//! What the proofs are told of a launch.

use super::accesses::Use;
use crate::{Grid, Root};
use wavegrind_ir::{Space, Value};

#[derive(Clone, Copy)]
pub struct LaunchFacts<'a> {
    pub grid: &'a Grid,
    /// The bits of the kernel's parameters.
    pub params: &'a [(Value, u64)],
    /// The pointer that a device address becomes.
    pub pointer_to: &'a dyn Fn(u64) -> u64,
    /// From [`Accesses::targets`](super::Accesses::targets), or else empty.
    pub targets: &'a [Option<usize>],
}

impl LaunchFacts<'_> {
    pub(super) fn bits_of(&self, param: Value) -> Option<u64> {
        self.params.iter().find(|&&(own, _)| own == param).map(|&(_, bits)| bits)
    }

    /// The one allocation that a use with unknown roots can reach, if that is known.
    pub(super) fn target_of(&self, used: &Use) -> Option<usize> {
        *self.targets.get(used.number)?
    }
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
