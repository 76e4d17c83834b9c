//! Device addresses, and how they convert to pointers and back.
//!
//! A pointer is an allocation's number above 40 bits of offset. It becomes a device address when it is stored or cast.

use crate::address_index::AddressIndex;
use crate::{Allocation, Dispatch, PointerTarget};
use std::cmp::Reverse;
use std::ops::Range;
use wavegrind_analysis::RootSet;
use wavegrind_ir as ir;
use wavegrind_passes::pointer;

/// The ranges of device addresses that the engine hands out. Buffers lie below them.
#[derive(Clone, Copy)]
pub enum AddressZone {
    Program,
    Launch,
}

/// Hands out addresses that lie far apart.
pub struct Addresses {
    next: u64,
    gap: u64,
}

fn gap(target: ir::Target) -> u64 {
    if target.address_bits == 32 { 1 << 12 } else { 1 << 24 }
}

impl Addresses {
    pub fn new(zone: AddressZone, target: ir::Target) -> Self {
        let next = match (zone, target.address_bits) {
            (AddressZone::Program, 32) => 0xe000_0000,
            (AddressZone::Launch, 32) => 0xf000_0000,
            (AddressZone::Program, _) => 1 << 60,
            (AddressZone::Launch, _) => 1 << 61,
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
const LOOKS_REAL: Range<u64> = 1 << (pointer::OFFSET_BITS - 1)..1 << 62;

/// The pointer into no allocation that stands for an address.
pub(crate) fn stray(address: u64) -> u64 {
    if LOOKS_REAL.contains(&address) { address ^ STRAY } else { address }
}

fn is_stray(pointer: u64) -> bool {
    LOOKS_REAL.contains(&(pointer ^ STRAY))
}

impl Dispatch<'_> {
    #[inline]
    pub fn target_of(&self, pointer: u64) -> PointerTarget {
        match pointer::split(pointer) {
            (allocation @ 1.., offset) if allocation < self.allocations().len() => PointerTarget { allocation, offset },
            _ => PointerTarget {
                allocation: 0,
                offset: if is_stray(pointer) { pointer ^ STRAY } else { pointer } as i64,
            },
        }
    }

    pub(crate) fn address_of(&self, pointer: u64) -> u64 {
        let PointerTarget { allocation, offset } = self.target_of(pointer);
        self.allocations()[allocation].address.wrapping_add_signed(offset)
    }

    /// Of allocations that overlap, it takes the one that allows most.
    pub fn pointer_to(&self, address: u64) -> u64 {
        let distance = |to: &Allocation| {
            let before = to.address.saturating_sub(address);
            let past = address.saturating_add(1).saturating_sub(to.address + to.size);
            before.max(past)
        };
        let reach = gap(self.target()) / 2;
        let allocations = self.allocations();
        let rank = |&(number, to): &(usize, &Allocation)| {
            (distance(to), !(to.readable && to.writable), Reverse(to.size), number)
        };
        let candidates = self
            .by_address
            .get_or_init(|| AddressIndex::new(allocations.iter().map(|own| own.address..own.address + own.size)))
            .around(address);
        let near = candidates.map(|number| (number, &allocations[number])).filter(|(_, to)| distance(to) < reach);
        match near.min_by_key(rank) {
            Some((number, to)) => pointer::join(number, address.wrapping_sub(to.address) as i64),
            None => stray(address),
        }
    }

    /// What a pointer that started at one of `roots` stands for, after all the arithmetic on it.
    ///
    /// A large enough step carries from the offset into the allocation's number. So a pointer that names an allocation
    /// at any other root has overrun its own.
    pub(crate) fn resolve(&self, roots: RootSet, pointer: u64) -> u64 {
        let allocations = self.allocations();
        let is_own = |allocation: &Allocation| roots.intersects(RootSet::of(allocation.root));
        let (number, offset) = pointer::split(pointer);
        match allocations.get(number) {
            _ if number == 0 => pointer,
            // With 32-bit addresses an index counts as signed, yet a buffer may be larger than 2 GiB.
            Some(own) if is_own(own) && self.target().address_bits == 32 && is_in_upper_half(own, offset) => {
                pointer::join(number, offset + (1 << 32))
            }
            Some(own) if is_own(own) => pointer,
            // It was far from every allocation when it was loaded, and may have come back to one.
            _ if roots == RootSet::ALL && is_stray(pointer) => self.pointer_to(self.address_of(pointer)),
            _ if roots == RootSet::ALL => pointer,
            _ => {
                let distance = |root: usize| pointer.wrapping_sub(pointer::join(root, 0)) as i64;
                let own = (1..allocations.len()).filter(|&root| is_own(&allocations[root]));
                let nearest = own.min_by_key(|&root| distance(root).unsigned_abs());
                stray(nearest.map_or(pointer, |root| allocations[root].address.wrapping_add_signed(distance(root))))
            }
        }
    }
}

fn is_in_upper_half(allocation: &Allocation, offset: i64) -> bool {
    offset >= i32::MIN.into() && offset + (1 << 32) < allocation.size as i64
}
