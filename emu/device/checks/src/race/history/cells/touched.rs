//! The cells that an access's lanes touch.

use std::ops::Range;
use wavegrind_execution::{CHUNK, Footprint};
use wavegrind_ir::lanes_of;

/// A lane may start before the first cell or end after the last, if it lies across two pages.
#[derive(Clone, Copy)]
pub struct TouchedCells<'a> {
    /// Its offsets count from the first cell.
    footprint: Footprint<'a>,
    pub lanes: u64,
    pub cells_per_lane: usize,
    shift: u32,
    /// How far into each lane's bytes its first cell lies.
    skip: usize,
    /// The first lane of each chunk whose lanes all take part, with one cell each, side by side.
    rows: u64,
}

impl<'a> TouchedCells<'a> {
    /// For a range of each lane's bytes, and cells of `1 << shift` bytes.
    #[inline(always)]
    pub fn new(footprint: &Footprint<'a>, lanes: u64, bytes: Range<usize>, shift: u32) -> Self {
        let mut rows = 0;
        if bytes.len() == 1 << shift && footprint.stride() == 1 << shift {
            for first in (0..u64::BITS as usize).step_by(CHUNK) {
                let is_row = footprint.index.regular >> (first / CHUNK) & 1 != 0 && Self::row_mask(first) & !lanes == 0;
                rows |= u64::from(is_row) << first;
            }
        }
        let footprint = Footprint { origin: footprint.origin + bytes.start as i64, ..*footprint };
        Self { footprint, lanes, cells_per_lane: bytes.len() >> shift, shift, skip: bytes.start, rows }
    }

    pub fn only(&self, lanes: u64) -> Self {
        Self { lanes, rows: 0, ..*self }
    }

    #[inline(always)]
    pub fn row_mask(first_lane: usize) -> u64 {
        u64::from(u16::MAX) << first_lane
    }

    #[inline(always)]
    pub fn rows(&self) -> impl Iterator<Item = usize> + use<> {
        lanes_of(self.rows)
    }

    /// It wraps round if it lies before the first.
    #[inline(always)]
    pub fn first_cell(&self, lane: usize) -> usize {
        (self.footprint.offset(lane) as isize >> self.shift) as usize
    }

    /// Each with its number among the lane's.
    #[inline(always)]
    pub fn cells(&self, lane: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let first = self.first_cell(lane);
        (0..self.cells_per_lane).map(move |part| (part, first.wrapping_add(part)))
    }

    #[inline(always)]
    pub fn touches(&self, lane: usize, cell: usize) -> bool {
        self.lanes >> lane & 1 != 0 && cell.wrapping_sub(self.first_cell(lane)) < self.cells_per_lane
    }

    /// Which of a lane's bytes lie in one of its cells.
    #[inline(always)]
    pub fn bytes_of(&self, part: usize) -> Range<usize> {
        let start = self.skip + (part << self.shift);
        start..start + (1 << self.shift)
    }
}
