//! The fast paths for private arrays. Their words are interleaved by lane, so that one index for all
//! lanes is one row of words. Their undefined bits lie in the frame's shadow, laid out alike.
#![allow(unsafe_code)]

use super::transfer::{Element, WORD};
use super::{FastPath, UniformAddress, lane, scalar};
use crate::frame::Frame;
use crate::view::View;
use crate::{Call, Footprint, Group};
use std::marker::PhantomData;
use wavegrind_codegen::{CHUNK, abi};
use wavegrind_ir::{MAX_LANES, lanes_of};
use wavegrind_passes::pointer;
use wavegrind_simd::{Chunk, Cpu, IOTA, Portable};

pub struct Load<T>(PhantomData<T>);
pub struct Store<T>(PhantomData<T>);

type Row = [u32; MAX_LANES];

/// A private array, or its shadow, in one wavefront's frame.
#[derive(Clone, Copy)]
pub struct Array(*mut Row);

impl Array {
    #[inline(always)]
    pub fn new(frame: Frame, offset: u32) -> Self {
        Self(frame.at(offset))
    }

    /// Where a lane's byte is.
    #[inline(always)]
    pub fn byte(self, offset: usize, lane: usize) -> *mut u8 {
        self.0.cast::<u8>().wrapping_add(private_byte(offset, lane))
    }

    /// # Safety
    /// For this and the other unsafe methods: the element is inside the array, and aligned to its size or to a word.
    /// `place` is its distance from the array's start, as [`places`] gives it.
    #[inline(always)]
    unsafe fn read<T: Element>(self, place: i32) -> T {
        let at = self.0.wrapping_byte_add(place as u32 as usize);
        // SAFETY: as promised. Being volatile keeps the compiler from gathering, which is slower.
        unsafe {
            if T::BYTES <= WORD {
                return at.cast::<T>().read_volatile();
            }
            let [low, high] = [at, at.add(1)].map(|half| u64::from(half.cast::<u32>().read_volatile()));
            T::truncate(low | high << 32)
        }
    }

    #[inline(always)]
    unsafe fn write<T: Element>(self, place: i32, value: T) {
        let at = self.0.wrapping_byte_add(place as u32 as usize);
        // SAFETY: as promised.
        unsafe {
            if T::BYTES <= WORD {
                return at.cast::<T>().write_volatile(value);
            }
            at.cast::<u32>().write_volatile(value.into() as u32);
            at.add(1).cast::<u32>().write_volatile((value.into() >> 32) as u32);
        }
    }

    #[inline(always)]
    unsafe fn read_row<T: Element>(self, offset: usize, out: &mut [T::Lane; MAX_LANES]) {
        // SAFETY: as promised.
        let (low, high) = unsafe { (&*self.0.add(offset / WORD), &*self.0.add((offset + T::BYTES - 1) / WORD)) };
        let shift = Self::field::<T>(offset).1;
        for lane in 0..MAX_LANES {
            out[lane] = T::truncate(u64::from(low[lane] >> shift) | u64::from(high[lane]) << 32).widen();
        }
    }

    /// The bits of a word that an element takes, and their distance from bit 0.
    #[inline(always)]
    fn field<T: Element>(offset: usize) -> (i32, usize) {
        let shift = if T::BYTES < WORD { offset % WORD * 8 } else { 0 };
        (T::FIELD << shift, shift)
    }

    #[inline(always)]
    fn chunk(self, word: usize, chunk: usize) -> *mut Chunk {
        self.0.wrapping_add(word).cast::<Chunk>().wrapping_add(chunk)
    }

    #[inline(always)]
    unsafe fn write_row<C: Cpu, T: Element>(self, offset: usize, mask: u64, values: &[T::Lane; MAX_LANES]) {
        let (field, shift) = Self::field::<T>(offset);
        for half in 0..T::BYTES.div_ceil(WORD) {
            for (chunk, values) in values.as_chunks::<CHUNK>().0.iter().enumerate() {
                let mut new = [0; CHUNK];
                for lane in 0..CHUNK {
                    new[lane] = ((T::narrow(values[lane]).into() >> (32 * half)) as i32) << shift;
                }
                // SAFETY: as promised.
                let words = unsafe { &mut *self.chunk(offset / WORD + half, chunk) };
                let old = C::new(*words);
                *words = old.and(C::splat(!field)).or(C::new(new)).blend((mask >> (chunk * CHUNK)) as u16, old).lanes();
            }
        }
    }

    /// The lanes in which an element is not zero.
    #[inline(always)]
    unsafe fn nonzero<C: Cpu, T: Element>(self, offset: usize) -> u64 {
        let field = C::splat(Self::field::<T>(offset).0);
        let mut zero = 0;
        for chunk in 0..MAX_LANES / CHUNK {
            // SAFETY: as promised.
            let [low, high] =
                unsafe { [*self.chunk(offset / WORD, chunk), *self.chunk((offset + T::BYTES - 1) / WORD, chunk)] };
            zero |= u64::from(C::new(low).or(C::new(high)).and(field).equal(C::splat(0))) << (chunk * CHUNK);
        }
        !zero
    }
}

/// How far a lane's byte lies from the start of its array.
#[inline(always)]
pub fn private_byte(offset: usize, lane: usize) -> usize {
    offset / WORD * size_of::<Row>() + lane * WORD + offset % WORD
}

/// For each lane, the distance from an array's start to the byte that lies `skip` past the footprint's.
#[inline(always)]
fn places<C: Cpu>(footprint: &Footprint, skip: usize) -> [i32; MAX_LANES] {
    let mut places = [0; MAX_LANES];
    let origin = C::splat((footprint.origin as i32).wrapping_add(skip as i32));
    let within_word = C::splat(WORD as i32 - 1);
    let spread = C::splat(MAX_LANES.ilog2() as i32);
    for (chunk, &indices) in footprint.index.lanes.as_chunks().0.iter().enumerate() {
        let offsets = C::new(indices).mul(C::splat(footprint.scale as i32)).add(origin);
        let lanes = C::new(IOTA).add(C::splat((chunk * CHUNK) as i32)).mul(C::splat(WORD as i32));
        let bytes = offsets.and(within_word);
        places.as_chunks_mut().0[chunk] = offsets.sub(bytes).shift_left(spread).or(lanes).or(bytes).lanes();
    }
    places
}

/// Visits the lanes of a mask in order, with no search if it is full.
#[inline(always)]
fn for_each_lane(mask: u64, mut visit: impl FnMut(usize)) {
    if mask == u64::MAX {
        (0..MAX_LANES).for_each(visit)
    } else {
        lanes_of(mask).for_each(|lane| visit(lane % MAX_LANES))
    }
}

/// The array and its shadow, unless an element may straddle words, as in a packed struct.
#[inline(always)]
fn arrays<T: Element>(group: &Group, call: Call, footprint: &Footprint) -> Option<(Array, Option<Array>)> {
    let start = group.views[footprint.allocation].start.addr() as u32;
    let shadow = group
        .dispatch()
        .tracks_undefined_bits()
        .then(|| Array::new(call.frame(), start + group.dispatch().kernel().plan().frame.shadow));
    (call.site().access.geometry.align as usize >= T::BYTES.min(WORD))
        .then_some((Array::new(call.frame(), start), shadow))
}

impl<T: Element> FastPath for Load<T> {
    #[inline(always)]
    fn limit(view: &View) -> u64 {
        view.private_bytes
    }

    #[inline(always)]
    unsafe fn access<C: Cpu>(group: &mut Group, call: Call, footprint: &Footprint, uniform: UniformAddress) -> u32 {
        let Some((array, shadow)) = arrays::<T>(group, call, footprint) else {
            return lane::access(group, call, uniform);
        };
        let mut undefined = T::default();
        for (component, &home) in call.site().access.transfer.homes.iter().enumerate() {
            let offset = footprint.offset(0) + component * T::BYTES;
            // SAFETY: a footprint lies inside its array and is aligned, and the home is a lane array.
            unsafe {
                let out = &mut *call.frame().at::<[T::Lane; MAX_LANES]>(home);
                if footprint.index.min != footprint.index.max {
                    let places = places::<C>(footprint, component * T::BYTES);
                    for_each_lane(footprint.mask, |lane| out[lane] = array.read::<T>(places[lane]).widen());
                    if let Some(shadow) = shadow {
                        for_each_lane(footprint.mask, |lane| undefined = undefined | shadow.read::<T>(places[lane]));
                    }
                    continue;
                }
                array.read_row::<T>(offset, out);
                if let Some(shadow) = shadow
                    && shadow.nonzero::<C, T>(offset) & footprint.mask != 0
                {
                    undefined = T::truncate(u64::MAX);
                }
            }
        }
        let Some(shadow) = shadow.filter(|_| undefined != T::default()) else {
            if call.site().access.values_tainted {
                call.define_results();
            }
            return abi::CONTINUE;
        };
        group.guarded(call, |group| {
            let read = |lane, component| {
                let start = footprint.offset(lane) + component * T::BYTES;
                // SAFETY: as above.
                unsafe { scalar::read_bytes(T::BYTES, |index| shadow.byte(start + index, lane)) }
            };
            Ok(group.load_undefined(call, read, |lane| footprint.target(lane)))
        })
    }
}

impl<T: Element> FastPath for Store<T> {
    #[inline(always)]
    fn limit(view: &View) -> u64 {
        view.private_bytes
    }

    #[inline(always)]
    unsafe fn access<C: Cpu>(group: &mut Group, call: Call, footprint: &Footprint, uniform: UniformAddress) -> u32 {
        let site = &call.site().access;
        let Some((array, shadow)) = arrays::<T>(group, call, footprint).filter(|_| !site.stores_undefined(call)) else {
            return lane::access(group, call, uniform);
        };
        for (component, &home) in site.transfer.homes.iter().enumerate() {
            let offset = footprint.offset(0) + component * T::BYTES;
            // SAFETY: as for a load.
            unsafe {
                let values = &*call.frame().at::<[T::Lane; MAX_LANES]>(home);
                if footprint.index.min == footprint.index.max {
                    array.write_row::<C, T>(offset, footprint.mask, values);
                    if let Some(shadow) = shadow {
                        shadow.write_row::<C, T>(offset, footprint.mask, &[T::Lane::default(); MAX_LANES]);
                    }
                    continue;
                }
                let places = places::<C>(footprint, component * T::BYTES);
                for_each_lane(footprint.mask, |lane| array.write(places[lane], T::narrow(values[lane])));
                if let Some(shadow) = shadow {
                    for_each_lane(footprint.mask, |lane| shadow.write(places[lane], T::default()));
                }
            }
        }
        abi::CONTINUE
    }
}

/// Gives the active lanes' copies of an array zeros that count as undefined.
pub fn declare(group: &Group, call: Call) {
    let Some(&View { start, private_bytes: bytes, .. }) = group.views.get(pointer::split(call.arg(0).get(0)).0) else {
        return;
    };
    let rows = (bytes as usize).div_ceil(WORD);
    let shadow =
        group.dispatch().tracks_undefined_bits().then_some((group.dispatch().kernel().plan().frame.shadow, u8::MAX));
    for (displacement, byte) in [(0, 0)].into_iter().chain(shadow) {
        let start = start.addr() as u32 + displacement;
        if call.mask() == group.running_wavefront().lanes() {
            // SAFETY: the array has this many rows.
            unsafe { call.frame().at::<Row>(start).write_bytes(byte, rows) }
            continue;
        }
        for row in 0..rows {
            // SAFETY: the array has this many rows.
            unsafe {
                Array::new(call.frame(), start).write_row::<Portable, u32>(
                    row * WORD,
                    call.mask(),
                    &[u32::repeating(byte); MAX_LANES],
                )
            }
        }
    }
}
