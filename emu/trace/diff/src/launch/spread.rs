//! How far other roundings move one element, and whether that accounts for the value that a device gave it.
//!
//! An element that varies smoothly with its errors takes every value between the least and the greatest that runs
//! gave it. One that jumps, as after a comparison, takes only the values that they did give. To tell the two apart,
//! some runs magnify the errors: a smooth element then moves much further, and a jump stays as large as it was.

use super::rounding::Errors;
use crate::elements::Leaf;

/// The number of ULPs within which an element counts as smooth, however it answers to magnified errors.
const NOISE_ULPS: f64 = 16.0;
/// After a jump, a float's own rounding is taken to be this part of the jump and of its size, at most.
const NEAR: f64 = 1.0 / 256.0;

/// From the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// It is the value of the run with no errors.
    Exact,
    Rounded,
    /// No run accounts for it, but one that was not tried might.
    Doubtful,
    Unexplained,
}

/// Some values, as their differences from an origin.
#[derive(Clone, Copy)]
struct Interval {
    low: f64,
    high: f64,
}

impl Interval {
    const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    fn include(&mut self, difference: f64) {
        self.low = self.low.min(difference);
        self.high = self.high.max(difference);
    }

    fn width(self) -> f64 {
        (self.high - self.low).max(0.0)
    }

    /// How far outside the origin lies.
    fn miss(self) -> f64 {
        self.low.max(-self.high).max(0.0)
    }
}

pub struct Spread {
    leaf: Leaf,
    actual: u64,
    /// The device's value if that is a number, and else the emulator's.
    origin: u64,
    is_exact: bool,
    within_bounds: Interval,
    magnified: Interval,
    /// The least distance of any run within bounds.
    nearest: f64,
    /// Whether a run gave the device's very value.
    is_reproduced: bool,
    is_reproduced_magnified: bool,
    /// Whether a run within bounds gave an infinity or a NaN.
    leaves_the_numbers: bool,
    magnified_runs: u32,
}

impl Spread {
    /// `center` is the element's value in the run with no errors.
    pub fn new(leaf: Leaf, center: u64, actual: u64) -> Self {
        let mut spread = Self {
            leaf,
            actual,
            origin: if leaf.value(actual).is_finite() { actual } else { center },
            is_exact: leaf.is_same(center, actual),
            within_bounds: Interval::EMPTY,
            magnified: Interval::EMPTY,
            nearest: f64::INFINITY,
            is_reproduced: false,
            is_reproduced_magnified: false,
            leaves_the_numbers: false,
            magnified_runs: 0,
        };
        spread.add(center, false);
        spread.magnified = spread.within_bounds;
        spread
    }

    pub fn add(&mut self, bits: u64, is_magnified: bool) {
        let is_same = self.leaf.is_same(bits, self.actual);
        let difference = Some(self.leaf.difference(bits, self.origin)).filter(|own| own.is_finite());
        if is_magnified {
            self.magnified_runs += 1;
            self.is_reproduced_magnified |= is_same;
            difference.into_iter().for_each(|own| self.magnified.include(own));
            return;
        }
        self.is_reproduced |= is_same;
        self.leaves_the_numbers |= !self.leaf.value(bits).is_finite();
        if let Some(difference) = difference {
            self.within_bounds.include(difference);
            self.nearest = self.nearest.min(difference.abs());
        }
    }

    pub fn fit(&self) -> Fit {
        let is_number = self.leaf.value(self.actual).is_finite();
        if self.is_exact {
            Fit::Exact
        } else if self.is_reproduced || is_number && (self.is_in_smooth_range() || self.is_near_a_run()) {
            Fit::Rounded
        } else if self.is_reproduced_magnified || if is_number { self.is_doubtful() } else { self.is_unstable() } {
            Fit::Doubtful
        } else {
            Fit::Unexplained
        }
    }

    /// Whether errors move it by about its own size, as they do beside a pole.
    fn is_unstable(&self) -> bool {
        self.within_bounds.width() > self.leaf.value(self.origin).abs() / 2.0
    }

    fn is_in_smooth_range(&self) -> bool {
        let width = self.within_bounds.width();
        let magnified_width = self.magnified.width();
        if self.magnified_runs < 2 || magnified_width == 0.0 {
            return false;
        }
        let ulp = self.leaf.ulp(self.actual);
        // Runs only sample the range, so it gets a margin. That is narrow if the bounds decide the range, as a
        // device seldom reaches them. Else it is the noise of later roundings, of which a device has as much.
        let margin = match magnified_width / width {
            growth if growth >= Errors::MAGNIFICATION * 3.0 / 8.0 => width / 8.0,
            growth if growth >= 2.0 || width <= NOISE_ULPS * ulp => width,
            _ => return false,
        };
        let last_rounding = if self.magnified.miss() == 0.0 { ulp } else { 0.0 };
        let miss = self.within_bounds.miss();
        // With no miss and no width, only the sign of a zero differs.
        miss <= margin.max(last_rounding) && miss + width > 0.0
    }

    fn is_near_a_run(&self) -> bool {
        let width = self.within_bounds.width();
        let size = self.leaf.value(self.actual).abs();
        self.leaf.scalar.is_float() && width > 0.0 && self.nearest <= NEAR * width.min(size)
    }

    fn is_doubtful(&self) -> bool {
        let width = self.within_bounds.width();
        let is_close = width > 0.0 && self.within_bounds.miss() <= 2.0 * width;
        // Magnified errors have found a jump that those within bounds may find rarely.
        let is_near_a_jump =
            self.magnified.width() > 8.0 * Errors::MAGNIFICATION * width && self.magnified.miss() == 0.0;
        let is_near_a_pole = self.leaves_the_numbers && self.nearest.is_finite();
        is_close || is_near_a_jump || is_near_a_pole
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use wavegrind_ir::Scalar;

    /// The first of `runs` is the one with no errors.
    fn fit(runs: &[f32], magnified: &[f32], actual: f32) -> Fit {
        let bits = |value: &f32| u64::from(value.to_bits());
        let leaf = Leaf { offset: 0, scalar: Scalar::Float, is_pointer: false };
        let mut spread = Spread::new(leaf, bits(&runs[0]), bits(&actual));
        runs[1..].iter().for_each(|value| spread.add(bits(value), false));
        magnified.iter().for_each(|value| spread.add(bits(value), true));
        spread.fit()
    }

    #[test]
    fn a_smooth_element_may_lie_between_the_runs_and_one_that_jumps_may_not() {
        let smooth = |actual| fit(&[100.0, 99.0, 101.0], &[36.0, 164.0], actual);
        assert_eq!([100.5, 102.0, 110.0].map(smooth), [Fit::Rounded, Fit::Doubtful, Fit::Unexplained]);
        let jumping = |actual| fit(&[0.0, 100.0, 0.0], &[100.0, 0.0], actual);
        assert_eq!([100.0, 50.0, 900.0].map(jumping), [Fit::Rounded, Fit::Doubtful, Fit::Unexplained]);
    }

    #[test]
    fn a_run_that_gives_no_number_excuses_no_number() {
        let at_a_pole = |actual| fit(&[1.0, f32::NAN, f32::INFINITY], &[f32::NAN, 1.0], actual);
        assert_eq!([f32::NAN, 5.0, f32::NEG_INFINITY].map(at_a_pole), [Fit::Rounded, Fit::Doubtful, Fit::Unexplained]);
        assert_eq!(fit(&[4e6, -8e6, 2e6], &[1e4, -1e4], f32::INFINITY), Fit::Doubtful);
    }

    #[test]
    fn the_sign_of_a_zero_counts() {
        assert_eq!(fit(&[0.0, 0.0], &[0.0, 0.0], -0.0), Fit::Unexplained);
    }
}
