//! A wavefront's frame, as handlers see it.
#![allow(unsafe_code)]

use std::ops::{BitOr, Range};
use wavegrind_codegen::{CHUNK, Place, abi};
use wavegrind_ir::MAX_LANES;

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
        unsafe {
            match place {
                Place::Narrow(offset) => *self.at(offset) = [bits as u32; MAX_LANES],
                Place::Wide(offset) => *self.at(offset) = [bits; MAX_LANES],
                Place::Mask(offset) => *self.at(offset) = bits.wrapping_neg(),
                _ => place.set(self.0, 0, bits),
            }
        }
    }

    /// Whether any lane of `mask` is not zero.
    #[inline(always)]
    pub fn any(self, place: Place, mask: u64) -> bool {
        // SAFETY: see the type.
        unsafe {
            match place {
                Place::Narrow(offset) => or_of_lanes::<u32>(&*self.at(offset), mask) != 0,
                Place::Wide(offset) => or_of_lanes::<u64>(&*self.at(offset), mask) != 0,
                Place::Mask(offset) => *self.at::<u64>(offset) & mask != 0,
                _ => place.get(self.0, 0) != 0,
            }
        }
    }

    /// The lanes of `mask` that are not zero.
    pub fn nonzero(self, place: Place, mask: u64) -> u64 {
        abi::lanes(mask).fold(0, |found, lane| found | u64::from(self.get(place, lane) != 0) << lane)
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

/// The OR of the lanes in `mask`.
#[inline(always)]
pub fn or_of_lanes<T: Copy + Default + BitOr<Output = T>>(lanes: &[T; MAX_LANES], mask: u64) -> T {
    let mut all = [T::default(); CHUNK];
    for (chunk, values) in lanes.as_chunks::<CHUNK>().0.iter().enumerate() {
        let bits = (mask >> (chunk * CHUNK)) as u32;
        all = std::array::from_fn(|lane| all[lane] | if bits & 1 << lane != 0 { values[lane] } else { T::default() });
    }
    all.into_iter().fold(T::default(), BitOr::bitor)
}
