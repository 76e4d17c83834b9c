//! What generated code and the engine agree on.
#![allow(unsafe_code)]

use std::ffi::c_void;
use wavegrind_ir::{MAX_LANES, Type};

/// Runs a wavefront from a resume point: `(context, frame, mask, resume point)`. Returns [`FINISHED`],
/// or what a handler returned to stop it.
pub type Entry = unsafe extern "C" fn(*mut c_void, *mut u8, u64, u32) -> u32;

/// Carries out a site: `(context, site data, frame, mask, base, addend)`. For an access the last two
/// are the uniform parts of its address. Returns [`CONTINUE`], or the site's resume point to stop
/// the wavefront just after the site. It must not unwind.
pub type Handler = unsafe extern "C" fn(*mut c_void, *const c_void, *mut u8, u64, u64, u32) -> u32;

/// Gives a load's site a window on the allocation of a pointer: `(context, site data, pointer, kind, window)`.
pub type Opener = unsafe extern "C" fn(*mut c_void, *const c_void, u64, Places, *mut Window);

/// What a window counts.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
pub enum Places {
    /// Pointers, which lie the site's alignment apart.
    Pointers,
    /// The 32-bit indices, from 0 up, that the site may scale and add to the pointer.
    Indices,
}

/// Where one site may load from with no call, until the wavefront next calls a handler.
#[repr(C)]
pub struct Window {
    /// The first pointer, if those are its places.
    pub first: u64,
    pub count: u64,
    /// The memory behind the first place. Never null.
    pub start: *const u8,
}

impl Window {
    pub const REFUSED: Self = Self { first: 0, count: 0, start: std::ptr::dangling() };
}

pub const CONTINUE: u32 = 0;
pub const FINISHED: u32 = 0;

/// The resume point for a frame that is new to this launch or to this shape of group.
pub const START_WITH_PROLOGUE: u32 = 0;
/// The resume point for a frame that has run the prologue.
pub const START: u32 = 1;

/// Continues just after the call of the site with this number.
pub fn resume_point(site: usize) -> u32 {
    START + 1 + site as u32
}

/// The frame offset of an `i64` that counts down at each back-edge; below zero, the loop's site is called.
pub const FUEL: u32 = 0;
/// Where generated code keeps its context, and its caller's value of the register that holds the frame.
pub(crate) const CONTEXT: u32 = 8;
pub(crate) const SAVED_REGISTER: u32 = 16;
/// Where it passes the mask from block to block, and its result to its exit. As block arguments, they
/// would tie the whole function together and make register allocation quadratic.
pub(crate) const MASK: u32 = 24;
pub(crate) const RESULT: u32 = 32;
/// The frame offset of the undefined bits of an access's `base` and `addend`, set where they may have any.
pub const ADDRESS_SHADOW: u32 = 40;
/// With this many lanes or fewer, the running loop tries to finish them one at a time.
pub(crate) const SOLO_LANES: u32 = 48;
/// A word that nothing reads, for a store that is not wanted.
pub(crate) const DISCARDED: u32 = 56;
/// Where the engine puts the address of the group's views, by allocation, and their number.
pub const VIEWS: u32 = 64;
pub const VIEW_COUNT: u32 = 72;
pub(crate) const HEADER_BYTES: u32 = 128;

/// The offsets of the fields of a view that generated code reads.
pub mod view {
    pub const START: usize = 0;
    pub const READABLE_BYTES: usize = 8;
    pub const ADDRESS: usize = 32;
    pub const ROOT: usize = 40;
    pub const SHADOW: usize = 48;
    pub const WATCHERS: usize = 56;
    pub const POLARITY: usize = 60;
    pub const BYTES: usize = 64;
}

/// How many bytes ahead of an access to prefetch, if its lanes lie in one line and if they are rows of a tile.
pub const AHEAD_IN_LINE: u32 = 2048;
pub const AHEAD_IN_TILE: u32 = 192;

/// Where a site finds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Constant(u64),
    /// Frame offsets: of 8 bytes, of a bit for each lane, and of lane arrays of 4 and 8 bytes.
    Scalar(u32),
    Mask(u32),
    Narrow(u32),
    Wide(u32),
}

impl Place {
    pub(crate) fn in_frame(offset: u32, ty: Type, varying: bool) -> Self {
        match ty {
            Type::Bool => Self::Mask(offset),
            _ if !varying => Self::Scalar(offset),
            _ if ty.is_wide() => Self::Wide(offset),
            _ => Self::Narrow(offset),
        }
    }

    #[inline]
    pub fn offset(self) -> Option<u32> {
        match self {
            Self::Constant(_) => None,
            Self::Scalar(offset) | Self::Mask(offset) | Self::Narrow(offset) | Self::Wide(offset) => Some(offset),
        }
    }

    pub fn displaced(self, by: u32) -> Self {
        match self {
            Self::Constant(_) => self,
            Self::Scalar(offset) => Self::Scalar(offset + by),
            Self::Mask(offset) => Self::Mask(offset + by),
            Self::Narrow(offset) => Self::Narrow(offset + by),
            Self::Wide(offset) => Self::Wide(offset + by),
        }
    }

    /// # Safety
    /// `frame` is a frame of the plan that made this place, and `lane` is below 64.
    #[inline(always)]
    pub unsafe fn get(self, frame: *const u8, lane: usize) -> u64 {
        let at = frame.wrapping_add(self.offset().unwrap_or(0) as usize);
        // SAFETY: the plan reserved an aligned slot of this kind there.
        unsafe {
            match self {
                Self::Constant(bits) => bits,
                Self::Scalar(_) => *at.cast::<u64>(),
                Self::Mask(_) => *at.cast::<u64>() >> lane & 1,
                Self::Narrow(_) => (*at.cast::<u32>().add(lane)).into(),
                Self::Wide(_) => *at.cast::<u64>().add(lane),
            }
        }
    }

    /// # Safety
    /// As for `get`.
    #[inline(always)]
    pub unsafe fn set(self, frame: *mut u8, lane: usize, bits: u64) {
        let at = frame.wrapping_add(self.offset().unwrap_or(0) as usize);
        // SAFETY: as in `get`.
        unsafe {
            match self {
                Self::Constant(_) => {}
                Self::Scalar(_) => *at.cast::<u64>() = bits,
                Self::Mask(_) => *at.cast::<u64>() = *at.cast::<u64>() & !(1 << lane) | (bits & 1) << lane,
                Self::Narrow(_) => *at.cast::<u32>().add(lane) = bits as u32,
                Self::Wide(_) => *at.cast::<u64>().add(lane) = bits,
            }
        }
    }

    /// Sets every lane, active or not.
    ///
    /// # Safety
    /// As for `get`.
    #[inline(always)]
    pub unsafe fn set_all(self, frame: *mut u8, bits: u64) {
        let at = frame.wrapping_add(self.offset().unwrap_or(0) as usize);
        // SAFETY: as in `get`.
        unsafe {
            match self {
                Self::Narrow(_) => *at.cast() = [bits as u32; MAX_LANES],
                Self::Wide(_) => *at.cast() = [bits; MAX_LANES],
                Self::Mask(_) => *at.cast() = bits.wrapping_neg(),
                _ => self.set(frame, 0, bits),
            }
        }
    }

    /// Whether every lane, active or not, is zero.
    ///
    /// # Safety
    /// As for `get`.
    #[inline(always)]
    pub unsafe fn is_zero(self, frame: *const u8) -> bool {
        let at = frame.wrapping_add(self.offset().unwrap_or(0) as usize);
        // SAFETY: as in `get`.
        unsafe {
            match self {
                Self::Constant(bits) => bits == 0,
                Self::Scalar(_) | Self::Mask(_) => *at.cast::<u64>() == 0,
                Self::Narrow(_) => (*at.cast::<[u32; MAX_LANES]>()).iter().fold(0, |all, lane| all | lane) == 0,
                Self::Wide(_) => (*at.cast::<[u64; MAX_LANES]>()).iter().fold(0, |all, lane| all | lane) == 0,
            }
        }
    }
}
