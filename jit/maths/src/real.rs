//! What the vectorised functions need of `f32` and `f64`.

use std::ops::{Add, Div, Mul, Neg, Sub};

pub trait Real:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const IS_DOUBLE: bool;

    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
    fn fma(self, factor: Self, addend: Self) -> Self;
    fn abs(self) -> Self;
    /// Negates this if `sign` has its sign bit set.
    fn times_sign_of(self, sign: Self) -> Self;
    fn is_positive_normal(self) -> bool;
    /// The nearest integer to a small `self * factor`, in both forms.
    fn round_product(self, factor: f64) -> (Self, i32);
    /// For an exponent of a normal number.
    fn power_of_two(exponent: i32) -> Self;
    /// A positive normal number as `m * 2^e`, with `m` between √½ and √2.
    fn split(self) -> (Self, Self);

    /// Keeps a NaN.
    #[inline(always)]
    fn limit(self, bound: f64) -> Self {
        let at_most = if self > Self::of(bound) { Self::of(bound) } else { self };
        if at_most < Self::of(-bound) { Self::of(-bound) } else { at_most }
    }

    /// Sums a power series, with fewer of its terms for `f32`.
    #[inline(always)]
    fn series<const N: usize>(self, coefficients: &[f64; N], float_terms: usize) -> Self {
        let last = if Self::IS_DOUBLE { N } else { float_terms } - 1;
        let mut sum = Self::of(coefficients[last]);
        for index in 1..last + 1 {
            sum = sum.fma(self, Self::of(coefficients[last - index]));
        }
        sum
    }
}

macro_rules! real {
    ($float:ident, $unsigned:ty, $signed:ty) => {
        impl Real for $float {
            const IS_DOUBLE: bool = size_of::<Self>() == 8;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn fma(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }

            #[inline(always)]
            fn abs(self) -> Self {
                $float::abs(self)
            }

            #[inline(always)]
            fn times_sign_of(self, sign: Self) -> Self {
                Self::from_bits(self.to_bits() ^ (sign.to_bits() & Self::to_bits(-0.0)))
            }

            #[inline(always)]
            fn is_positive_normal(self) -> bool {
                (Self::MIN_POSITIVE..=Self::MAX).contains(&self)
            }

            #[inline(always)]
            fn round_product(self, factor: f64) -> (Self, i32) {
                // Sums near this number have no fraction bits, and their low bits hold the integer.
                const SHIFTER: $float = 1.5 / $float::EPSILON;
                let shifted = self.mul_add(factor as Self, SHIFTER);
                (shifted - SHIFTER, shifted.to_bits().wrapping_sub(SHIFTER.to_bits()) as i32)
            }

            #[inline(always)]
            fn power_of_two(exponent: i32) -> Self {
                Self::from_bits((exponent.wrapping_add(Self::MAX_EXP - 1) as $unsigned) << (Self::MANTISSA_DIGITS - 1))
            }

            #[inline(always)]
            fn split(self) -> (Self, Self) {
                const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
                let lowest = std::$float::consts::FRAC_1_SQRT_2.to_bits();
                let exponent = self.to_bits().wrapping_sub(lowest) as $signed >> FRACTION_BITS;
                let significand = self.to_bits().wrapping_sub((exponent << FRACTION_BITS) as $unsigned);
                (Self::from_bits(significand), exponent as i32 as Self)
            }
        }
    };
}

real!(f32, u32, i32);
real!(f64, u64, i64);

/// The coefficients `ratio^k / (first + step * k)!`.
pub const fn inverse_factorials<const N: usize>(first: usize, step: usize, ratio: f64) -> [f64; N] {
    let mut coefficients = [0.0; N];
    let mut index = 0;
    let mut n = 0;
    let mut factorial = 1.0;
    let mut power = 1.0;
    while index < N {
        while n < first + step * index {
            n += 1;
            factorial *= n as f64;
        }
        coefficients[index] = power / factorial;
        power *= ratio;
        index += 1;
    }
    coefficients
}

/// The coefficients `ratio^k / (3 + 2k)`.
pub const fn inverse_odd_numbers<const N: usize>(ratio: f64) -> [f64; N] {
    let mut coefficients = [0.0; N];
    let mut index = 0;
    let mut power = 1.0;
    while index < N {
        coefficients[index] = power / (3 + 2 * index) as f64;
        power *= ratio;
        index += 1;
    }
    coefficients
}

/// A constant that is given as `head + tail`, as a sum of two `T`s.
#[inline(always)]
pub fn two_parts<T: Real>(head: f64, tail: f64) -> (T, T) {
    (T::of(head), T::of(head - T::of(head).wide() + tail))
}
