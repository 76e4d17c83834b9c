//! The range and shape of an index across a wavefront's lanes.
#![allow(unsafe_code)]

use wavegrind_ir::MAX_LANES;
use wavegrind_simd::{Cpu, IOTA, widest};

/// Shapes are found, and memory is moved, for this many lanes at a time.
pub const CHUNK: usize = wavegrind_simd::LANES;
const CHUNKS: usize = MAX_LANES / CHUNK;

/// The commonest shapes, which every chunk with active lanes has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Each index is one more than the last.
    Rows,
    /// All have one index.
    Repeats,
    Other,
}

/// Lane `n`'s index is `base + lanes[n]`. Shapes are found at run time, so they need no proof: any
/// index that happens to be regular is treated as such.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct Summary {
    /// Inactive lanes repeat the first active one, so that all lie in `min..=max`.
    pub lanes: [i32; MAX_LANES],
    /// 0 for a 32-bit index.
    pub base: i64,
    pub min: i32,
    pub max: i32,
    pub step: i32,
    /// The OR of every lane's distance from the first, whose low bits tell their alignment.
    pub spacing: i32,
    /// A bit for each chunk whose lanes lie `step` apart.
    pub regular: u8,
    /// Whether every chunk with active lanes is regular. The others then repeat the start of one that is.
    pub rows: bool,
    /// A wide index's lanes lie too far apart for any of this to hold.
    pub scattered: bool,
    pub shape: Shape,
}

pub(crate) type Summarizer = unsafe extern "C" fn(index: *const u8, summary: *mut Summary, mask: u64);

pub(crate) fn summarizer(wide: bool) -> Summarizer {
    if wide {
        widest!(<C> |index: *const u8, summary: *mut Summary, mask: u64| {
            // SAFETY: generated code passes two distinct slots of its frame, of these types.
            unsafe { (*summary).of_wide::<C>(&*index.cast(), mask) }
        })
    } else {
        widest!(<C> |index: *const u8, summary: *mut Summary, mask: u64| {
            // SAFETY: as above.
            unsafe { (*summary).of_narrow::<C>(&*index.cast(), mask) }
        })
    }
}

impl Summary {
    /// The index 0 in every lane.
    pub const ZERO: Self = Self {
        lanes: [0; MAX_LANES],
        base: 0,
        min: 0,
        max: 0,
        step: 0,
        spacing: 0,
        regular: u8::MAX,
        rows: true,
        scattered: false,
        shape: Shape::Repeats,
    };

    /// The summary of the lanes of `mask`.
    pub fn new(lanes: &[i32; MAX_LANES], mask: u64) -> Self {
        let mut summary = Self::ZERO;
        // SAFETY: the lanes are an array of narrow indices.
        unsafe { summarizer(false)(lanes.as_ptr().cast(), &raw mut summary, mask) }
        summary
    }

    /// The summary of fewer lanes.
    pub fn within(&self, mask: u64) -> Self {
        Self { base: self.base, scattered: self.scattered, ..Self::new(&self.lanes, mask) }
    }

    #[inline(always)]
    fn of_wide<C: Cpu>(&mut self, index: &[i64; MAX_LANES], mask: u64) {
        let base = index[mask.trailing_zeros() as usize % MAX_LANES];
        let mut low = [0; MAX_LANES];
        let mut high = [0; MAX_LANES];
        for lane in 0..MAX_LANES {
            let distance = index[lane].wrapping_sub(base);
            (low[lane], high[lane]) = (distance as i32, (distance.wrapping_add(1 << 31) >> 32) as i32);
        }
        self.of_narrow::<C>(&low, mask);
        let mut near = 0;
        for (chunk, &high) in high.as_chunks().0.iter().enumerate() {
            near |= u64::from(C::new(high).equal(C::splat(0))) << (chunk * CHUNK);
        }
        (self.base, self.scattered) = (base, mask & !near != 0);
    }

    #[inline(always)]
    fn of_narrow<C: Cpu>(&mut self, index: &[i32; MAX_LANES], mask: u64) {
        let first = mask.trailing_zeros() as usize % MAX_LANES;
        let step = index[(first + 1) % MAX_LANES].wrapping_sub(index[first]);
        let filler = C::splat(index[first]);
        let ramp = C::new(IOTA).mul(C::splat(step));
        let mut min = filler;
        let mut max = filler;
        let mut spacing = C::splat(0);
        let mut regular = 0;
        let mut used = 0;
        for chunk in 0..CHUNKS {
            let given = index.as_chunks().0[chunk];
            let active = (mask >> (chunk * CHUNK)) as u16;
            if active == 0 {
                self.lanes.as_chunks_mut().0[chunk] = filler.lanes();
                continue;
            }
            let lanes = if active == u16::MAX { C::new(given) } else { C::new(given).blend(active, filler) };
            self.lanes.as_chunks_mut().0[chunk] = lanes.lanes();
            (min, max, spacing) = (min.min(lanes), max.max(lanes), spacing.or(lanes.sub(filler)));
            used |= 1 << chunk;
            regular |= u8::from(lanes.equal(ramp.add(C::splat(given[0]))) == u16::MAX) << chunk;
        }
        (self.base, self.scattered) = (0, false);
        (self.min, self.max, self.spacing) = (min.least(), max.greatest(), spacing.or_all());
        // A step that wraps would look regular too.
        let wraps = i64::from(self.max) - i64::from(self.min) >= 1 << 30;
        (self.step, self.regular) =
            if self.min == self.max { (0, u8::MAX) } else { (step, if wraps { 0 } else { regular }) };
        self.rows = used & !self.regular == 0;
        self.shape = match (self.rows, self.step) {
            (true, 0) => Shape::Repeats,
            (true, 1) => Shape::Rows,
            _ => Shape::Other,
        };
    }
}
