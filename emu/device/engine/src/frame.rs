//! A wavefront's frame, as handlers see it.
#![allow(unsafe_code)]

use std::ops::Range;
use wavegrind_codegen::{CHUNK, Place};
use wavegrind_ir::{MAX_LANES, lanes_of};
use wavegrind_simd::{Chunk, Cpu, widest};

/// Offsets and places given to a frame must come from the plan that it was made for. That is what
/// makes these methods safe, so they stay inside the engine.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Frame(pub *mut u8);

impl Frame {
    #[inline(always)]
    pub fn at<T>(self, offset: u32) -> *mut T {
        self.0.wrapping_add(offset as usize).cast()
    }

    #[inline(always)]
    pub fn get(self, place: Place, lane: usize) -> u64 {
        // SAFETY: see the type.
        unsafe { place.get(self.0, lane % MAX_LANES) }
    }

    #[inline(always)]
    pub fn set(self, place: Place, lane: usize, bits: u64) {
        // SAFETY: see the type.
        unsafe { place.set(self.0, lane % MAX_LANES, bits) }
    }

    /// Sets every lane, active or not.
    #[inline(always)]
    pub fn set_all(self, place: Place, bits: u64) {
        // SAFETY: see the type.
        unsafe { place.set_all(self.0, bits) }
    }

    /// Whether any lane of `mask` is not zero.
    #[inline(always)]
    pub fn any(self, place: Place, mask: u64) -> bool {
        // SAFETY: see the type.
        !unsafe { place.is_zero(self.0) } && self.nonzero(place, mask) != 0
    }

    /// The lanes of `mask` that are not zero.
    pub fn nonzero(self, place: Place, mask: u64) -> u64 {
        let words = widest!(<C> |lanes: *const [Chunk; MAX_LANES / CHUNK]| -> u64 {
            // SAFETY: it is a lane array.
            nonzero_lanes::<C>(unsafe { &*lanes })
        });
        match place {
            // SAFETY: see the type.
            Place::Narrow(offset) => mask & unsafe { words(self.at(offset)) },
            _ => lanes_of(mask).fold(0, |found, lane| found | u64::from(self.get(place, lane) != 0) << lane),
        }
    }

    pub fn fill(self, bytes: Range<u32>, byte: u8) {
        // SAFETY: see the type.
        unsafe { self.at::<u8>(bytes.start).write_bytes(byte, bytes.len()) }
    }

    /// Valid until the wavefront runs again.
    pub fn bytes(&self, bytes: Range<u32>) -> &[u8] {
        // SAFETY: see the type.
        unsafe { std::slice::from_raw_parts(self.at(bytes.start), bytes.len()) }
    }
}

#[inline(always)]
fn nonzero_lanes<C: Cpu>(lanes: &[Chunk; MAX_LANES / CHUNK]) -> u64 {
    let mut zero = 0;
    for (chunk, &words) in lanes.iter().enumerate() {
        zero |= u64::from(C::new(words).equal(C::splat(0))) << (chunk * CHUNK);
    }
    !zero
}
