//! Integer functions, and `min`, `max` and `clamp` for every type.

use crate::Language;
use crate::builtin::{Builtin, INTEGERS, NUMBERS};
use crate::expr::{Expr, range};
use wavegrind_ir::Scalar::{self, *};
use wavegrind_ir::{Binary, Hazard, Unary};

pub fn find(name: &str, language: &Language) -> Option<Builtin> {
    Some(match name {
        "min" => Builtin::uniform(NUMBERS, |[a, b]| a.min(b)).half_as_float(),
        "max" => Builtin::uniform(NUMBERS, |[a, b]| a.max(b)).half_as_float(),
        "clamp" => Builtin::uniform(NUMBERS, |[x, low, high]| x.max(low).min(high)).half_as_float(),
        "abs" => Builtin::each("U(T)", INTEGERS, |[x]| abs(x)),
        "abs_diff" => Builtin::each("U(T, T)", INTEGERS, |[a, b]| abs_diff(a, b)),
        "add_sat" => Builtin::uniform(INTEGERS, |[a, b]| add_sat(a, b)),
        "sub_sat" => Builtin::uniform(INTEGERS, |[a, b]| sub_sat(a, b)),
        "mad_sat" => Builtin::uniform(INTEGERS, |[a, b, c]| mad_sat(a, b, c)),
        "hadd" => Builtin::uniform(INTEGERS, |[a, b]| (a & b) + ((a ^ b) >> 1)),
        "rhadd" => Builtin::uniform(INTEGERS, |[a, b]| (a | b) - ((a ^ b) >> 1)),
        "mul_hi" => Builtin::uniform(INTEGERS, |[a, b]| a.mul_high(b)),
        "mad_hi" => Builtin::uniform(INTEGERS, |[a, b, c]| a.mul_high(b) + c),
        "mul24" => Builtin::uniform(&[Int, UInt], |[a, b]| mul24(a, b)),
        "mad24" => Builtin::uniform(&[Int, UInt], |[a, b, c]| mul24(a, b) + c),
        "rotate" => Builtin::uniform(INTEGERS, |[x, count]| x.binary(Binary::RotateLeft, count)),
        "clz" => Builtin::uniform(INTEGERS, |[x]| x.unary(Unary::LeadingZeros)),
        "ctz" if language.version >= 200 => Builtin::uniform(INTEGERS, |[x]| x.unary(Unary::TrailingZeros)),
        "popcount" | "popcnt" => Builtin::uniform(INTEGERS, |[x]| x.unary(Unary::Popcount)),
        "upsample" => Builtin::each("W(T, U)", &[Int, UInt, Short, UShort, Char, UChar], |[high, low]| {
            let wide = wider(high.scalar);
            (high.cast(wide) << high.bit_width()) | low.cast(wide)
        }),
        _ => return None,
    })
}

fn wider(scalar: Scalar) -> Scalar {
    Scalar::integer(2 * scalar.size(), scalar.is_signed_integer())
}

fn mul24<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let bias = if a.scalar.is_signed_integer() { 1 << 23 } else { 0 };
    let is_wide = ((a + bias) | (b + bias)).unsigned().gt(0xff_ffff);
    let product = low_24_bits(a) * low_24_bits(b);
    a.code.guard(Hazard::WideFactor(a.scalar), is_wide, &[product, a, b]);
    product
}

/// The cards ignore the top byte of the factors, so a program that relies on it goes wrong here too.
fn low_24_bits(x: Expr<'_>) -> Expr<'_> {
    if x.scalar.is_signed_integer() { (x << 8) >> 8 } else { x & 0xff_ffff }
}

pub fn abs(x: Expr<'_>) -> Expr<'_> {
    if x.scalar.is_signed_integer() { x.max(-x) } else { x }
}

pub fn abs_diff<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    a.max(b) - a.min(b)
}

/// The least value of a signed type if `sign` is negative, else the greatest.
fn limit_towards(sign: Expr<'_>) -> Expr<'_> {
    (sign >> (sign.bit_width() - 1)) ^ range(sign.scalar).1 as i64
}

fn add_sat<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    if !a.scalar.is_signed_integer() {
        return a.min(!b) + b;
    }
    let sum = a + b;
    sum.unless(((a ^ sum) & (b ^ sum)).lt(0), limit_towards(a))
}

fn sub_sat<'a>(a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    if !a.scalar.is_signed_integer() {
        return a.max(b) - b;
    }
    let difference = a - b;
    difference.unless(((a ^ b) & (a ^ difference)).lt(0), limit_towards(a))
}

fn mad_sat<'a>(a: Expr<'a>, b: Expr<'a>, c: Expr<'a>) -> Expr<'a> {
    if a.scalar.size() < 8 {
        let wide = wider(a.scalar);
        return (a.cast(wide) * b.cast(wide) + c.cast(wide)).saturate(a.scalar);
    }
    let low = a * b + c;
    let high = a.mul_high(b) + low.unsigned().lt(c.unsigned()).cast(a.scalar);
    if !a.scalar.is_signed_integer() {
        return low.unless(high.ne(0), -1);
    }
    let high = high + (c >> 63);
    low.unless(high.ne(low >> 63), limit_towards(high))
}
