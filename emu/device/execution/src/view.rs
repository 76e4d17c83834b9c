//! One group's view of an allocation: all that the fast paths read, in one cache line.

use crate::{Allocation, Backing, Watchers};
use std::cell::Cell;
use std::mem::offset_of;
use wavegrind_analysis::RootSet;
use wavegrind_codegen::{Summary, abi};
use wavegrind_ir::MAX_LANES;

/// Larger memory does not stay in the nearer caches.
const STREAMED_BYTES: u64 = 512 << 10;

#[derive(Clone)]
#[repr(C, align(64))]
pub struct View {
    /// For private memory, the frame offset.
    pub start: *mut u8,
    /// How many bytes the fast paths may read and write. Private memory has paths of its own, and 0 here.
    pub readable_bytes: u64,
    pub writable_bytes: u64,
    pub private_bytes: u64,
    pub address: u64,
    pub root: RootSet,
    /// Null while every bit is defined. A storage's is kept alive by [`crate::shadows::HeldShadows`].
    pub shadow: *mut u8,
    pub watchers: Cell<Watchers>,
    /// A byte's undefined bits are its shadow byte XOR this.
    pub polarity: u8,
    pub is_streamed: bool,
    pub drops_writes: bool,
}

// Generated code reads these.
const _: () = {
    assert!(size_of::<View>() == abi::view::BYTES);
    assert!(offset_of!(View, start) == abi::view::START);
    assert!(offset_of!(View, readable_bytes) == abi::view::READABLE_BYTES);
    assert!(offset_of!(View, address) == abi::view::ADDRESS);
    assert!(offset_of!(View, root) == abi::view::ROOT);
    assert!(offset_of!(View, shadow) == abi::view::SHADOW);
    assert!(offset_of!(View, watchers) == abi::view::WATCHERS);
    assert!(offset_of!(View, polarity) == abi::view::POLARITY);
};

impl View {
    pub fn new(allocation: &Allocation, local_memory: *mut u8) -> Self {
        let start = match &allocation.backing {
            Backing::None => std::ptr::null_mut(),
            Backing::Storage(storage, offset) => storage.as_ptr().wrapping_add(*offset),
            Backing::Local(offset) => local_memory.wrapping_add(*offset),
            Backing::Private(offset) => std::ptr::without_provenance_mut(*offset as usize),
        };
        let private_bytes = if let Backing::Private(_) = allocation.backing { allocation.size } else { 0 };
        let shared_bytes = allocation.size - private_bytes;
        Self {
            start,
            readable_bytes: if allocation.readable { shared_bytes } else { 0 },
            writable_bytes: if allocation.writable { shared_bytes } else { 0 },
            private_bytes,
            address: allocation.address,
            root: RootSet::of(allocation.root),
            shadow: std::ptr::null_mut(),
            watchers: Cell::default(),
            polarity: 0,
            is_streamed: shared_bytes >= STREAMED_BYTES,
            drops_writes: allocation.drops_writes(),
        }
    }

    /// How many bytes ahead of an access to prefetch. A wavefront takes too many instructions for the processor to run
    /// into the next by itself.
    #[inline(always)]
    pub fn look_ahead(&self, index: &Summary) -> usize {
        // Lanes in one line are followed by what lies after it. The rows of a tile go on to the right.
        let is_line = index.max.wrapping_sub(index.min) < 4 * MAX_LANES as i32;
        usize::from(self.is_streamed) * if is_line { abi::AHEAD_IN_LINE } else { abi::AHEAD_IN_TILE } as usize
    }
}
