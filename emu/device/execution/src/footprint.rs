//! Where the lanes of an access lie.

use crate::PointerTarget;
use wavegrind_codegen::Summary;
use wavegrind_ir::MAX_LANES;

/// Some lanes' offsets in one allocation. It is only numbers, and gives no right to touch anything.
#[derive(Clone, Copy)]
pub struct Footprint<'a> {
    pub allocation: usize,
    pub mask: u64,
    /// Lane `n` is at byte `origin + scale * index.lanes[n]`.
    pub origin: i64,
    pub scale: i64,
    pub index: &'a Summary,
}

impl Footprint<'_> {
    pub fn of_lane(allocation: usize, offset: i64, lane: usize) -> Self {
        Self { allocation, mask: 1 << lane, origin: offset, scale: 0, index: &Summary::ZERO }
    }

    #[inline(always)]
    pub fn offset(&self, lane: usize) -> usize {
        self.offset_at(self.index.lanes[lane % MAX_LANES]) as usize
    }

    /// The offset that a value of the index stands for.
    #[inline(always)]
    pub fn offset_at(&self, index: i32) -> i64 {
        self.origin + self.scale * i64::from(index)
    }

    /// A number that is a multiple of a power of two only if the offsets of all of `lanes` are.
    #[inline(always)]
    pub fn alignment_bits(&self, lanes: u64) -> usize {
        self.offset(lanes.trailing_zeros() as usize) | (i64::from(self.index.spacing) * self.scale) as usize
    }

    pub fn target(&self, lane: usize) -> PointerTarget {
        PointerTarget { allocation: self.allocation, offset: self.offset(lane) as i64 }
    }

    /// The distance between neighbouring lanes of a regular chunk.
    #[inline(always)]
    pub fn stride(&self) -> i64 {
        self.scale * i64::from(self.index.step)
    }
}

/// The lanes of `mask` that pass a test.
#[inline]
pub fn lanes_where(mask: u64, test: impl Fn(usize) -> bool) -> u64 {
    wavegrind_ir::lanes_of(mask).fold(0, |passed, lane| passed | u64::from(test(lane)) << lane)
}
