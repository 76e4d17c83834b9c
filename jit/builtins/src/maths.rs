//! Maths and common functions of floating-point numbers.

use crate::Language;
use crate::builtin::{Builtin, FLOATS};
use crate::call::Call;
use crate::expr::Expr;
use std::f64::consts::PI;
use wavegrind_ir::Scalar::{self, *};
use wavegrind_ir::{Op, Type, Unary};
use wavegrind_maths::MathsFunction;

/// The functions that also exist with the prefixes `native_` and `half_`, at full accuracy here.
const RELAXED: [&str; 12] =
    ["cos", "exp", "exp2", "exp10", "log", "log2", "log10", "powr", "rsqrt", "sin", "sqrt", "tan"];

pub fn find(name: &str, _: &Language) -> Option<Builtin> {
    match name.strip_prefix("native_").or_else(|| name.strip_prefix("half_")) {
        Some("divide") => Some(Builtin::uniform(FLOATS, |[a, b]| a / b).half_as_float()),
        Some("recip") => Some(Builtin::uniform(FLOATS, |[x]| x.recip()).half_as_float()),
        Some(name) if RELAXED.contains(&name) => standard(name),
        Some(_) => None,
        None => standard(name),
    }
}

pub fn standard(name: &str) -> Option<Builtin> {
    on_bits(name).or_else(|| Some(inline(name).or_else(|| library(name))?.half_as_float()))
}

/// Functions that cannot compute a `half` through `float`.
fn on_bits(name: &str) -> Option<Builtin> {
    Some(match name {
        "fabs" => {
            Builtin::uniform(FLOATS, |[x]| if x.scalar == Half { x & x.code.bits(Half, 0x7fff) } else { x.fabs() })
        }
        "copysign" => Builtin::uniform(FLOATS, |[x, sign]| x.copysign(sign)),
        "nextafter" => Builtin::uniform(FLOATS, |[from, to]| nextafter(from, to)),
        "fma" | "mad" => Builtin::uniform(FLOATS, |[a, b, c]| {
            // Rounding to `float` and then to `half` could be off by one.
            let ty = if a.scalar == Half { Double } else { a.scalar };
            a.cast(ty).fma(b.cast(ty), c.cast(ty))
        }),
        "nan" => Builtin::new("T(U)", FLOATS, |call| {
            call.map(&|[code]| {
                let quiet = call.code.float(call.element, f64::NAN).unsigned();
                (quiet | ((code << 1) >> 1)).bits_as(call.element)
            })
        }),
        _ => return None,
    })
}

fn inline(name: &str) -> Option<Builtin> {
    let unary = |op| Builtin::uniform(FLOATS, move |[x]| x.unary(op));
    Some(match name {
        "sqrt" => unary(Unary::Sqrt),
        "floor" => unary(Unary::Floor),
        "ceil" => unary(Unary::Ceil),
        "trunc" => unary(Unary::Trunc),
        "rint" => unary(Unary::RoundEven),
        "round" => Builtin::uniform(FLOATS, |[x]| round(x)),
        "rsqrt" => Builtin::uniform(FLOATS, |[x]| x.sqrt().recip()),
        "fmin" => Builtin::uniform(FLOATS, |[a, b]| a.min(b)),
        "fmax" => Builtin::uniform(FLOATS, |[a, b]| a.max(b)),
        "fdim" => Builtin::uniform(FLOATS, |[a, b]| (a - b).unless(a.le(b), 0.0)),
        "maxmag" => Builtin::uniform(FLOATS, |[a, b]| by_magnitude(a, b, [a, b, a.max(b)])),
        "minmag" => Builtin::uniform(FLOATS, |[a, b]| by_magnitude(a, b, [b, a, a.min(b)])),
        "fract" => Builtin::new("T(T, T *)", FLOATS, |call| {
            with_output(call, call.element, call.map(&|[x]| fract(x, call.element)))
        })
        .accessing_pointees(),
        "modf" => Builtin::new("T(T, T *)", FLOATS, |call| with_output(call, call.element, call.map(&|[x]| modf(x))))
            .accessing_pointees(),
        "degrees" => Builtin::uniform(FLOATS, |[x]| x * (180.0 / PI)),
        "radians" => Builtin::uniform(FLOATS, |[x]| x * (PI / 180.0)),
        "mix" => Builtin::uniform(FLOATS, |[a, b, t]| (b - a).fma(t, a)),
        "step" => Builtin::uniform(FLOATS, |[edge, x]| x.lt(edge).pick(x.constant(0.0), 1.0)),
        "smoothstep" => Builtin::uniform(FLOATS, |[low, high, x]| {
            let t = ((x - low) / (high - low)).max(0.0).min(1.0);
            t * t * t.fma(-2.0, 3.0)
        }),
        "sign" => {
            Builtin::uniform(FLOATS, |[x]| x.unless(x.is_nan(), 0.0).unless(x.gt(0.0), 1.0).unless(x.lt(0.0), -1.0))
        }
        _ => return None,
    })
}

/// A function of `wavegrind-maths`. Its signature follows from its lane types.
fn library(name: &str) -> Option<Builtin> {
    let function = wavegrind_maths::find(name)?;
    let letter = |ty: &Type| if ty.is_float() { "T" } else { "intn" };
    let params = function.float.params;
    let results = function.float.results;
    let mut texts: Vec<String> = params.iter().map(|ty| letter(ty).into()).collect();
    texts.extend(results.get(1).map(|ty| format!("{} *", letter(ty))));
    let signature = format!("{}({})", letter(&results[0]), texts.join(", "));
    Some(Builtin::new(signature, FLOATS, move |call| call_library(call, function)).accessing_pointees())
}

fn call_library<'a>(call: &Call<'a>, function: &'static MathsFunction) -> Vec<Expr<'a>> {
    let float = call.arg(0).scalar;
    let function = if float == Double { &function.double } else { &function.float };
    let results: Vec<Scalar> = function.results.iter().map(|ty| if ty.is_float() { float } else { Int }).collect();
    let calls = (0..call.width).map(|component| {
        let args: Vec<_> = call.args[..function.params.len()].iter().map(|arg| arg[component]).collect();
        call.code.op(Op::Library(function), &args, &results)
    });
    match results.get(1) {
        None => calls.flatten().collect(),
        Some(&second) => {
            let stored = if second == Int { Int } else { call.element };
            with_output(call, stored, calls.map(|pair| (pair[0], pair[1])).collect())
        }
    }
}

/// Returns the first of each pair, and stores the second through the last argument.
fn with_output<'a>(call: &Call<'a>, stored: Scalar, pairs: Vec<(Expr<'a>, Expr<'a>)>) -> Vec<Expr<'a>> {
    let (results, outputs): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    call.store_output(stored, &outputs);
    results
}

fn round(x: Expr<'_>) -> Expr<'_> {
    // Adding a full half would round the greatest number below 0.5 up to 1.
    let nearly_half = if x.scalar == Double { 0.5f64.next_down() } else { 0.5f32.next_down().into() };
    (x + x.constant(nearly_half).copysign(x)).unary(Unary::Trunc)
}

fn by_magnitude<'a>(a: Expr<'a>, b: Expr<'a>, [greater, less, neither]: [Expr<'a>; 3]) -> Expr<'a> {
    let a = a.fabs();
    let b = b.fabs();
    neither.unless(a.gt(b), greater).unless(a.lt(b), less)
}

pub fn fract(x: Expr<'_>, declared: Scalar) -> (Expr<'_>, Expr<'_>) {
    let below_one = match declared {
        Half => 1.0 - 1.0 / 2048.0,
        Float => 1f32.next_down().into(),
        _ => 1f64.next_down(),
    };
    let whole = x.unary(Unary::Floor);
    let part = (x - whole).min(below_one).unless(x.is_infinite(), x.constant(0.0).copysign(x));
    (part.unless(x.is_nan() | x.eq(0.0), x), whole)
}

fn modf(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let whole = x.unary(Unary::Trunc);
    ((x - whole).unless(x.is_infinite(), 0.0).copysign(x), whole)
}

fn nextafter<'a>(from: Expr<'a>, to: Expr<'a>) -> Expr<'a> {
    let [a, b] = [from, to].map(|x| x.cast(x.scalar.max(Float)));
    let bits = from.signed();
    let step = (a.lt(b) ^ from.top_bit()).pick(bits.constant(1), -1);
    let smallest_bits = if from.is_flushing() { f32::MIN_POSITIVE.to_bits() } else { 1 };
    let smallest = from.code.bits(from.scalar, smallest_bits.into()).copysign(to);
    let next = (bits + step).bits_as(from.scalar).flushed().unless(a.eq(0.0), smallest);
    next.unless(a.eq(b), to.flushed()).unless(b.is_nan(), to).unless(a.is_nan(), from)
}
