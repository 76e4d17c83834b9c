//! From lane arrays to memory.

use super::{CHUNKS, ChunkAddresses, Element, LaneAddresses, WORD};
use crate::frame::Frame;
use std::array::from_fn;
use std::mem::MaybeUninit;
use wavegrind_codegen::CHUNK;
use wavegrind_simd::{Chunk, Cpu};

/// In a `short16`.
const MAX_PACKED_WORDS: usize = 8;

/// Stores each active lane's components, in the order of the lanes.
#[inline(always)]
pub(super) unsafe fn run<C: Cpu, T: Element>(lanes: LaneAddresses, frame: Frame, homes: &[u32], ahead: usize) {
    let bytes = T::BYTES * homes.len();
    // SAFETY: see the parent module.
    unsafe {
        if lanes.are_rows(bytes) && lanes.mask == u64::MAX {
            for number in 0..CHUNKS {
                let row = lanes.row(number, bytes);
                row.look_ahead(ahead, bytes);
                scatter_vectors::<C, T>(&row, frame, homes);
            }
            return;
        }
        for number in 0..CHUNKS {
            let part = lanes.part(number);
            if part.active != 0 {
                part.look_ahead(ahead, 1);
                scatter_vectors::<C, T>(&part, frame, homes);
            }
        }
    }
}

/// Narrow components travel as whole words.
#[inline(always)]
unsafe fn scatter_vectors<C: Cpu, T: Element>(part: &ChunkAddresses, frame: Frame, homes: &[u32]) {
    let per_word = (WORD / T::BYTES).max(1);
    // SAFETY: see the parent module; only the words that have been packed are read.
    unsafe {
        if per_word == 1 || !homes.len().is_multiple_of(per_word) {
            return scatter_part::<C, T>(part, homes.len(), |component| part.of(frame, homes[component]));
        }
        let mut words = [MaybeUninit::<Chunk>::uninit(); MAX_PACKED_WORDS];
        for (word, homes) in words.iter_mut().zip(homes.chunks_exact(per_word)) {
            let mut packed = C::splat(0);
            for (field, &home) in homes.iter().enumerate() {
                let own = C::new(*part.of(frame, home)).and(C::splat(T::FIELD));
                packed = packed.or(own.shift_left(C::splat((8 * T::BYTES * field) as i32)));
            }
            word.write(packed.lanes());
        }
        scatter_part::<C, u32>(part, homes.len() / per_word, |word| words[word].as_ptr().cast())
    }
}

#[inline(always)]
unsafe fn scatter_part<C: Cpu, T: Element>(
    part: &ChunkAddresses,
    count: usize,
    from: impl Fn(usize) -> *const [T::Lane; CHUNK],
) {
    let first = part.at::<T>(0);
    let is_contiguous = part.is_contiguous(T::BYTES * count);
    let is_whole = is_contiguous && part.active == u16::MAX;
    // SAFETY: see the parent module.
    unsafe {
        match count {
            1 if is_contiguous && T::BYTES == WORD => C::new(*from(0).cast()).store_masked(first.cast(), part.active),
            1 if is_whole => join::<T, 1>(first, from_fn(&from)),
            2 if is_whole && T::BYTES >= WORD => join::<T, 2>(first, from_fn(&from)),
            4 if is_whole && T::BYTES >= WORD => join::<T, 4>(first, from_fn(&from)),
            1 => each_lane::<T, 1>(part, from_fn(&from)),
            2 => each_lane::<T, 2>(part, from_fn(&from)),
            3 => each_lane::<T, 3>(part, from_fn(&from)),
            4 => each_lane::<T, 4>(part, from_fn(&from)),
            _ => part.for_each_lane(false, |lane, to: *mut T| {
                (0..count).for_each(|at| to.add(at).write_unaligned(T::narrow((*from(at))[lane])))
            }),
        }
    }
}

#[inline(always)]
unsafe fn join<T: Element, const N: usize>(to: *mut T, from: [*const [T::Lane; CHUNK]; N]) {
    let mut vectors = [[T::default(); N]; CHUNK];
    // SAFETY: see the parent module.
    unsafe {
        for (lane, vector) in vectors.iter_mut().enumerate() {
            for (component, from) in from.into_iter().enumerate() {
                vector[component] = T::narrow((*from)[lane]);
            }
        }
        to.cast::<[[T; N]; CHUNK]>().write_unaligned(vectors);
    }
}

/// Being volatile keeps the compiler from scattering, which is slower.
#[inline(always)]
unsafe fn each_lane<T: Element, const N: usize>(part: &ChunkAddresses, from: [*const [T::Lane; CHUNK]; N]) {
    // SAFETY: see the parent module.
    part.for_each_lane(false, |lane, to: *mut T| unsafe {
        for (component, from) in from.into_iter().enumerate() {
            to.add(component).write_unaligned(T::narrow(from.cast::<T::Lane>().add(lane).read_volatile()));
        }
    });
}
