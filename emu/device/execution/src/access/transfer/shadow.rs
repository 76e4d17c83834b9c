//! Tests and sets the undefined bits of what a footprint touches.

use super::{CHUNKS, ChunkAddresses, Element, LaneAddresses, WORD};
use crate::Footprint;
use wavegrind_codegen::CHUNK;
use wavegrind_simd::{Chunk, Cpu, widest};

/// `(shadow, footprint, elements for each lane, the byte that stands for defined bits)`. Returns whether all are defined now.
pub(super) type ShadowFunction = unsafe extern "C" fn(*mut u8, &Footprint, usize, u8) -> bool;

macro_rules! compiled {
    ($function:ident, $element:ty) => {
        widest!(<C> |start: *mut u8, footprint: &Footprint, count: usize, byte: u8| -> bool {
            // SAFETY: see the parent module.
            unsafe {
                if count == 1 { $function::<C, $element>(start, footprint, 1, byte) } else { $function::<C, $element>(start, footprint, count, byte) }
            }
        })
    };
}

/// What defines the bytes of a store, or tests those of any other access; with the number of elements to give it.
pub(super) fn definedness(stores: bool, bytes: u32) -> (ShadowFunction, u32) {
    let element_bytes = 1 << bytes.trailing_zeros().min(3);
    let function = match (stores, element_bytes) {
        (true, 1) => compiled!(fill, u8),
        (true, 2) => compiled!(fill, u16),
        (true, 4) => compiled!(fill, u32),
        (true, _) => compiled!(fill, u64),
        (false, 1) => compiled!(all_are, u8),
        (false, 2) => compiled!(all_are, u16),
        (false, 4) => compiled!(all_are, u32),
        (false, _) => compiled!(all_are, u64),
    };
    (function, bytes / element_bytes)
}

#[inline(always)]
fn parts(lanes: LaneAddresses) -> impl Iterator<Item = ChunkAddresses> {
    (0..CHUNKS).map(move |number| lanes.part(number)).filter(|part| part.active != 0)
}

/// Sets every byte of the active lanes' `count` elements.
#[inline(always)]
unsafe fn fill<C: Cpu, T: Element>(start: *mut u8, footprint: &Footprint, count: usize, byte: u8) -> bool {
    let value = T::repeating(byte);
    for part in parts(LaneAddresses::new(start, footprint)) {
        let is_contiguous = part.is_contiguous(T::BYTES * count);
        // SAFETY: see the parent module.
        unsafe {
            if is_contiguous && T::BYTES * count == WORD {
                C::splat(byte.cast_signed().into()).store_masked(part.at(0), part.active);
            } else if is_contiguous && part.active == u16::MAX {
                (0..count).for_each(|piece| part.at::<[T; CHUNK]>(0).add(piece).write_unaligned([value; CHUNK]));
            } else if count == 1 {
                part.for_each_lane(false, |_, element: *mut T| element.write_unaligned(value));
            } else {
                part.for_each_lane(false, |_, first: *mut T| {
                    (0..count).for_each(|component| first.add(component).write_unaligned(value))
                });
            }
        }
    }
    true
}

/// Whether every byte of the active lanes' `count` elements has this value.
#[inline(always)]
unsafe fn all_are<C: Cpu, T: Element>(start: *mut u8, footprint: &Footprint, count: usize, byte: u8) -> bool {
    let expected = T::repeating(byte);
    let mut differences = T::default();
    for part in parts(LaneAddresses::new(start, footprint)) {
        // SAFETY: see the parent module.
        unsafe {
            let is_contiguous = part.is_contiguous(T::BYTES * count);
            if is_contiguous && T::BYTES * count == WORD {
                let words = C::new(part.at::<Chunk>(0).read_unaligned());
                if part.active & !words.equal(C::splat(byte.cast_signed().into())) != 0 {
                    return false;
                }
            } else if is_contiguous && whole_is(&part, count, expected) {
                // Inactive lanes usually pass too, and whole chunks are quicker to test.
            } else if count == 1 {
                part.for_each_lane(false, |_, at: *mut T| differences = differences | (at.read_unaligned() ^ expected));
            } else {
                part.for_each_lane(false, |_, first: *mut T| {
                    (0..count).for_each(|at| differences = differences | (first.add(at).read_unaligned() ^ expected))
                });
            }
        }
    }
    differences == T::default()
}

#[inline(always)]
unsafe fn whole_is<T: Element>(part: &ChunkAddresses, count: usize, expected: T) -> bool {
    let mut differences = [T::default(); CHUNK];
    for piece in 0..count {
        // SAFETY: see the parent module.
        let values = unsafe { part.at::<[T; CHUNK]>(0).add(piece).read_unaligned() };
        for lane in 0..CHUNK {
            differences[lane] = differences[lane] | (values[lane] ^ expected);
        }
    }
    differences == [T::default(); CHUNK]
}
