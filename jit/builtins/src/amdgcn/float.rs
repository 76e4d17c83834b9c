//! Floating-point instructions. Those that a card only approximates are as accurate here as OpenCL's functions.

use crate::builtin::{Builtin, FIXED};
use crate::convert::Rounding;
use crate::expr::Expr;
use crate::maths;
use wavegrind_ir::Op;
use wavegrind_ir::Scalar::{self, *};

pub fn find(name: &str) -> Option<Builtin> {
    Some(match name {
        "sinf" => approximation(&[Float], |turns| library("sinpi", &[turns + turns])[0]),
        "cosf" => approximation(&[Float], |turns| library("cospi", &[turns + turns])[0]),
        "logf" => approximation(&[Float], |x| library("log2", &[x])[0]),
        "exp2f" => approximation(&[Float], |x| library("exp2", &[x])[0]),
        "fmed3f" => Builtin::uniform(&[Float], median),
        "cvt_pkrtz" => Builtin::new("half2(float, float)", FIXED, |call| {
            vec![call.arg(0).round_to(Half, Rounding::Zero), call.arg(1).round_to(Half, Rounding::Zero)]
        }),
        "fdot2" => Builtin::new("float(half2, half2, float, bool)", FIXED, |call| {
            let products = call.map(&|[a, b]| a.cast(Float) * b.cast(Float));
            let sum = products[0] + products[1] + call.arg(2);
            vec![if call.immediate(3) != 0 { sum.max(0.0).min(1.0) } else { sum }]
        })
        .immediates(&[3]),
        _ => of_either_width(name, &[Double]).or_else(|| of_either_width(name.strip_suffix('f')?, &[Float]))?,
    })
}

/// The plain name is for `double`, and `f` ends that for `float`.
fn of_either_width(name: &str, types: &'static [Scalar]) -> Option<Builtin> {
    Some(match name {
        "rcp" => approximation(types, |x| x.recip()),
        "sqrt" => approximation(types, |x| x.sqrt()),
        "rsq" => approximation(types, |x| x.sqrt().recip()),
        "ldexp" => Builtin::each("S(S, int)", types, |[x, exponent]| library("ldexp", &[x, exponent])[0]),
        "frexp_mant" => Builtin::uniform(types, |[x]| library("frexp", &[x])[0]),
        "frexp_exp" => Builtin::each("int(S)", types, |[x]| library("frexp", &[x])[1]),
        "fract" => Builtin::uniform(types, |[x]| maths::fract(x, x.scalar).0.unless(x.is_infinite(), f64::NAN)),
        "class" => Builtin::each("bool(S, int)", types, |[x, classes]| ((classes >> class_of(x)) & 1).ne(0)),
        _ => return None,
    })
}

fn library<'a>(name: &str, args: &[Expr<'a>]) -> Vec<Expr<'a>> {
    let float = args[0].scalar;
    let both = wavegrind_maths::find(name).expect("the library has these functions");
    let function = if float == Double { &both.double } else { &both.float };
    args[0].code.op(Op::Library(function), args, &[float, Int][..function.results.len()])
}

/// For a `float`, these instructions take and give no denormals, whatever the kernel's mode.
fn approximation(types: &'static [Scalar], function: for<'a> fn(Expr<'a>) -> Expr<'a>) -> Builtin {
    fn flushed(x: Expr<'_>) -> Expr<'_> {
        if x.scalar == Float { x.unless(is_below_normal(x), x.constant(0.0).copysign(x)) } else { x }
    }
    Builtin::uniform(types, move |[x]| flushed(function(flushed(x))))
}

fn is_below_normal(x: Expr<'_>) -> Expr<'_> {
    x.fabs().lt(if x.scalar == Float { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE })
}

/// With a NaN among them, it is the least of the others.
fn median<'a>([a, b, c]: [Expr<'a>; 3]) -> Expr<'a> {
    let middle = a.min(b).max(a.max(b).min(c));
    middle.unless(a.is_nan() | b.is_nan() | c.is_nan(), a.min(b).min(c))
}

/// 0 is a signalling NaN and 1 a quiet one. Then come infinity, normal, denormal and zero below 0, and the reverse above.
fn class_of(x: Expr<'_>) -> Expr<'_> {
    let number = |value| x.code.int(Int, value);
    let is_zero = (x.unsigned() << 1).eq(0);
    let size = number(2).unless(x.is_infinite(), 3).unless(is_below_normal(x), 1).unless(is_zero, 0);
    let digits = if x.scalar == Float { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let is_quiet = ((x.unsigned() >> i64::from(digits - 2)) & 1).cast(Int);
    x.top_bit().pick(number(5) - size, number(6) + size).unless(x.is_nan(), is_quiet)
}
