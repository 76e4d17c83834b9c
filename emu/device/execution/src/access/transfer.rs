//! Moves elements between memory and lane arrays. Each chunk of lanes takes the quickest way that its shape allows.
//!
//! Every unsafe function here and in the modules below needs the same of its caller: each lane of the footprint's index, active or not,
//! lies with all its components inside the memory at `start`; and each home is a lane array of the frame.
#![allow(unsafe_code)]

mod gather;
mod scatter;
mod shadow;

use crate::Footprint;
use crate::frame::Frame;
use crate::view::View;
use smallvec::SmallVec;
use std::ops::{BitOr, BitXor};
use wavegrind_codegen::{CHUNK, Summary};
use wavegrind_ir::{MAX_LANES, lanes_of};
use wavegrind_simd::{Chunk, prefetch, widest};

pub const WORD: usize = 4;

/// What memory holds, and the lane that holds it in a frame.
pub trait Element: Copy + Default + PartialEq + BitXor<Output = Self> + BitOr<Output = Self> + Into<u64> {
    type Lane: Copy + Default;
    const BYTES: usize = size_of::<Self>();
    /// The low bits of a word that it fills.
    const FIELD: i32 = (u64::MAX >> (64 - 8 * Self::BYTES)) as i32;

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

/// With this many active lanes, it is quicker to load for all of a chunk than to find them.
const DENSE: u32 = 9;

/// Carries out one site's loads or stores: `(start, footprint, frame, homes, how many homes, bytes to prefetch ahead)`.
type Mover = unsafe extern "C" fn(*mut u8, &Footprint, Frame, *const u32, usize, usize);

/// Compiles a function for an element type and, unless that is 0, a number of components.
macro_rules! mover {
    ($module:ident, $element:ty, $count:literal) => {
        widest!(<C> |start: *mut u8, footprint: &Footprint, frame: Frame, homes: *const u32, count: usize, ahead: usize| {
            // SAFETY: see the module; a mover is given its own site's homes.
            unsafe {
                let fixed = homes.cast::<[u32; $count]>().read();
                let homes = if $count == 0 { std::slice::from_raw_parts(homes, count) } else { &fixed[..] };
                $module::run::<C, $element>(LaneAddresses::new(start, footprint), frame, homes, ahead)
            }
        })
    };
}

macro_rules! movers {
    ($module:ident, $bytes:expr, $count:expr) => {
        match ($bytes, $count) {
            (1, 1) => mover!($module, u8, 1),
            (1, 4) => mover!($module, u8, 4),
            (1, 16) => mover!($module, u8, 16),
            (1, _) => mover!($module, u8, 0),
            (2, 1) => mover!($module, u16, 1),
            (2, _) => mover!($module, u16, 0),
            (4, 1) => mover!($module, u32, 1),
            (4, 2) => mover!($module, u32, 2),
            (4, 3) => mover!($module, u32, 3),
            (4, 4) => mover!($module, u32, 4),
            (4, _) => mover!($module, u32, 0),
            (_, 1) => mover!($module, u64, 1),
            (_, 2) => mover!($module, u64, 2),
            _ => mover!($module, u64, 0),
        }
    };
}

/// The functions that move one site's values, and its undefined bits.
#[derive(Clone)]
pub struct Transfer {
    mover: Mover,
    definedness: (shadow::ShadowFunction, u32),
    /// The frame offsets of the components that are loaded or stored.
    pub homes: SmallVec<[u32; 4]>,
}

impl Default for Transfer {
    fn default() -> Self {
        Self::new(false, 1, SmallVec::new())
    }
}

impl Transfer {
    pub fn new(stores: bool, element_bytes: u32, homes: SmallVec<[u32; 4]>) -> Self {
        let count = homes.len();
        let mover = if stores { movers!(scatter, element_bytes, count) } else { movers!(gather, element_bytes, count) };
        Self { mover, definedness: shadow::definedness(stores, element_bytes * count as u32), homes }
    }

    #[inline(always)]
    pub unsafe fn move_values(&self, memory: &View, footprint: &Footprint, frame: Frame) {
        let ahead = memory.look_ahead(footprint.index);
        // SAFETY: see the module.
        unsafe { (self.mover)(memory.start, footprint, frame, self.homes.as_ptr(), self.homes.len(), ahead) }
    }

    /// Marks the bytes of a store as defined. Returns whether all the footprint's bytes are.
    #[inline(always)]
    pub unsafe fn settle_definedness(&self, memory: &View, footprint: &Footprint) -> bool {
        let (function, count) = self.definedness;
        // SAFETY: see the module; a shadow is as large as its allocation.
        memory.shadow.is_null() || unsafe { function(memory.shadow, footprint, count as usize, memory.polarity) }
    }
}

/// Where a footprint's lanes are. Being a copy, it stays in registers while memory is written.
#[derive(Clone, Copy)]
struct LaneAddresses<'a> {
    index: &'a Summary,
    mask: u64,
    regular: u8,
    /// Where index 0 would be.
    origin: *mut u8,
    scale: isize,
    stride: isize,
}

/// One chunk of them.
struct ChunkAddresses<'a> {
    lanes: LaneAddresses<'a>,
    number: usize,
    active: u16,
    is_regular: bool,
}

const CHUNKS: usize = MAX_LANES / CHUNK;

impl<'a> LaneAddresses<'a> {
    #[inline(always)]
    fn new(start: *mut u8, footprint: &Footprint<'a>) -> Self {
        let Footprint { index, mask, origin, scale, .. } = *footprint;
        let origin = start.wrapping_offset(origin as isize);
        let stride = footprint.stride() as isize;
        Self { index, mask, regular: index.regular, origin, scale: scale as isize, stride }
    }

    #[inline(always)]
    fn part(self, number: usize) -> ChunkAddresses<'a> {
        let active = (self.mask >> (number * CHUNK)) as u16;
        ChunkAddresses { lanes: self, number, active, is_regular: self.regular >> number & 1 != 0 }
    }

    /// A chunk that is known to be a whole row, so that the compiler drops the other cases.
    #[inline(always)]
    fn row(self, number: usize, bytes: usize) -> ChunkAddresses<'a> {
        ChunkAddresses { lanes: Self { stride: bytes as isize, ..self }, number, active: u16::MAX, is_regular: true }
    }

    /// Whether each chunk that matters has its lanes side by side.
    #[inline(always)]
    fn are_rows(self, bytes: usize) -> bool {
        self.index.rows && self.stride == bytes as isize
    }
}

impl ChunkAddresses<'_> {
    #[inline(always)]
    fn indices(&self) -> &Chunk {
        &self.lanes.index.lanes.as_chunks().0[self.number % CHUNKS]
    }

    #[inline(always)]
    fn at<T>(&self, lane: usize) -> *mut T {
        self.lanes.origin.wrapping_offset(self.indices()[lane % CHUNK] as isize * self.lanes.scale).cast()
    }

    /// Its lanes of the array at `home`.
    #[inline(always)]
    fn of<Lane>(&self, frame: Frame, home: u32) -> *mut [Lane; CHUNK] {
        frame.at::<[Lane; CHUNK]>(home).wrapping_add(self.number)
    }

    #[inline(always)]
    fn is_contiguous(&self, bytes: usize) -> bool {
        self.is_regular && self.lanes.stride == bytes as isize
    }

    /// Prefetches what a following wavefront is likely to touch, if each lane has this many bytes.
    #[inline(always)]
    fn look_ahead(&self, ahead: usize, bytes: usize) {
        const LINE: usize = 64;
        let lines = (bytes * CHUNK / LINE).clamp(1, 4);
        for line in 0..lines {
            prefetch(self.at::<u8>(0).wrapping_add(ahead * lines.min(2) + line * LINE));
        }
    }

    /// Visits the active lanes in order, with their addresses; and with `harmless`, perhaps the others too.
    #[inline(always)]
    fn for_each_lane<T>(&self, harmless: bool, mut visit: impl FnMut(usize, *mut T)) {
        if self.active != u16::MAX && !(harmless && self.active.count_ones() >= DENSE) {
            for lane in lanes_of(self.active.into()) {
                visit(lane % CHUNK, self.at(lane));
            }
        } else if self.is_regular {
            let mut next = self.at::<T>(0);
            for lane in 0..CHUNK {
                visit(lane, next);
                next = next.wrapping_byte_offset(self.lanes.stride);
            }
        } else {
            for lane in 0..CHUNK {
                visit(lane, self.at(lane));
            }
        }
    }
}
