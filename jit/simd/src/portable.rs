//! Plain arrays, for any CPU.

use crate::{Chunk, Cpu, LANES};

#[derive(Clone, Copy)]
pub struct Portable(Chunk);

macro_rules! lanewise {
    ($($name:ident: $op:expr),*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            Self(std::array::from_fn(|lane| $op(self.0[lane], other.0[lane])))
        }
    )*};
}

impl Cpu for Portable {
    lanewise!(add: i32::wrapping_add, sub: i32::wrapping_sub, mul: i32::wrapping_mul, min: i32::min, max: i32::max);
    lanewise!(and: std::ops::BitAnd::bitand, or: std::ops::BitOr::bitor, xor: std::ops::BitXor::bitxor);
    lanewise!(shift_left: |lane: i32, count| lane.wrapping_shl(count as u32));
    lanewise!(shift_right: |lane, count| (lane as u32).wrapping_shr(count as u32) as i32);

    #[inline(always)]
    fn new(lanes: Chunk) -> Self {
        Self(lanes)
    }

    #[inline(always)]
    fn lanes(self) -> Chunk {
        self.0
    }

    #[inline(always)]
    fn splat(value: i32) -> Self {
        Self([value; LANES])
    }

    #[inline]
    fn equal(self, other: Self) -> u16 {
        (0..LANES).fold(0, |bits, lane| bits | u16::from(self.0[lane] == other.0[lane]) << lane)
    }

    #[inline]
    fn less(self, other: Self) -> u16 {
        (0..LANES).fold(0, |bits, lane| bits | u16::from(self.0[lane] < other.0[lane]) << lane)
    }

    #[inline]
    fn blend(self, mask: u16, other: Self) -> Self {
        Self(std::array::from_fn(|lane| if mask & 1 << lane != 0 { self.0[lane] } else { other.0[lane] }))
    }

    #[inline]
    fn least(self) -> i32 {
        self.0.into_iter().fold(i32::MAX, i32::min)
    }

    #[inline]
    fn greatest(self) -> i32 {
        self.0.into_iter().fold(i32::MIN, i32::max)
    }

    #[inline]
    fn or_all(self) -> i32 {
        self.0.into_iter().fold(0, |all, lane| all | lane)
    }

    unsafe fn store_masked(self, to: *mut Chunk, mask: u16) {
        for lane in (0..LANES).filter(|lane| mask & 1 << lane != 0) {
            // SAFETY: as the caller promises.
            unsafe { to.cast::<i32>().add(lane).write_unaligned(self.0[lane]) }
        }
    }
}
