//! The functions of `cl_amd_media_ops` and `cl_amd_media_ops2`.

use crate::Language;
use crate::builtin::{Builtin, FIXED};
use crate::convert::pack;
use crate::expr::Expr;
use crate::integer::abs_diff;
use wavegrind_ir::Scalar::{self, *};
use wavegrind_ir::{Binary, Unary};

const UINT: &[Scalar] = &[UInt];
const ORDERED: &[Scalar] = &[Int, UInt, Float];

pub fn find(name: &str, language: &Language) -> Option<Builtin> {
    operation(name.strip_prefix("amd_").filter(|_| language.amd_media_ops)?)
}

pub fn operation(name: &str) -> Option<Builtin> {
    Some(match name {
        "pack" => Builtin::new("uint(float4)", FIXED, |call| {
            vec![pack(&call.map(&|[x]| x.max(0.0).min(255.0).unary(Unary::RoundEven).cast(UChar)), UInt)]
        }),
        "unpack0" => unpack(0),
        "unpack1" => unpack(1),
        "unpack2" => unpack(2),
        "unpack3" => unpack(3),
        "bitalign" => Builtin::uniform(UINT, |[high, low, count]| funnel_right(high, low, count)),
        "bytealign" => Builtin::uniform(UINT, |[high, low, count]| funnel_right(high, low, count << 3)),
        "lerp" => Builtin::uniform(UINT, |[a, b, round_up]| {
            let differing = a ^ b;
            (a & b) + ((differing >> 1) & 0x7f7f_7f7f) + (differing & round_up & 0x0101_0101)
        }),
        "sad" => Builtin::uniform(UINT, |[a, b, sum]| sum + sum_of_differences(a, b, 8, false)),
        "sadhi" => Builtin::uniform(UINT, |[a, b, sum]| sum + (sum_of_differences(a, b, 8, false) << 16)),
        "sad4" => Builtin::new("uint(uint4, uint4, uint)", FIXED, |call| {
            vec![call.map(&|[a, b]| sum_of_differences(a, b, 8, false)).into_iter().fold(call.arg(2), |sum, x| sum + x)]
        }),
        "msad" => Builtin::uniform(UINT, |[a, b, sum]| sum + sum_of_differences(a, b, 8, true)),
        "sadw" => Builtin::uniform(UINT, |[a, b, sum]| sum + sum_of_differences(a, b, 16, false)),
        "sadd" => Builtin::uniform(UINT, |[a, b, sum]| sum + abs_diff(a, b)),
        "qsad" => quad_sad(false),
        "mqsad" => quad_sad(true),
        "bfm" => Builtin::uniform(UINT, |[width, offset]| ((width.constant(1) << width) - 1) << offset),
        "bfe" => Builtin::each("T(T, U, U)", &[UInt, Int], |[x, offset, width]| bit_field(x, offset, width)),
        "min3" => Builtin::uniform(ORDERED, |[a, b, c]| a.min(b).min(c)),
        "max3" => Builtin::uniform(ORDERED, |[a, b, c]| a.max(b).max(c)),
        "median3" => Builtin::uniform(ORDERED, |[a, b, c]| a.min(b).max(a.max(b).min(c))),
        _ => return None,
    })
}

fn unpack(byte: i64) -> Builtin {
    Builtin::each("floatn(T)", UINT, move |[x]| ((x >> (8 * byte)) & 0xff).signed())
}

/// The low word of `high:low >> count % 32`. Hash kernels use this as a rotation by a constant.
fn funnel_right<'a>(high: Expr<'a>, low: Expr<'a>, count: Expr<'a>) -> Expr<'a> {
    match count.known_bits().map(|count| count as i64 & 31) {
        Some(0) => low,
        Some(count) if high.value == low.value => low.binary(Binary::RotateLeft, 32 - count),
        Some(count) => (low >> count) | (high << (32 - count)),
        None => (low >> count) | ((high << 1) << !count),
    }
}

/// Adds up the distances between fields of `bits` bits. When masked, a zero in `reference` counts nothing.
fn sum_of_differences<'a>(x: Expr<'a>, reference: Expr<'a>, bits: i64, is_masked: bool) -> Expr<'a> {
    (0..32 / bits).fold(x.constant(0), |sum, index| {
        let [x, reference] = [x, reference].map(|word| (word >> (index * bits)) & ((1i64 << bits) - 1));
        let distance = abs_diff(x, reference);
        sum + if is_masked { distance.unless(reference.eq(0), 0) } else { distance }
    })
}

/// Compares a word with four windows of a `ulong`, a byte apart, adding to four 16-bit sums.
fn quad_sad(is_masked: bool) -> Builtin {
    Builtin::each("T(T, uintn, T)", &[ULong], move |[windows, reference, sums]| {
        let sum = |index: i64| {
            let distance = sum_of_differences((windows >> (8 * index)).cast(UInt), reference, 8, is_masked);
            ((sums >> (16 * index)).cast(UInt) + distance).cast(UShort)
        };
        pack(&[0, 1, 2, 3].map(sum), ULong)
    })
}

/// The offset and the width are taken modulo 32.
pub fn bit_field<'a>(x: Expr<'a>, offset: Expr<'a>, width: Expr<'a>) -> Expr<'a> {
    let unused = -width;
    (((x >> offset) << unused) >> unused).unless((width & 31).eq(0), 0)
}
