//! A wavefront's frame: the memory that holds its values and its private arrays.
#![allow(unsafe_code)]

use crate::lanes_where;
use std::marker::PhantomData;
use wavegrind_codegen::{CHUNK, Place};
use wavegrind_ir::MAX_LANES;
use wavegrind_simd::{Chunk, Cpu, widest_safe};

/// Where a frame starts. Like any raw pointer, it takes `unsafe` to use.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Frame(pub *mut u8);

impl Frame {
    #[inline(always)]
    pub fn at<T>(self, offset: u32) -> *mut T {
        self.0.wrapping_add(offset as usize).cast()
    }

    /// # Safety
    /// The frame lasts for `'a`, and the place comes from the plan that it was made for.
    #[inline(always)]
    pub unsafe fn register<'a>(self, place: Place) -> Register<'a> {
        Register { frame: self, place, lifetime: PhantomData }
    }
}

/// The lanes of one value, in a frame or as a constant.
#[derive(Clone, Copy)]
pub struct Register<'a> {
    frame: Frame,
    place: Place,
    lifetime: PhantomData<&'a ()>,
}

impl Register<'_> {
    #[inline(always)]
    pub fn get(self, lane: usize) -> u64 {
        // SAFETY: a register is a place of its frame.
        unsafe { self.place.get(self.frame.0, lane % MAX_LANES) }
    }

    #[inline(always)]
    pub fn set(self, lane: usize, bits: u64) {
        // SAFETY: as above.
        unsafe { self.place.set(self.frame.0, lane % MAX_LANES, bits) }
    }

    /// Sets every lane, active or not.
    #[inline(always)]
    pub fn set_all(self, bits: u64) {
        // SAFETY: as above.
        unsafe { self.place.set_all(self.frame.0, bits) }
    }

    pub fn is_varying(self) -> bool {
        matches!(self.place, Place::Narrow(_) | Place::Wide(_))
    }

    /// All the lanes of a 32-bit value.
    #[inline(always)]
    pub fn words(self) -> [u32; MAX_LANES] {
        match self.place {
            // SAFETY: it is a lane array of the frame.
            Place::Narrow(offset) => unsafe { *self.frame.at(offset) },
            _ => [self.get(0) as u32; MAX_LANES],
        }
    }

    /// Sets all the lanes of a 32-bit value. A uniform one gets the word of `lane`.
    #[inline(always)]
    pub fn set_words(self, words: &[u32; MAX_LANES], lane: usize) {
        match self.place {
            // SAFETY: it is a lane array of the frame.
            Place::Narrow(offset) => unsafe { *self.frame.at(offset) = *words },
            _ => self.set(lane, words[lane].into()),
        }
    }

    /// Sets all the lanes of a condition.
    pub fn set_mask(self, mask: u64) {
        if let Place::Mask(offset) = self.place {
            // SAFETY: it is a mask of the frame.
            unsafe { *self.frame.at(offset) = mask }
        }
    }

    /// The lanes of `mask` that are not zero. It is quick if all lanes are zero.
    #[inline(always)]
    pub fn nonzero_lanes(self, mask: u64) -> u64 {
        // SAFETY: a register is a place of its frame.
        if unsafe { self.place.is_zero(self.frame.0) } { 0 } else { self.find_nonzero_lanes(mask) }
    }

    fn find_nonzero_lanes(self, mask: u64) -> u64 {
        type Words = [Chunk; MAX_LANES / CHUNK];
        let Place::Narrow(offset) = self.place else { return lanes_where(mask, |lane| self.get(lane) != 0) };
        let zero_lanes = widest_safe!(<C> |words: &Words| -> u64 {
            let mut zero = 0;
            for (number, &chunk) in words.iter().enumerate() {
                zero |= u64::from(C::new(chunk).equal(C::splat(0))) << (number * CHUNK);
            }
            zero
        });
        // SAFETY: it is a lane array of the frame.
        mask & !zero_lanes(unsafe { &*self.frame.at::<Words>(offset) })
    }
}
