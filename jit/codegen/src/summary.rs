//! The range and shape of an index across a wavefront's lanes.
#![allow(unsafe_code)]

use wavegrind_ir::{MAX_LANES, widest};

/// Shapes are found, and memory is moved, for this many lanes at a time.
pub const CHUNK: usize = 16;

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
    /// The OR of every lane's distance from `min`, whose low bits tell their alignment.
    pub spacing: i32,
    /// A bit for each chunk whose lanes lie `step` apart.
    pub regular: u8,
    /// A wide index's lanes lie too far apart for any of this to hold.
    pub scattered: bool,
}

pub(crate) type Summarizer = unsafe extern "C" fn(index: *const u8, summary: *mut Summary, mask: u64);

pub(crate) fn summarizer(wide: bool) -> Summarizer {
    if wide {
        widest!(|index: *const u8, summary: *mut Summary, mask: u64| {
            // SAFETY: generated code passes two distinct slots of its frame, of these types.
            unsafe { (*summary).of_wide(&*index.cast(), mask) }
        })
    } else {
        widest!(|index: *const u8, summary: *mut Summary, mask: u64| {
            // SAFETY: as above.
            unsafe { (*summary).of_narrow(&*index.cast(), mask) }
        })
    }
}

/// The active lanes, with `filler` in the others.
#[inline(always)]
fn masked<T: Copy>(lanes: &[T; MAX_LANES], mask: u64, filler: T) -> [T; MAX_LANES] {
    let mut result = *lanes;
    for (chunk, values) in result.as_chunks_mut::<CHUNK>().0.iter_mut().enumerate() {
        let bits = (mask >> (chunk * CHUNK)) as u32;
        *values = std::array::from_fn(|lane| if bits & 1 << lane != 0 { values[lane] } else { filler });
    }
    result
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
        scattered: false,
    };

    /// The summary of fewer lanes.
    #[inline(always)]
    pub fn within(&self, mask: u64) -> Self {
        let mut fewer = Self::ZERO;
        fewer.of_narrow(&self.lanes, mask);
        Self { base: self.base, scattered: self.scattered, ..fewer }
    }

    #[inline(always)]
    fn of_narrow(&mut self, index: &[i32; MAX_LANES], mask: u64) {
        let first = mask.trailing_zeros() as usize % MAX_LANES;
        (self.base, self.scattered) = (0, false);
        self.describe(masked(index, mask, index[first]), first);
    }

    #[inline(always)]
    fn of_wide(&mut self, index: &[i64; MAX_LANES], mask: u64) {
        let first = mask.trailing_zeros() as usize % MAX_LANES;
        let base = index[first];
        let near = masked(index, mask, base).map(|value| value.wrapping_sub(base));
        self.scattered = near.iter().fold(0, |any, &value| any | value.wrapping_add(1 << 31) >> 32) != 0;
        self.base = base;
        self.describe(near.map(|value| value as i32), first);
    }

    #[inline(always)]
    fn describe(&mut self, lanes: [i32; MAX_LANES], first: usize) {
        self.lanes = lanes;
        self.min = lanes.iter().copied().fold(i32::MAX, i32::min);
        self.max = lanes.iter().copied().fold(i32::MIN, i32::max);
        self.spacing = lanes.iter().fold(0, |all, lane| all | lane.wrapping_sub(self.min));
        let pair = first.min(MAX_LANES - 2);
        let step = self.lanes[pair + 1].wrapping_sub(self.lanes[pair]);
        let mut regular = 0;
        for (chunk, values) in lanes.as_chunks::<CHUNK>().0.iter().enumerate() {
            let expected = |lane: usize| values[0].wrapping_add(step.wrapping_mul(lane as i32));
            let differs = (0..CHUNK).fold(0, |any, lane| any | (values[lane] ^ expected(lane)));
            regular |= u8::from(differs == 0) << chunk;
        }
        // A step that wraps would look regular too.
        let wraps = self.max.checked_sub(self.min).is_none_or(|spread| spread >= 1 << 30);
        (self.step, self.regular) = (step, if wraps { 0 } else { regular });
    }
}
