//! The cells that some lanes of an event touch.

use wavegrind_execution::{CHUNK, Footprint, Summary};
use wavegrind_ir::MAX_LANES;

pub const CHUNKS: usize = MAX_LANES / CHUNK;

#[derive(Clone, Copy)]
pub struct LaneCells<'a> {
    index: &'a Summary,
    origin: i64,
    scale: i64,
    shift: u32,
    pub lanes: u64,
    pub cells_per_lane: u32,
}

/// The cells of lanes that are evenly spaced in each chunk, in wrapping arithmetic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Rows {
    pub starts: [u32; CHUNKS],
    pub step: u32,
}

impl Rows {
    #[inline(always)]
    pub fn cell(&self, lane: usize) -> u32 {
        self.starts[lane / CHUNK % CHUNKS].wrapping_add(self.step.wrapping_mul((lane % CHUNK) as u32))
    }
}

impl<'a> LaneCells<'a> {
    /// `None` unless each lane has whole cells of `1 << shift` bytes.
    #[inline(always)]
    pub fn new(footprint: &Footprint<'a>, lanes: u64, bytes: usize, shift: u32) -> Option<Self> {
        let Footprint { index, origin, scale, .. } = *footprint;
        let is_whole = (footprint.alignment_bits(lanes) | bytes).trailing_zeros() >= shift;
        is_whole.then_some(Self { index, origin, scale, shift, lanes, cells_per_lane: (bytes >> shift) as u32 })
    }

    /// The first of a lane's.
    #[inline(always)]
    pub fn cell(&self, lane: usize) -> u32 {
        ((self.origin + self.scale * i64::from(self.index.lanes[lane % MAX_LANES])) >> self.shift) as u32
    }

    /// It is only right for the lanes that this was made for.
    #[inline(always)]
    pub fn all_cells(&self) -> [u32; MAX_LANES] {
        let mut cells = [0; MAX_LANES];
        for (lane, cell) in cells.iter_mut().enumerate() {
            *cell = self.cell(lane);
        }
        cells
    }

    #[inline(always)]
    pub fn first_cell(&self) -> u32 {
        self.cell(self.lanes.trailing_zeros() as usize)
    }

    #[inline(always)]
    pub fn only(&self, lanes: u64) -> Self {
        Self { lanes: self.lanes & lanes, ..*self }
    }

    #[inline(always)]
    pub fn rows(&self) -> Option<Rows> {
        self.index.rows.then(|| Rows {
            starts: std::array::from_fn(|chunk| self.cell(chunk * CHUNK)),
            step: ((self.scale * i64::from(self.index.step)) >> self.shift) as u32,
        })
    }
}
