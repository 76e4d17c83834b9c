//! Moves elements between memory and lane arrays. The loops are written for the compiler to vectorise.
//!
//! Every function here needs the same of its caller: each lane of the event's index, active or not,
//! lies with all its components inside the memory at `start`; and each home is a lane array of the frame.
#![allow(unsafe_code)]

use super::Event;
use crate::allocation::Allocation;
use crate::frame::Frame;
use std::array::from_fn;
use std::ops::{BitOr, BitXor};
use wavegrind_codegen::{CHUNK, abi};
use wavegrind_ir::MAX_LANES;
use wavegrind_simd::{Chunk, Cpu, prefetch};

/// What memory holds, and the lane that holds it in a frame.
pub trait Element: Copy + Default + PartialEq + BitXor<Output = Self> + BitOr<Output = Self> + Into<u64> {
    type Lane: Copy + Default;
    const BYTES: usize = size_of::<Self>();

    fn widen(self) -> Self::Lane;
    fn narrow(lane: Self::Lane) -> Self;
    fn truncate(bits: u64) -> Self;

    #[inline(always)]
    fn repeating(byte: u8) -> Self {
        Self::truncate(u64::from_ne_bytes([byte; 8]))
    }
}

macro_rules! element {
    ($($ty:ty => $lane:ty),*) => {$(
        impl Element for $ty {
            type Lane = $lane;

            #[inline(always)]
            fn widen(self) -> $lane {
                self.into()
            }

            #[inline(always)]
            fn narrow(lane: $lane) -> Self {
                lane as Self
            }

            #[inline(always)]
            fn truncate(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

element!(u8 => u32, u16 => u32, u32 => u32, u64 => u64);

/// With fewer active lanes than this, a chunk is moved lane by lane.
const DENSE: u32 = 10;

#[inline(always)]
pub fn look_ahead(allocation: &Allocation, event: &Event) {
    let ahead = allocation.look_ahead(event.index)
        * if event.index.rows { (event.stride() as usize / 4).clamp(1, 4) } else { 0 };
    for first in (0..MAX_LANES).step_by(CHUNK).filter(|_| ahead != 0) {
        prefetch(allocation.start.wrapping_add(event.offset(first) + ahead));
    }
}

/// The chunks with active lanes: each one's number, its bits of the mask, and whether it is regular.
#[inline(always)]
fn chunks(event: &Event) -> impl Iterator<Item = (usize, u16, bool)> {
    let (mask, regular) = (event.mask, event.index.regular);
    let all =
        (0..MAX_LANES / CHUNK).map(move |chunk| (chunk, (mask >> (chunk * CHUNK)) as u16, regular >> chunk & 1 != 0));
    all.filter(|&(_, bits, _)| bits != 0)
}

#[inline(always)]
fn chunk_of<T: Element>(frame: Frame, home: u32, chunk: usize) -> *mut [T::Lane; CHUNK] {
    frame.at::<[T::Lane; CHUNK]>(home).wrapping_add(chunk)
}

/// Loads each lane's components. Inactive lanes may be overwritten.
#[inline(always)]
pub unsafe fn gather<T: Element>(start: *const u8, event: &Event, frame: Frame, homes: &[u32]) {
    let contiguous = event.stride() == (T::BYTES * homes.len()) as i64;
    for (chunk, bits, regular) in chunks(event) {
        let element = |lane: usize| start.wrapping_add(event.offset(chunk * CHUNK + lane)).cast::<T>();
        // SAFETY: see the module.
        unsafe {
            match *homes {
                [a] if regular && contiguous => split(element(0), [a].map(|home| chunk_of::<T>(frame, home, chunk))),
                [a, b] if regular && contiguous => {
                    split(element(0), [a, b].map(|home| chunk_of::<T>(frame, home, chunk)))
                }
                [a, b, c, d] if regular && contiguous => {
                    split(element(0), [a, b, c, d].map(|home| chunk_of::<T>(frame, home, chunk)))
                }
                _ => {
                    for (component, &home) in homes.iter().enumerate() {
                        let out = &mut *chunk_of::<T>(frame, home, chunk);
                        if regular && event.index.step == 0 {
                            *out = [element(0).add(component).read_unaligned().widen(); CHUNK];
                        } else if bits.count_ones() >= DENSE {
                            *out = from_fn(|lane| element(lane).add(component).read_unaligned().widen());
                        } else {
                            abi::lanes(bits.into()).for_each(|lane| {
                                out[lane % CHUNK] = element(lane).add(component).read_unaligned().widen()
                            });
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn split<T: Element, const N: usize>(from: *const T, to: [*mut [T::Lane; CHUNK]; N]) {
    // SAFETY: see the module.
    unsafe {
        let vectors = from.cast::<[[T; N]; CHUNK]>().read_unaligned();
        (0..N).for_each(|component| *to[component] = from_fn(|lane| vectors[lane][component].widen()));
    }
}

/// Stores each active lane's components, in the order of the lanes.
#[inline(always)]
pub unsafe fn scatter<C: Cpu, T: Element>(start: *mut u8, event: &Event, frame: Frame, homes: &[u32]) {
    let contiguous = event.stride() == (T::BYTES * homes.len()) as i64;
    for (chunk, bits, regular) in chunks(event) {
        let element = |lane: usize| start.wrapping_add(event.offset(chunk * CHUNK + lane)).cast::<T>();
        let whole = regular && contiguous && bits == u16::MAX;
        // SAFETY: see the module.
        unsafe {
            match *homes {
                [a] if regular && contiguous && T::BYTES == 4 && !whole => {
                    C::new(*chunk_of::<T>(frame, a, chunk).cast::<Chunk>()).store_masked(element(0).cast(), bits)
                }
                [a] if whole => join(element(0), [a].map(|home| chunk_of::<T>(frame, home, chunk))),
                [a, b] if whole => join(element(0), [a, b].map(|home| chunk_of::<T>(frame, home, chunk))),
                [a, b, c, d] if whole => join(element(0), [a, b, c, d].map(|home| chunk_of::<T>(frame, home, chunk))),
                [home] => {
                    let values = &*chunk_of::<T>(frame, home, chunk);
                    let store = |lane: usize| element(lane).write_unaligned(T::narrow(values[lane % CHUNK]));
                    if bits == u16::MAX { (0..CHUNK).for_each(store) } else { abi::lanes(bits.into()).for_each(store) }
                }
                _ => {
                    for lane in abi::lanes(bits.into()) {
                        for (component, &home) in homes.iter().enumerate() {
                            element(lane)
                                .add(component)
                                .write_unaligned(T::narrow((*chunk_of::<T>(frame, home, chunk))[lane % CHUNK]));
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn join<T: Element, const N: usize>(to: *mut T, from: [*mut [T::Lane; CHUNK]; N]) {
    // SAFETY: see the module.
    unsafe {
        let components = from.map(|lanes| *lanes);
        to.cast::<[[T; N]; CHUNK]>()
            .write_unaligned(from_fn(|lane| from_fn(|component| T::narrow(components[component][lane]))));
    }
}

/// Visits the active lanes' `count` elements: as whole chunks where they lie together, else one by one.
#[inline(always)]
fn visit<T: Element>(
    start: *mut u8,
    event: &Event,
    count: usize,
    mut chunks_at: impl FnMut(*mut [T; CHUNK]),
    mut element_at: impl FnMut(*mut T),
) {
    let contiguous = event.stride() == (T::BYTES * count) as i64;
    for (chunk, bits, regular) in chunks(event) {
        let element = |lane: usize| start.wrapping_add(event.offset(chunk * CHUNK + lane)).cast::<T>();
        if regular && contiguous && bits == u16::MAX {
            (0..count).for_each(|part| chunks_at(element(0).cast::<[T; CHUNK]>().wrapping_add(part)));
        } else {
            let lanes = if regular && event.index.step == 0 { 1 } else { bits };
            abi::lanes(lanes.into())
                .for_each(|lane| (0..count).for_each(|part| element_at(element(lane).wrapping_add(part))));
        }
    }
}

/// Sets every byte that the active lanes touch.
#[inline(always)]
pub unsafe fn fill<C: Cpu, T: Element>(start: *mut u8, event: &Event, count: usize, byte: u8) {
    let mut rest = *event;
    for (chunk, bits, regular) in chunks(event) {
        if regular && T::BYTES * count == 4 && event.stride() == 4 {
            // SAFETY: see the module.
            unsafe {
                C::splat(i32::from_ne_bytes([byte; 4]))
                    .store_masked(start.add(event.offset(chunk * CHUNK)).cast(), bits)
            }
            rest.mask &= !(u64::from(bits) << (chunk * CHUNK));
        }
    }
    let event = &rest;
    let value = T::repeating(byte);
    // SAFETY: see the module.
    unsafe {
        visit::<T>(
            start,
            event,
            count,
            |chunk| chunk.write_unaligned([value; CHUNK]),
            |element| element.write_unaligned(value),
        )
    }
}

/// Whether every byte that the active lanes touch has this value.
#[inline(always)]
pub unsafe fn all_are<T: Element>(start: *mut u8, event: &Event, count: usize, byte: u8) -> bool {
    // The inactive lanes of a contiguous chunk usually pass too, and whole chunks are quicker to test.
    let whole = chunks(event)
        .fold(event.mask, |mask, (chunk, _, regular)| mask | (u64::from(regular) * 0xffff) << (chunk * CHUNK));
    // SAFETY: see the module.
    unsafe {
        (whole != event.mask
            && event.stride() == (T::BYTES * count) as i64
            && lanes_are::<T>(start, &Event { mask: whole, ..*event }, count, byte))
            || lanes_are::<T>(start, event, count, byte)
    }
}

#[inline(always)]
unsafe fn lanes_are<T: Element>(start: *mut u8, event: &Event, count: usize, byte: u8) -> bool {
    let (expected, mut in_chunks, mut alone) = (T::repeating(byte), [T::default(); CHUNK], T::default());
    // SAFETY: see the module.
    unsafe {
        let chunk_at = |chunk: *mut [T; CHUNK]| {
            let values = chunk.read_unaligned();
            in_chunks = from_fn(|lane| in_chunks[lane] | (values[lane] ^ expected));
        };
        visit::<T>(start, event, count, chunk_at, |element| alone = alone | (element.read_unaligned() ^ expected));
    }
    in_chunks.into_iter().fold(alone, BitOr::bitor) == T::default()
}
