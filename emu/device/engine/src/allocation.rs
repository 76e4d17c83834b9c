//! The allocations that a launch can reach, and their device addresses.

use crate::Usage;
use crate::access::Mode;
use crate::kernel::Root;
use crate::reach::Reach;
use std::sync::Arc;
use wavegrind_codegen::{Summary, abi};
use wavegrind_image::ImageLayout;
use wavegrind_ir::{MAX_LANES, Space, Target};
use wavegrind_memory::Storage;

/// What stays the same for a whole launch.
#[derive(Clone)]
pub struct Description {
    pub root: Root,
    pub space: Space,
    pub backing: Backing,
    pub size: u64,
    pub address: u64,
    pub readable: bool,
    pub writable: bool,
    /// What the kernel may do with it.
    pub usage: Usage,
    pub image: Option<ImageLayout>,
}

impl Description {
    /// How far into its storage it starts, if it has one.
    pub fn start(&self) -> usize {
        if let Backing::Storage(_, start) = self.backing { start } else { 0 }
    }

    /// Whether a forbidden write must be left out: the host may have made its own memory read-only.
    pub fn drops(&self, mode: Mode) -> bool {
        let is_the_hosts = matches!(&self.backing, Backing::Storage(storage, _) if storage.host_writes_directly());
        mode.writes() && !self.writable && is_the_hosts
    }
}

/// Where an allocation's bytes are.
#[derive(Clone)]
pub enum Backing {
    /// The null pointer's.
    None,
    /// At an offset in each of these.
    Storage(Arc<Storage>, usize),
    Local(usize),
    Private(u32),
}

/// Bits that say who must see the accesses to an allocation.
pub mod watch {
    pub const ASYNC_COPY: u8 = 1;
    pub const RACE: u8 = 2;
    /// The race detector again, for atomics and what stands in for them.
    pub const SYNC: u8 = 4;
    pub const OBSERVER: u8 = 0x80;
}

/// One group's view of an allocation: all that the fast paths read.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Allocation {
    /// For private memory, the frame offset.
    pub start: *mut u8,
    /// How many bytes the fast paths may read and write: 0 where they may not.
    pub readable: u64,
    pub writable: u64,
    pub private: u64,
    pub address: u64,
    pub root: Reach,
    /// Null while every bit is defined. A storage's is kept alive by [`crate::run::Run::shadows`].
    pub shadow: *mut u8,
    /// Whether it is too large to stay in the nearer caches.
    pub is_streamed: bool,
    pub polarity: u8,
    pub watch: u8,
    /// Whether something computed from undefined bits has been stored in it.
    pub holds_computed: bool,
}

impl Allocation {
    /// How many bytes ahead of an access to prefetch: a wavefront takes too many instructions for the
    /// processor to run into the next by itself. A line is followed by what lies after it, and the
    /// rows of a tile go on to the right.
    #[inline(always)]
    pub fn look_ahead(&self, index: &Summary) -> usize {
        let is_line = index.max.wrapping_sub(index.min) < 4 * MAX_LANES as i32;
        usize::from(self.is_streamed) * if is_line { 2048 } else { 192 }
    }

    /// `local` is the group's local memory.
    pub fn new(description: &Description, local: *mut u8) -> Self {
        let (start, shared, private) = match &description.backing {
            Backing::None => (std::ptr::null_mut(), 0, 0),
            Backing::Storage(storage, offset) => (storage.as_ptr().wrapping_add(*offset), description.size, 0),
            Backing::Local(offset) => (local.wrapping_add(*offset), description.size, 0),
            Backing::Private(offset) => (std::ptr::without_provenance_mut(*offset as usize), 0, description.size),
        };
        Self {
            start,
            readable: if description.readable { shared } else { 0 },
            writable: if description.writable { shared } else { 0 },
            private,
            address: description.address,
            root: Reach::of_root(description.root),
            shadow: std::ptr::null_mut(),
            is_streamed: shared >= 512 << 10,
            polarity: 0,
            watch: 0,
            holds_computed: false,
        }
    }
}

/// The ranges of device addresses that the engine hands out. Buffers lie below them.
#[derive(Clone, Copy)]
pub enum Zone {
    Program,
    Launch,
}

pub struct Addresses {
    next: u64,
    gap: u64,
}

fn gap(target: Target) -> u64 {
    if target.address_bits == 32 { 1 << 12 } else { 1 << 24 }
}

impl Addresses {
    pub fn new(zone: Zone, target: Target) -> Self {
        let next = match (zone, target.address_bits) {
            (Zone::Program, 32) => 0xe000_0000,
            (Zone::Launch, 32) => 0xf000_0000,
            (Zone::Program, _) => 1 << 60,
            (Zone::Launch, _) => 1 << 61,
        };
        Self { next, gap: gap(target) }
    }

    pub fn take(&mut self, size: u64) -> u64 {
        let address = self.next + self.gap;
        self.next = (address + size).next_multiple_of(self.gap);
        address
    }
}

/// An address that lies near no allocation becomes a pointer into none, yet converts back. Those
/// that would look like a real pointer have this bit flipped.
const STRAY: u64 = 1 << 63;
const LOOKS_REAL: std::ops::Range<u64> = 1 << (abi::OFFSET_BITS - 1)..1 << 62;

/// The pointer into no allocation that stands for an address.
pub fn stray(address: u64) -> u64 {
    if LOOKS_REAL.contains(&address) { address ^ STRAY } else { address }
}

pub fn is_stray(pointer: u64) -> bool {
    LOOKS_REAL.contains(&(pointer ^ STRAY))
}

/// A pointer's device address.
pub fn address_of(descriptions: &[Description], pointer: u64) -> u64 {
    match abi::split_pointer(pointer) {
        (number @ 1.., offset) if number < descriptions.len() => {
            descriptions[number].address.wrapping_add_signed(offset)
        }
        _ if is_stray(pointer) => pointer ^ STRAY,
        _ => pointer,
    }
}

/// The pointer for a device address. Of allocations that overlap, it takes the one that allows most.
pub fn pointer_to(descriptions: &[Description], target: Target, address: u64) -> u64 {
    let distance = |to: &Description| {
        to.address.saturating_sub(address).max((address.saturating_add(1)).saturating_sub(to.address + to.size))
    };
    let near = descriptions.iter().enumerate().skip(1).filter(|(_, to)| distance(to) < gap(target) / 2);
    match near.min_by_key(|(_, to)| (distance(to), !(to.readable && to.writable), std::cmp::Reverse(to.size))) {
        Some((number, to)) => abi::pointer(number, address.wrapping_sub(to.address) as i64),
        None => stray(address),
    }
}
