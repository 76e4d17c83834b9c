//! Branch-free exponentials, logarithms and powers. The series are Taylor's, on reduced arguments.

use crate::real::{Real, inverse_factorials, inverse_odd_numbers, two_parts};
use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LOG2_10, LOG2_E, LOG10_2};

/// What `LN_2` lacks of ln 2.
const LN_2_TAIL: f64 = 2.319_046_813_846_299_6e-17;

/// `e^r - 1`, for `|r|` up to about ½ ln 2.
#[inline(always)]
fn small_expm1<T: Real>(r: T) -> T {
    (r * r).fma(r.series(&const { inverse_factorials::<12>(2, 1, 1.0) }, 6), r)
}

/// `e^x` as `(1 + p) * 2^n`.
#[inline(always)]
fn exp_parts<T: Real>(x: T) -> (T, i32) {
    let (multiple, n) = x.round_product(LOG2_E);
    let (head, tail) = two_parts::<T>(-LN_2, -LN_2_TAIL);
    (small_expm1(multiple.fma(tail, multiple.fma(head, x))), n)
}

/// `(1 + p) * 2^n`, in two steps so that the result may overflow or be denormal.
#[inline(always)]
fn scale<T: Real>(p: T, n: i32) -> T {
    let first = T::power_of_two(n >> 1);
    p.fma(first, first) * T::power_of_two(n - (n >> 1))
}

#[inline(always)]
pub fn exp<T: Real>(x: T) -> T {
    let (p, n) = exp_parts(x.limit(if T::IS_DOUBLE { 800.0 } else { 120.0 }));
    scale(p, n)
}

#[inline(always)]
pub fn exp2<T: Real>(x: T) -> T {
    let x = x.limit(if T::IS_DOUBLE { 1200.0 } else { 180.0 });
    let (whole, n) = x.round_product(1.0);
    scale(small_expm1((x - whole) * T::of(LN_2)), n)
}

#[inline(always)]
pub fn tanh<T: Real>(x: T) -> T {
    let (p, n) = exp_parts((x.abs() * T::of(2.0)).limit(40.0));
    let power = T::power_of_two(n);
    let expm1 = p.fma(power, power - T::of(1.0));
    (expm1 / (expm1 + T::of(2.0))).times_sign_of(x)
}

/// ln m for `m` between √½ and √2, as `2 atanh s` with `N + 1` terms.
#[inline(always)]
fn small_log<T: Real, const N: usize>(m: T) -> T {
    let f = m - T::of(1.0);
    let s = f / (f + T::of(2.0));
    let square = s * s;
    let rest = square.series(&const { inverse_odd_numbers::<N>(1.0) }, 4);
    // 2s = f - sf, and `f` is exact.
    s.fma((square + square).fma(rest, -f), f)
}

/// Whether the logarithms below are wrong for `x`.
#[inline(always)]
pub fn is_rare_for_log<T: Real>(x: T) -> bool {
    !x.is_positive_normal()
}

#[inline(always)]
pub fn log<T: Real>(x: T) -> T {
    let (m, exponent) = x.split();
    let (head, tail) = two_parts::<T>(LN_2, LN_2_TAIL);
    exponent.fma(head, exponent.fma(tail, small_log::<T, 10>(m)))
}

#[inline(always)]
pub fn log2<T: Real>(x: T) -> T {
    let (m, exponent) = x.split();
    small_log::<T, 10>(m).fma(T::of(LOG2_E), exponent)
}

// The next two work in `f64` to about 35 bits, so that results like `pow(3, 2)` come out exact.

#[inline(always)]
fn precise_log2(x: f32) -> f64 {
    let (m, exponent) = x.split();
    let exponent = if x == 0.0 { f32::NEG_INFINITY } else { exponent };
    small_log::<f64, 6>(m.into()).mul_add(LOG2_E, exponent.into())
}

#[inline(always)]
fn precise_exp2(x: f64) -> f32 {
    let x = x.limit(180.0);
    let (whole, n) = x.round_product(1.0);
    ((x - whole).series(&const { inverse_factorials::<10>(0, 1, LN_2) }, 10) * f64::power_of_two(n)) as f32
}

#[inline(always)]
pub fn exp10(x: f32) -> f32 {
    precise_exp2(f64::from(x) * LOG2_10)
}

#[inline(always)]
pub fn log10(x: f32) -> f32 {
    (precise_log2(x) * LOG10_2) as f32
}

#[inline(always)]
pub fn powr((x, y): (f32, f32)) -> f32 {
    precise_exp2(precise_log2(x) * f64::from(y))
}

#[inline(always)]
pub fn is_rare_for_powr((x, y): (f32, f32)) -> bool {
    !((x.is_positive_normal() | ((x == 0.0) & (y != 0.0))) & y.is_finite())
}

#[inline(always)]
pub fn pown((x, n): (f32, i32)) -> f32 {
    precise_exp2(precise_log2(x.abs()) * f64::from(n)).times_sign_of(if n & 1 == 1 { x } else { 1.0 })
}

#[inline(always)]
pub fn is_rare_for_pown((x, n): (f32, i32)) -> bool {
    is_rare_for_powr((x.abs(), n as f32))
}

#[inline(always)]
pub fn pow((x, y): (f32, f32)) -> f32 {
    let (_, n) = y.round_product(1.0);
    powr((x.abs(), y)).times_sign_of(if n & 1 == 1 { x } else { 1.0 })
}

#[inline(always)]
pub fn is_rare_for_pow((x, y): (f32, f32)) -> bool {
    let is_small_integer = (y.abs() < 1e6) & (y.round_product(1.0).0 == y);
    is_rare_for_powr((x.abs(), y)) | (x.is_sign_negative() & !is_small_integer)
}

#[inline(always)]
pub fn ldexp((x, n): (f32, i32)) -> f32 {
    (f64::from(x) * f64::power_of_two(n.clamp(-300, 300))) as f32
}

#[inline(always)]
pub fn erf(x: f32) -> f32 {
    /// `erf(x) / x` as a series in `x²`.
    const NEAR_ZERO: [f64; 11] = {
        let mut coefficients = inverse_factorials(0, 1, -1.0);
        let mut k = 0;
        while k < coefficients.len() {
            coefficients[k] *= FRAC_2_SQRT_PI / (2 * k + 1) as f64;
            k += 1;
        }
        coefficients
    };
    /// `ln erfc(1 + t)`, interpolated at the Chebyshev nodes of 0 ≤ t ≤ 3.
    const LOG_ERFC: [f64; 9] = [
        -1.849605507e+00,
        -2.638967700e+00,
        -8.431047416e-01,
        -4.157574036e-02,
        1.007780803e-02,
        -2.054300957e-03,
        3.202395665e-04,
        -3.296083139e-05,
        1.637151416e-06,
    ];
    let near = x * (x * x).series(&NEAR_ZERO, NEAR_ZERO.len());
    let far = 1.0 - exp((x.abs().limit(4.0) - 1.0).series(&LOG_ERFC, LOG_ERFC.len()));
    if x.abs() >= 1.0 { far.times_sign_of(x) } else { near }
}
