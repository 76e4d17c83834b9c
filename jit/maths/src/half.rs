//! Conversions to and from `half`, rounding to nearest even. None depends on the denormal mode.

use crate::lanes::HalfLane;
use wavegrind_ir::LaneFunction;

pub static HALF_TO_FLOAT: LaneFunction = vector!("half_to_float", HalfLane => f32, widen);
pub static FLOAT_TO_HALF: LaneFunction = vector!("float_to_half", f32 => HalfLane, narrow);
pub static DOUBLE_TO_HALF: LaneFunction = vector!("double_to_half", f64 => HalfLane, narrow_double);

/// How many more fraction bits a `float` has.
const SHIFT: u32 = 13;
/// The difference between the exponents' biases, in a `float`'s exponent field.
const REBIAS: u32 = (127 - 15) << 23;
const LEAST_NORMAL: u32 = 0x0400;
const INFINITY: u32 = 0x7c00;
const CANONICAL_NAN: u32 = 0x7e00;
const SIGN: u32 = 0x8000;
/// A `float` whose last bit is worth the least `half`: adding to it counts denormal units.
const DENORMAL_BASE: f32 = 0.5;

#[cfg(test)]
pub(crate) fn half_to_f64(bits: u16) -> f64 {
    widen(HalfLane(bits.into())).into()
}

pub fn f64_to_half(value: f64) -> u16 {
    narrow_double(value).0 as u16
}

#[inline(always)]
fn widen(HalfLane(bits): HalfLane) -> f32 {
    let magnitude = bits & (SIGN - 1);
    let denormal = (f32::from_bits(DENORMAL_BASE.to_bits() + magnitude) - DENORMAL_BASE).to_bits();
    let normal = (magnitude << SHIFT) + if magnitude < INFINITY { REBIAS } else { 2 * REBIAS };
    f32::from_bits((bits & SIGN) << 16 | if magnitude < LEAST_NORMAL { denormal } else { normal })
}

#[inline(always)]
fn narrow(value: f32) -> HalfLane {
    let magnitude = value.abs().to_bits();
    let denormal = (value.abs() + DENORMAL_BASE).to_bits().wrapping_sub(DENORMAL_BASE.to_bits());
    let to_even = (1 << (SHIFT - 1)) - 1 + (magnitude >> SHIFT & 1);
    let normal = ((magnitude + to_even).wrapping_sub(REBIAS) >> SHIFT).min(INFINITY);
    let number = if magnitude < REBIAS + (LEAST_NORMAL << SHIFT) { denormal } else { normal };
    HalfLane(if value.is_nan() { CANONICAL_NAN } else { value.to_bits() >> 16 & SIGN | number })
}

/// Goes through a `float` that is rounded to odd, which keeps the second rounding correct.
#[inline(always)]
fn narrow_double(value: f64) -> HalfLane {
    let nearest = value as f32;
    let truncated = nearest.to_bits().wrapping_sub(u32::from(f64::from(nearest).abs() > value.abs()));
    narrow(f32::from_bits(truncated | u32::from(f64::from(nearest).abs() != value.abs())))
}
