//! The bytes that an access can touch, whichever work-item makes it.

use super::Axis;
use super::evaluate::Evaluator;
use super::form::{AffineForm, IDS, gcd};
use smallvec::SmallVec;
use std::ops::Range;

/// Blocks of `bytes` bytes, at `range.start` plus every sum of the axes' multiples.
pub struct Lattice {
    pub range: Range<i64>,
    pub bytes: u64,
    axes: SmallVec<[Axis; 4]>,
}

impl Lattice {
    /// `items` has the work-items that make the access, along each axis of the launch. `None` if it may wrap round.
    pub fn new(
        evaluator: &Evaluator,
        (mut form, bytes): (AffineForm, u64),
        items: Option<[Range<u64>; 3]>,
    ) -> Option<Self> {
        let mut extents = evaluator.extents;
        for (axis, items) in items.filter(|_| evaluator.digits.len() == IDS).into_iter().flatten().enumerate() {
            // Then the axis's two ids count as one.
            if form.factors[axis].checked_mul(extents[axis] as i64) == Some(form.factors[3 + axis]) {
                form.constant =
                    form.constant.checked_add(form.factors[axis].checked_mul(items.start.try_into().ok()?)?)?;
                extents[axis] = items.end.saturating_sub(items.start).max(1);
                extents[3 + axis] = 1;
            }
        }
        let (least, most) = form.range(extents)?;
        let counter = (form.step, form.spread.div_ceil(form.step.max(1)).checked_add(1)?);
        let axes = form.factors.into_iter().map(i64::unsigned_abs).zip(extents).chain([counter]);
        let axes = axes.filter(|&(step, count)| step != 0 && count > 1).collect();
        Some(Self { range: least..most.checked_add_unsigned(bytes)?, bytes, axes })
    }

    /// Its blocks lie multiples of this apart. It is 0 if there is only one.
    pub fn period(&self) -> u64 {
        self.steps().fold(0, gcd)
    }

    fn steps(&self) -> impl Iterator<Item = u64> {
        self.axes.iter().map(|&(step, _)| step)
    }

    /// How many bytes it spans in each row, if memory is seen as rows of this length.
    fn width_in_rows(&self, row: u64) -> u64 {
        let across = self.axes.iter().filter(|(step, _)| !step.is_multiple_of(row));
        across.fold(self.bytes, |width, &(step, count)| width.saturating_add(step.saturating_mul(count - 1)))
    }

    /// Whether the two have no byte in common: they lie in different ranges, or in different columns of some rows.
    pub fn misses(&self, other: &Self) -> bool {
        let in_other_columns = |row: u64| {
            let distance = (i128::from(other.range.start) - i128::from(self.range.start)).rem_euclid(row.into()) as u64;
            distance >= self.width_in_rows(row) && row - distance >= other.width_in_rows(row)
        };
        let rows = [gcd(self.period(), other.period())].into_iter().chain(self.steps()).chain(other.steps());
        self.range.end <= other.range.start
            || other.range.end <= self.range.start
            || rows.filter(|&row| row != 0).any(in_other_columns)
    }
}
