//! Relational functions, selection and shuffles.

use crate::Language;
use crate::builtin::{Builtin, FLOATS, INTEGERS, NUMBERS};
use crate::call::Call;
use crate::expr::Expr;
use wavegrind_ir::{Convert, Scalar};

const SHUFFLE_WIDTHS: &[u8] = &[2, 4, 8, 16];

pub fn find(name: &str, _: &Language) -> Option<Builtin> {
    Some(match name {
        "any" => Builtin::new("int(T)", INTEGERS, |call| top_bit_of(call, |a, b| a | b)),
        "all" => Builtin::new("int(T)", INTEGERS, |call| top_bit_of(call, |a, b| a & b)),
        "select" => Builtin::new("T(T, T, I) | T(T, T, U)", NUMBERS, |call| {
            call.map(&|[a, b, c]| if call.width == 1 { c.ne(0) } else { c.top_bit() }.pick(b, a))
        }),
        "bitselect" => Builtin::uniform(NUMBERS, |[a, b, c]| {
            ((a.unsigned() & !c.unsigned()) | (b.unsigned() & c.unsigned())).bits_as(a.scalar)
        }),
        "shuffle" => {
            Builtin::new("S2(T, U2) | S4(T, U4) | S8(T, U8) | S16(T, U16)", NUMBERS, shuffle).widths(SHUFFLE_WIDTHS)
        }
        "shuffle2" => Builtin::new("S2(T, T, U2) | S4(T, T, U4) | S8(T, T, U8) | S16(T, T, U16)", NUMBERS, shuffle)
            .widths(SHUFFLE_WIDTHS),
        _ => return float_test(name),
    })
}

pub fn float_test(name: &str) -> Option<Builtin> {
    let builtin = match name {
        "isequal" => test(|[a, b]| a.eq(b)),
        "isnotequal" => test(|[a, b]| a.ne(b)),
        "isgreater" => test(|[a, b]| a.gt(b)),
        "isgreaterequal" => test(|[a, b]| a.ge(b)),
        "isless" => test(|[a, b]| a.lt(b)),
        "islessequal" => test(|[a, b]| a.le(b)),
        "islessgreater" => test(|[a, b]| a.lt(b) | a.gt(b)),
        "isordered" => test(|[a, b]| a.eq(a) & b.eq(b)),
        "isunordered" => test(|[a, b]| a.is_nan() | b.is_nan()),
        "isfinite" => test(|[x]| x.fabs().lt(f64::INFINITY)),
        "isinf" => test(|[x]| x.is_infinite()),
        "isnan" => test(|[x]| x.is_nan()),
        "isnormal" => return Some(test(|[x]| is_normal(x))),
        "signbit" => return Some(test(|[x]| x.top_bit())),
        _ => return None,
    };
    Some(builtin.half_as_float())
}

/// True is 1 for a scalar and -1 in a vector.
fn test<const N: usize>(holds: for<'a> fn([Expr<'a>; N]) -> Expr<'a>) -> Builtin {
    Builtin::new(if N == 1 { "R(T)" } else { "R(T, T)" }, FLOATS, move |call| {
        let extend = if call.width == 1 { Convert::ZeroExtend } else { Convert::SignExtend };
        call.map(&|args| holds(args).convert(extend, call.result()))
    })
}

fn is_normal(x: Expr<'_>) -> Expr<'_> {
    let all_set = x.constant(f64::INFINITY).unsigned();
    let exponent = x.unsigned() & all_set;
    exponent.ne(0) & exponent.ne(all_set)
}

fn top_bit_of<'a>(call: &Call<'a>, combine: fn(Expr<'a>, Expr<'a>) -> Expr<'a>) -> Vec<Expr<'a>> {
    call.args[0].iter().copied().reduce(combine).map(Expr::top_bit).into_iter().collect()
}

fn shuffle<'a>(call: &Call<'a>) -> Vec<Expr<'a>> {
    let (sources, mask) = call.args.split_at(call.args.len() - 1);
    let sources = sources.concat();
    mask[0].iter().map(|&index| pick_by_index(&sources, index)).collect()
}

/// `sources[index % sources.len()]`, where the length is a power of two.
fn pick_by_index<'a>(sources: &[Expr<'a>], index: Expr<'a>) -> Expr<'a> {
    if let Some(index) = index.known_bits() {
        return sources[index as usize % sources.len()];
    }
    let index = index.cast(Scalar::UInt);
    let mut remaining = sources.to_vec();
    for bit in 0..sources.len().ilog2() {
        let is_odd = (index & (1i64 << bit)).ne(0);
        remaining = remaining.chunks(2).map(|pair| is_odd.pick(pair[1], pair[0])).collect();
    }
    remaining[0]
}
