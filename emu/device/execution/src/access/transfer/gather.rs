//! From memory to lane arrays.

use super::{CHUNKS, ChunkAddresses, Element, LaneAddresses, WORD};
use crate::frame::Frame;
use std::array::from_fn;
use wavegrind_codegen::CHUNK;
use wavegrind_simd::{Chunk, Cpu, IOTA, PICKED_BYTES};

/// Irregular lanes that lie further apart than this in all are seldom close enough to pick in any chunk.
const NEAR: usize = 5 * PICKED_BYTES;

/// Loads each lane's components. Inactive lanes may be overwritten.
#[inline(always)]
pub(super) unsafe fn run<C: Cpu, T: Element>(lanes: LaneAddresses, frame: Frame, homes: &[u32], ahead: usize) {
    let bytes = T::BYTES * homes.len();
    // SAFETY: see the parent module. A chunk without active lanes repeats the start of a row.
    unsafe {
        if lanes.are_rows(bytes) {
            for number in 0..CHUNKS {
                let row = lanes.row(number, bytes);
                row.look_ahead(ahead, bytes);
                gather_vectors::<C, T>(&row, frame, homes);
            }
            return;
        }
        for number in 0..CHUNKS {
            let part = lanes.part(number);
            if part.active != 0 {
                part.look_ahead(ahead, 1);
                gather_vectors::<C, T>(&part, frame, homes);
            }
        }
    }
}

/// Narrow components travel as whole words.
#[inline(always)]
unsafe fn gather_vectors<C: Cpu, T: Element>(part: &ChunkAddresses, frame: Frame, homes: &[u32]) {
    let per_word = (WORD / T::BYTES).max(1);
    // SAFETY: see the parent module.
    unsafe {
        if per_word == 1 || !homes.len().is_multiple_of(per_word) {
            return gather_part::<C, T>(part, homes.len(), |component| part.of(frame, homes[component]));
        }
        gather_part::<C, u32>(part, homes.len() / per_word, |word| part.of(frame, homes[word * per_word]));
        for homes in homes.chunks_exact(per_word) {
            let word = C::new(*part.of(frame, homes[0]));
            for (field, &home) in homes.iter().enumerate() {
                let shifted = word.shift_right(C::splat((8 * T::BYTES * field) as i32));
                *part.of(frame, home) = shifted.and(C::splat(T::FIELD)).lanes();
            }
        }
    }
}

#[inline(always)]
unsafe fn gather_part<C: Cpu, T: Element>(
    part: &ChunkAddresses,
    count: usize,
    out: impl Fn(usize) -> *mut [T::Lane; CHUNK],
) {
    let first = part.at::<T>(0);
    let is_contiguous = part.is_contiguous(T::BYTES * count);
    // SAFETY: see the parent module.
    unsafe {
        match count {
            1 if is_contiguous => split::<T, 1>(first, from_fn(&out)),
            2 if is_contiguous && T::BYTES >= WORD => split::<T, 2>(first, from_fn(&out)),
            4 if is_contiguous && T::BYTES >= WORD => split::<T, 4>(first, from_fn(&out)),
            _ if part.is_regular && part.lanes.stride == 0 => {
                (0..count).for_each(|at| *out(at) = [first.add(at).read_unaligned().widen(); CHUNK])
            }
            _ if pick::<C, T>(part, count, &out).is_some() => {}
            1 => each_lane::<T, 1>(part, 0, from_fn(&out)),
            2 => each_lane::<T, 2>(part, 0, from_fn(&out)),
            3 => each_lane::<T, 3>(part, 0, from_fn(&out)),
            4 => each_lane::<T, 4>(part, 0, from_fn(&out)),
            _ => (0..count).for_each(|at| each_lane::<T, 1>(part, at, [out(at)])),
        }
    }
}

#[inline(always)]
unsafe fn split<T: Element, const N: usize>(from: *const T, to: [*mut [T::Lane; CHUNK]; N]) {
    // SAFETY: see the parent module.
    unsafe {
        let vectors = from.cast::<[[T; N]; CHUNK]>().read_unaligned();
        for (component, to) in to.into_iter().enumerate() {
            for (lane, vector) in vectors.iter().enumerate() {
                (*to)[lane] = vector[component].widen();
            }
        }
    }
}

/// Loads the stretch in which the lanes lie and shuffles it, if it is short and the processor can.
#[inline(always)]
unsafe fn pick<C: Cpu, T: Element>(
    part: &ChunkAddresses,
    count: usize,
    out: &impl Fn(usize) -> *mut [T::Lane; CHUNK],
) -> Option<()> {
    let LaneAddresses { index, origin, scale, stride, .. } = part.lanes;
    let bytes = T::BYTES * count;
    if !C::PICKS || T::BYTES > WORD || (index.spacing as isize * scale) % T::BYTES as isize != 0 {
        return None;
    }
    let (least, offsets) = if part.is_regular && stride > 0 {
        if stride as usize * (CHUNK - 1) + bytes > PICKED_BYTES {
            return None;
        }
        (part.indices()[0], C::new(IOTA).mul(C::splat(stride as i32)))
    } else {
        if index.max.abs_diff(index.min) as usize * scale as usize > NEAR {
            return None;
        }
        let indices = C::new(*part.indices()).blend(part.active, C::splat(index.max));
        let least = indices.least();
        let offsets = indices.sub(C::splat(least)).mul(C::splat(scale as i32));
        if part.active & !offsets.less(C::splat((PICKED_BYTES - bytes) as i32 + 1)) != 0 {
            return None;
        }
        (least, offsets)
    };
    let start = origin.wrapping_offset(least as isize * scale);
    let inside = (index.max.abs_diff(least) as usize * scale as usize + bytes).min(PICKED_BYTES);
    for component in 0..count {
        let offsets = offsets.add(C::splat((component * T::BYTES) as i32));
        // SAFETY: all that lies between two of the index's lanes is inside the memory too.
        unsafe {
            let mut words = C::pick_words(start, inside, offsets.shift_right(C::splat(2)));
            if T::BYTES < WORD {
                words = words.shift_right(offsets.and(C::splat(3)).shift_left(C::splat(3))).and(C::splat(T::FIELD));
            }
            *out(component).cast::<Chunk>() = words.lanes();
        }
    }
    Some(())
}

/// Loads `N` components from `skip` on. Being volatile keeps the compiler from gathering, which is slower.
#[inline(always)]
unsafe fn each_lane<T: Element, const N: usize>(part: &ChunkAddresses, skip: usize, to: [*mut [T::Lane; CHUNK]; N]) {
    // SAFETY: see the parent module.
    part.for_each_lane(true, |lane, from: *mut T| unsafe {
        for (component, to) in to.into_iter().enumerate() {
            to.cast::<T::Lane>().add(lane).write_volatile(from.add(skip + component).read_unaligned().widen());
        }
    });
}
