//! What the proofs are told of a launch.

use crate::{Grid, Root};
use wavegrind_ir::{Space, Value};
use wavegrind_passes::pointer;

#[derive(Clone, Copy)]
pub struct LaunchFacts<'a> {
    pub grid: &'a Grid,
    /// The bits of the kernel's parameters.
    pub params: &'a [(Value, u64)],
    /// The pointer that a device address becomes.
    pub pointer_to: &'a dyn Fn(u64) -> u64,
}

impl LaunchFacts<'_> {
    pub(super) fn bits_of(&self, param: Value) -> Option<u64> {
        self.params.iter().find(|&&(own, _)| own == param).map(|&(_, bits)| bits)
    }

    /// The allocation that a parameter points into, if it holds the address of one.
    pub(super) fn allocation_at(&self, param: Value) -> Option<usize> {
        let pointer = (self.pointer_to)(self.bits_of(param)?);
        Some(pointer::split(pointer).0).filter(|allocation| (1..pointer::MAX_ALLOCATIONS).contains(allocation))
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
