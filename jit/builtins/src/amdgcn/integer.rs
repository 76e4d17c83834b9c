//! Bit fields, bytes, and dot products of packed integers.

use crate::builtin::{Builtin, FIXED};
use crate::call::Call;
use crate::convert::pack;
use crate::expr::Expr;
use crate::media;
use wavegrind_ir::Scalar::*;

pub fn find(name: &str) -> Option<Builtin> {
    Some(match name {
        "ubfe" => Builtin::uniform(&[UInt], |[x, offset, width]| media::bit_field(x, offset, width)),
        "sbfe" => Builtin::uniform(&[UInt], |[x, offset, width]| media::bit_field(x.signed(), offset, width)),
        "perm" => Builtin::uniform(&[UInt], |[high, low, selectors]| {
            let bytes = pack(&[low, high], ULong);
            pack(&[0, 8, 16, 24].map(|start: i64| choose_byte(bytes, (selectors >> start) & 0xff)), UInt)
        }),
        "cvt_pk_i16" => Builtin::new("short2(int, int)", FIXED, |call| {
            vec![call.arg(0).saturate(Short), call.arg(1).saturate(Short)]
        }),
        "cvt_pk_u16" => Builtin::new("ushort2(uint, uint)", FIXED, |call| {
            vec![call.arg(0).saturate(UShort), call.arg(1).saturate(UShort)]
        }),
        "sdot2" => dot_of_pairs("int(short2, short2, int, bool)"),
        "udot2" => dot_of_pairs("uint(ushort2, ushort2, uint, bool)"),
        "sdot4" => dot_of_fields("int(int, int, int, bool)", 8),
        "udot4" => dot_of_fields("uint(uint, uint, uint, bool)", 8),
        "sdot8" => dot_of_fields("int(int, int, int, bool)", 4),
        "udot8" => dot_of_fields("uint(uint, uint, uint, bool)", 4),
        "sudot4" => dot_of_mixed_fields(8),
        "sudot8" => dot_of_mixed_fields(4),
        _ => media::operation(media_name(name)?)?,
    })
}

/// The function of `cl_amd_media_ops` that stands for the same instruction.
fn media_name(name: &str) -> Option<&'static str> {
    Some(match name {
        "alignbit" => "bitalign",
        "alignbyte" => "bytealign",
        "lerp" => "lerp",
        "sad_u8" => "sad",
        "sad_hi_u8" => "sadhi",
        "sad_u16" => "sadw",
        "msad_u8" => "msad",
        "qsad_pk_u16_u8" => "qsad",
        "mqsad_pk_u16_u8" => "mqsad",
        _ => return None,
    })
}

/// 0 to 7 choose a byte, 8 to 11 repeat the top bit of a 16-bit half, 12 gives no bits and the rest give all.
fn choose_byte<'a>(bytes: Expr<'a>, selector: Expr<'a>) -> Expr<'a> {
    let from_bit = |start: Expr<'a>| (bytes >> start.cast(ULong)).cast(UInt);
    let sign = -(from_bit(((selector & 3) << 4) + 15) & 1);
    let chosen = from_bit(selector << 3).unless(selector.ge(8), sign);
    chosen.unless(selector.eq(12), 0).unless(selector.gt(12), 0xff).cast(UChar)
}

/// The fields of a word, which are signed if it is.
fn fields(word: Expr<'_>, bits: i64) -> Vec<Expr<'_>> {
    (1..=32 / bits).map(|count| (word << (32 - count * bits)) >> (32 - bits)).collect()
}

/// Adds the products to the last argument but one. The last says whether the sum saturates.
fn dot<'a>(call: &Call<'a>, a: &[Expr<'a>], b: &[Expr<'a>]) -> Vec<Expr<'a>> {
    let last = call.args.len() - 1;
    let products = a.iter().zip(b).map(|(a, b)| a.cast(Long) * b.cast(Long));
    let sum = products.fold(call.arg(last - 1).cast(Long), |sum, product| sum + product);
    vec![if call.immediate(last) != 0 { sum.saturate(call.result()) } else { sum }]
}

fn dot_of_pairs(signature: &'static str) -> Builtin {
    Builtin::new(signature, FIXED, |call| dot(call, &call.args[0], &call.args[1])).immediates(&[3])
}

fn dot_of_fields(signature: &'static str, bits: i64) -> Builtin {
    Builtin::new(signature, FIXED, move |call| dot(call, &fields(call.arg(0), bits), &fields(call.arg(1), bits)))
        .immediates(&[3])
}

/// Before each word comes whether its fields are signed.
fn dot_of_mixed_fields(bits: i64) -> Builtin {
    let builtin = Builtin::new("int(bool, int, bool, int, int, bool)", FIXED, move |call| {
        let [a, b] = [1, 3].map(|index| {
            let is_signed = call.immediate(index - 1) != 0;
            fields(if is_signed { call.arg(index) } else { call.arg(index).unsigned() }, bits)
        });
        dot(call, &a, &b)
    });
    builtin.immediates(&[0, 2, 5])
}
