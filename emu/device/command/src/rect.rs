//! A box of bytes in linear memory.

use std::ops::Range;

/// A box whose rows do not overlap, and whose offsets all fit an `isize`. Its x axis counts bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    origin: [usize; 3],
    extent: [usize; 3],
    row_pitch: usize,
    slice_pitch: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RectError {
    #[error("the region {0:?} is empty; an unused axis has size 1")]
    Empty([usize; 3]),
    #[error("the row pitch, {pitch}, is less than the {width} bytes of a row")]
    RowPitch { pitch: usize, width: usize },
    #[error("the slice pitch, {pitch}, is less than {rows} rows at a row pitch of {row_pitch}")]
    SlicePitch { pitch: usize, rows: usize, row_pitch: usize },
    #[error("the region ends beyond the address space")]
    TooLarge,
}

impl Rect {
    /// A pitch of 0 means tightly packed.
    pub fn new(origin: [usize; 3], extent: [usize; 3], pitches: [usize; 2]) -> Result<Self, RectError> {
        if extent.contains(&0) {
            return Err(RectError::Empty(extent));
        }
        let row_pitch = if pitches[0] == 0 { extent[0] } else { pitches[0] };
        if row_pitch < extent[0] {
            return Err(RectError::RowPitch { pitch: row_pitch, width: extent[0] });
        }
        let tight = row_pitch.checked_mul(extent[1]).ok_or(RectError::TooLarge)?;
        let slice_pitch = if pitches[1] == 0 { tight } else { pitches[1] };
        if slice_pitch < tight {
            return Err(RectError::SlicePitch { pitch: slice_pitch, rows: extent[1], row_pitch });
        }
        let last = [1, row_pitch, slice_pitch].into_iter().enumerate().try_fold(0usize, |sum, (axis, pitch)| {
            origin[axis].checked_add(extent[axis] - 1)?.checked_mul(pitch)?.checked_add(sum)
        });
        match last {
            Some(last) if last < isize::MAX as usize => Ok(Self { origin, extent, row_pitch, slice_pitch }),
            _ => Err(RectError::TooLarge),
        }
    }

    /// One row.
    pub fn linear(offset: usize, size: usize) -> Result<Self, RectError> {
        Self::new([offset, 0, 0], [size, 1, 1], [0, 0])
    }

    pub fn origin(&self) -> [usize; 3] {
        self.origin
    }

    pub fn extent(&self) -> [usize; 3] {
        self.extent
    }

    pub fn row_pitch(&self) -> usize {
        self.row_pitch
    }

    pub fn slice_pitch(&self) -> usize {
        self.slice_pitch
    }

    /// How many bytes lie inside it.
    pub fn volume(&self) -> usize {
        self.extent.iter().product()
    }

    /// From its first byte to just past its last, with the gaps between rows.
    pub fn span(&self) -> Range<usize> {
        self.row(0, 0).start..self.row(self.extent[1] - 1, self.extent[2] - 1).end
    }

    pub fn is_contiguous(&self) -> bool {
        self.span().len() == self.volume()
    }

    /// Its rows, in rising order.
    pub fn rows(self) -> impl Iterator<Item = Range<usize>> {
        (0..self.extent[2]).flat_map(move |z| (0..self.extent[1]).map(move |y| self.row(y, z)))
    }

    /// Those of its rows that may reach into a range.
    pub fn rows_near(self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let [_, height, depth] = self.extent;
        let distance = range.start.saturating_sub(self.span().start);
        let first = distance / self.slice_pitch * height + (distance % self.slice_pitch / self.row_pitch).min(height);
        let rows = (first..height * depth).map(move |number| self.row(number % height, number / height));
        rows.take_while(move |row| row.start < range.end)
    }

    /// Its bytes, in as few pieces as may be.
    pub fn runs(self) -> impl Iterator<Item = Range<usize>> {
        let whole = self.is_contiguous().then(|| self.span());
        let rows = whole.is_none().then(|| self.rows());
        whole.into_iter().chain(rows.into_iter().flatten())
    }

    /// Whether a byte lies in one of its rows.
    pub fn contains(&self, byte: usize) -> bool {
        let in_slice = byte.wrapping_sub(self.span().start) % self.slice_pitch;
        self.span().contains(&byte)
            && in_slice / self.row_pitch < self.extent[1]
            && in_slice % self.row_pitch < self.extent[0]
    }

    fn row(&self, y: usize, z: usize) -> Range<usize> {
        let start = (self.origin[2] + z) * self.slice_pitch + (self.origin[1] + y) * self.row_pitch + self.origin[0];
        start..start + self.extent[0]
    }

    /// The same box, seen from `bytes` earlier: from a sub-buffer's parent.
    pub fn shifted(&self, bytes: usize) -> Result<Self, RectError> {
        let x = self.origin[0].checked_add(bytes).ok_or(RectError::TooLarge)?;
        Self::new([x, self.origin[1], self.origin[2]], self.extent, [self.row_pitch, self.slice_pitch])
    }

    /// A box of the same extent and first byte, with no gaps.
    pub fn packed(&self) -> Self {
        let [width, height, _] = self.extent;
        let origin = [self.span().start, 0, 0];
        Self { origin, extent: self.extent, row_pitch: width, slice_pitch: width * height }
    }

    /// The first byte that lies in both.
    pub fn first_overlap(&self, other: &Self) -> Option<usize> {
        let mut ours = self.rows();
        let mut theirs = other.rows();
        let mut a = ours.next()?;
        let mut b = theirs.next()?;
        loop {
            if a.end <= b.start {
                a = ours.next()?;
            } else if b.end <= a.start {
                b = theirs.next()?;
            } else {
                return Some(a.start.max(b.start));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::collections::BTreeSet;

    /// A rectangle, with its bytes worked out one by one.
    fn rect_and_bytes() -> impl Strategy<Value = (Rect, BTreeSet<usize>)> {
        ([0..6usize, 0..3, 0..2], [1..5usize, 1..4, 1..3], 0..4usize, 0..9usize).prop_map(|(origin, extent, x, y)| {
            let row = extent[0] + x;
            let slice = row * extent[1] + y;
            let bytes = (0..extent.iter().product()).map(|n: usize| {
                let at = [n % extent[0], n / extent[0] % extent[1], n / extent[0] / extent[1]];
                origin[0] + at[0] + (origin[1] + at[1]) * row + (origin[2] + at[2]) * slice
            });
            (Rect::new(origin, extent, [row, slice]).unwrap(), bytes.collect())
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_a_set_of_bytes((rect, bytes) in rect_and_bytes(), (other, other_bytes) in rect_and_bytes()) {
            prop_assert!(rect.rows().flatten().eq(bytes.iter().copied()));
            prop_assert!(rect.runs().flatten().eq(bytes.iter().copied()));
            prop_assert!((0..rect.span().end + 9).filter(|&byte| rect.contains(byte)).eq(bytes.iter().copied()));
            prop_assert_eq!(rect.span(), *bytes.first().unwrap()..bytes.last().unwrap() + 1);
            prop_assert_eq!(rect.first_overlap(&other), bytes.intersection(&other_bytes).next().copied());
        }
    }

    #[test]
    fn refuses_impossible_boxes() {
        assert_eq!(Rect::new([0; 3], [4, 0, 1], [0, 0]), Err(RectError::Empty([4, 0, 1])));
        assert_eq!(Rect::new([0; 3], [4, 2, 1], [3, 0]), Err(RectError::RowPitch { pitch: 3, width: 4 }));
        assert!(matches!(Rect::new([0; 3], [4, 2, 1], [4, 7]), Err(RectError::SlicePitch { .. })));
        assert_eq!(Rect::linear(usize::MAX, 2), Err(RectError::TooLarge));
        assert_eq!(Rect::new([0, usize::MAX / 2, 0], [4, 1, 1], [0, 0]), Err(RectError::TooLarge));
    }
}
