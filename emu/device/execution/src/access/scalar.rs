//! Touches a few bytes of any kind of memory, safely and slowly.
#![allow(unsafe_code)]

use super::atomic;
use super::private::Array;
use crate::{AccessKind, Backing, Error, Group, PointerTarget};

/// # Safety
/// For this and the next: `at` gives a valid address for each index below `bytes`.
pub unsafe fn read_bytes(bytes: usize, at: impl Fn(usize) -> *mut u8) -> u64 {
    // SAFETY: as promised.
    (0..bytes).rev().fold(0, |bits, index| bits << 8 | u64::from(unsafe { *at(index) }))
}

pub unsafe fn write_bytes(bytes: usize, bits: u64, at: impl Fn(usize) -> *mut u8) {
    // SAFETY: as promised.
    (0..bytes).for_each(|index| unsafe { *at(index) = (bits >> (8 * index)) as u8 });
}

/// From 1 to 8 bytes that exist. Only [`Group::scalar`] makes one, for use in that launch.
#[derive(Clone, Copy)]
pub struct ScalarRef {
    target: PointerTarget,
    bytes: usize,
    lane: usize,
    /// Whether it lies in its allocation, and not just in the memory around that.
    is_inside: bool,
}

impl Group<'_> {
    /// As on a card, an overrun reaches the neighbours in the same buffer or local memory. Beyond those
    /// there is nothing: reads give zero and writes are dropped.
    #[inline]
    pub(crate) fn scalar(
        &self,
        target: PointerTarget,
        bytes: usize,
        lane: usize,
        kind: AccessKind,
    ) -> Option<ScalarRef> {
        let allocation = &self.dispatch().allocations()[target.allocation];
        let (start, memory_bytes) = match &allocation.backing {
            Backing::None => return None,
            _ if kind.writes() && allocation.drops_writes() => return None,
            Backing::Storage(storage, start) => (*start, storage.size()),
            Backing::Local(start) => (*start, self.dispatch().local_bytes()),
            Backing::Private(_) => (0, allocation.size as usize),
        };
        let fits = |offset: i64, size: usize| offset >= 0 && offset as usize + bytes <= size;
        let scalar = ScalarRef {
            target,
            bytes,
            lane: lane % wavegrind_ir::MAX_LANES,
            is_inside: fits(target.offset, allocation.size as usize),
        };
        fits(target.plus(start).offset, memory_bytes).then_some(scalar)
    }

    /// The frame offset of a scalar's array, if it is private.
    #[inline]
    fn private_array(&self, scalar: ScalarRef) -> Option<u32> {
        match self.dispatch().allocations()[scalar.target.allocation].backing {
            Backing::Private(start) => Some(start),
            _ => None,
        }
    }

    /// Gives the address of each of a scalar's bytes, in a private array or from the start of other memory.
    #[inline]
    fn addresses(&self, scalar: ScalarRef, array: Option<u32>, start: *mut u8) -> impl Fn(usize) -> *mut u8 + use<> {
        let array = array.map(|array| Array::new(self.running_wavefront().frame(), array));
        move |index| {
            let offset = scalar.target.plus(index).offset;
            array.map_or(start.wrapping_offset(offset as isize), |array| array.byte(offset as usize, scalar.lane))
        }
    }

    #[inline]
    fn bytes_of(&self, scalar: ScalarRef) -> impl Fn(usize) -> *mut u8 + use<> {
        self.addresses(scalar, self.private_array(scalar), self.views[scalar.target.allocation].start)
    }

    /// `None` if its memory has no shadow.
    #[inline]
    fn shadow_of(&self, scalar: ScalarRef) -> Option<impl Fn(usize) -> *mut u8 + use<>> {
        let dispatch = self.dispatch();
        let array = self.private_array(scalar).map(|start| start + dispatch.kernel().plan().frame.shadow);
        let shadow = self.views[scalar.target.allocation].shadow;
        let exists = if array.is_some() { dispatch.tracks_undefined_bits() } else { !shadow.is_null() };
        exists.then(|| self.addresses(scalar, array, shadow))
    }

    fn polarity(&self, scalar: ScalarRef) -> u64 {
        u64::from_ne_bytes([self.views[scalar.target.allocation].polarity; 8]) >> (64 - 8 * scalar.bytes)
    }

    pub(crate) fn read(&self, scalar: ScalarRef) -> u64 {
        // SAFETY: a scalar's bytes exist.
        unsafe { read_bytes(scalar.bytes, self.bytes_of(scalar)) }
    }

    /// What an overrun reads counts as defined, as it has been announced already.
    pub(crate) fn undefined_bits(&self, scalar: ScalarRef) -> u64 {
        match self.shadow_of(scalar) {
            // SAFETY: a shadow is as large as its memory.
            Some(shadow) if scalar.is_inside => unsafe { read_bytes(scalar.bytes, shadow) ^ self.polarity(scalar) },
            _ => 0,
        }
    }

    pub(crate) fn write(&mut self, scalar: ScalarRef, bits: u64, undefined: u64) -> Result<(), Error> {
        self.changes += 1;
        // SAFETY: a scalar's bytes exist.
        unsafe { write_bytes(scalar.bytes, bits, self.bytes_of(scalar)) }
        self.set_undefined_bits(scalar, undefined)
    }

    /// Changes a word atomically, and returns its old value.
    pub(crate) fn update(&mut self, scalar: ScalarRef, change: impl Fn(u64) -> u64) -> u64 {
        let address = self.bytes_of(scalar);
        // SAFETY: a scalar's bytes exist. Unless they are private they lie side by side.
        let old = unsafe {
            if self.private_array(scalar).is_some() {
                let old = read_bytes(scalar.bytes, &address);
                write_bytes(scalar.bytes, change(old), &address);
                old
            } else {
                atomic::update_shared(address(0), scalar.bytes, &change).0
            }
        };
        self.changes += u64::from(old != change(old));
        old
    }

    pub(crate) fn set_undefined_bits(&mut self, scalar: ScalarRef, undefined: u64) -> Result<(), Error> {
        if undefined != 0 && self.shadow_of(scalar).is_none() {
            self.require_shadow(scalar.target.allocation)?;
        }
        if let Some(shadow) = self.shadow_of(scalar) {
            // SAFETY: a shadow is as large as its memory.
            unsafe { write_bytes(scalar.bytes, undefined ^ self.polarity(scalar), shadow) }
        }
        Ok(())
    }
}
