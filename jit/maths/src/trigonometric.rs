//! Branch-free trigonometric functions. The series are Taylor's, on reduced arguments.

use crate::real::{Real, inverse_factorials, inverse_odd_numbers, two_parts};
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, SQRT_2};

/// What `FRAC_PI_2` lacks of π/2, and what that in turn lacks.
const FRAC_PI_2_TAILS: (f64, f64) = (6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33);

/// Whether `x` is too large for three parts of π/2 to reduce it accurately, or is not a number.
#[inline(always)]
pub fn is_rare_angle<T: Real>(x: T) -> bool {
    let is_moderate = x.abs() < T::of(if T::IS_DOUBLE { 1e9 } else { 1e5 });
    !is_moderate
}

/// `|x|` as `r + n * π/2`, with `|r|` up to about π/4.
#[inline(always)]
fn reduce<T: Real>(x: T) -> (T, i32) {
    let (multiple, n) = x.abs().round_product(FRAC_2_PI);
    let (first, second) = two_parts::<T>(FRAC_PI_2, FRAC_PI_2_TAILS.0);
    let third = T::of(FRAC_PI_2 - first.wide() - second.wide() + FRAC_PI_2_TAILS.0 + FRAC_PI_2_TAILS.1);
    (multiple.fma(-third, multiple.fma(-second, multiple.fma(-first, x.abs()))), n)
}

#[inline(always)]
pub fn sincos<T: Real>(x: T) -> (T, T) {
    let (r, quadrant) = reduce(x);
    let square = r * r;
    let sin = (-square * r).fma(square.series(&const { inverse_factorials::<8>(3, 2, -1.0) }, 4), r);
    let cos = square.series(&const { inverse_factorials::<9>(0, 2, -1.0) }, 6);
    let (sin, cos) = if quadrant & 1 == 0 { (sin, cos) } else { (cos, -sin) };
    let (sin, cos) = if quadrant & 2 == 0 { (sin, cos) } else { (-sin, -cos) };
    (sin.times_sign_of(x), cos)
}

#[inline(always)]
pub fn sin<T: Real>(x: T) -> T {
    sincos(x).0
}

#[inline(always)]
pub fn cos<T: Real>(x: T) -> T {
    sincos(x).1
}

#[inline(always)]
pub fn tan<T: Real>(x: T) -> T {
    let (sin, cos) = sincos(x);
    sin / cos
}

#[inline(always)]
pub fn atan2<T: Real>((y, x): (T, T)) -> T {
    let is_steep = y.abs() > x.abs();
    let (short, long) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    // Past π/8 the angle is measured from the diagonal.
    let is_diagonal = short > long * T::of(SQRT_2 - 1.0);
    let (rise, run) = if is_diagonal { (short - long, short + long) } else { (short, long) };
    let t = rise / run;
    let square = t * t;
    let angle = (-square * t).fma(square.series(&const { inverse_odd_numbers::<20>(-1.0) }, 9), t);
    let eighths = T::of(if is_diagonal { 1.0 } else { 0.0 });
    let (eighths, angle) = if is_steep { (T::of(2.0) - eighths, -angle) } else { (eighths, angle) };
    let is_left = T::of(1.0).times_sign_of(x) < T::of(0.0);
    let (eighths, angle) = if is_left { (T::of(4.0) - eighths, -angle) } else { (eighths, angle) };
    let (head, tail) = two_parts::<T>(FRAC_PI_4, FRAC_PI_2_TAILS.0 / 2.0);
    eighths.fma(head, eighths.fma(tail, angle)).times_sign_of(y)
}

#[inline(always)]
pub fn is_rare_for_atan2<T: Real>((y, x): (T, T)) -> bool {
    !(y.abs() + x.abs()).is_positive_normal()
}

#[inline(always)]
pub fn atan<T: Real>(x: T) -> T {
    atan2((x, T::of(1.0)))
}

/// `√(1 - x²)`, which is a NaN beyond ±1.
#[inline(always)]
fn other_leg(x: f32) -> f32 {
    x.mul_add(-x, 1.0).sqrt()
}

#[inline(always)]
pub fn asin(x: f32) -> f32 {
    atan2((x, other_leg(x)))
}

#[inline(always)]
pub fn acos(x: f32) -> f32 {
    atan2((other_leg(x), x))
}

#[inline(always)]
pub fn is_rare_for_arcs(x: f32) -> bool {
    !(-1.0..=1.0).contains(&x)
}

#[inline(always)]
pub fn hypot((x, y): (f32, f32)) -> f32 {
    let [wide_x, wide_y] = [f64::from(x), f64::from(y)];
    let length = wide_x.mul_add(wide_x, wide_y * wide_y).sqrt() as f32;
    if x.is_nan() | y.is_nan() {
        if x.is_infinite() | y.is_infinite() { f32::INFINITY } else { f32::NAN }
    } else {
        length
    }
}
