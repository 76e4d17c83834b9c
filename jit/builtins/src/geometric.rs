//! Geometric functions.

use crate::Language;
use crate::builtin::{Builtin, FLOATS};
use crate::call::Call;
use crate::expr::Expr;
use wavegrind_ir::Scalar;

pub fn find(name: &str, _: &Language) -> Option<Builtin> {
    let builtin = match name {
        "dot" => Builtin::new("S(T, T)", FLOATS, |call| vec![dot(&call.args[0], &call.args[1])]),
        "cross" => return Some(Builtin::new("T(T, T)", FLOATS, cross).widths(&[3, 4]).half_as_float()),
        "length" => Builtin::new("S(T)", FLOATS, |call| vec![length(&call.args[0])]),
        "distance" => Builtin::new("S(T, T)", FLOATS, |call| vec![length(&call.map(&|[a, b]| a - b))]),
        "normalize" => Builtin::new("T(T)", FLOATS, |call| normalize(&call.args[0])),
        "fast_length" => Builtin::new("S(T)", FLOATS, |call| vec![square(&call.args[0]).sqrt()]),
        "fast_distance" => Builtin::new("S(T, T)", FLOATS, |call| vec![square(&call.map(&|[a, b]| a - b)).sqrt()]),
        "fast_normalize" => Builtin::new("T(T)", FLOATS, |call| fast_normalize(&call.args[0])),
        _ => return None,
    };
    Some(builtin.widths(&[1, 2, 3, 4]).half_as_float())
}

fn dot<'a>(a: &[Expr<'a>], b: &[Expr<'a>]) -> Expr<'a> {
    a.iter().zip(b).skip(1).fold(a[0] * b[0], |sum, (&a, &b)| a.fma(b, sum))
}

fn square<'a>(p: &[Expr<'a>]) -> Expr<'a> {
    dot(p, p)
}

fn cross<'a>(call: &Call<'a>) -> Vec<Expr<'a>> {
    let (a, b) = (&call.args[0], &call.args[1]);
    // Unfused, so that the product of parallel vectors cancels exactly.
    let component = |i: usize, j: usize| a[i] * b[j] - a[j] * b[i];
    [component(1, 2), component(2, 0), component(0, 1), a[0].constant(0.0)][..call.width].to_vec()
}

/// Scales a vector by a power of two so that its square neither overflows nor loses bits to underflow.
/// Also returns the factor that undoes it.
fn rescale<'a>(p: &[Expr<'a>]) -> (Vec<Expr<'a>>, Expr<'a>) {
    let (tiny, up, down) = if p[0].scalar == Scalar::Double { (-960, 600, -600) } else { (-96, 100, -66) };
    let square = square(p);
    let (is_tiny, is_huge) = (square.lt(libm::exp2(tiny.into())), square.eq(f64::INFINITY));
    let factor = |sign: i32| {
        let power = |exponent: i32| libm::exp2((sign * exponent).into());
        square.constant(1.0).unless(is_tiny, power(up)).unless(is_huge, power(down))
    };
    let scale = factor(1);
    (p.iter().map(|&x| x * scale).collect(), factor(-1))
}

fn length<'a>(p: &[Expr<'a>]) -> Expr<'a> {
    if let [x] = p {
        return x.fabs();
    }
    let (scaled, undo) = rescale(p);
    square(&scaled).sqrt() * undo
}

fn normalize<'a>(p: &[Expr<'a>]) -> Vec<Expr<'a>> {
    let (scaled, _) = rescale(p);
    // Infinite components count as one, and then the others count as zero.
    let has_infinity = square(&scaled).eq(f64::INFINITY);
    let finite = |&x: &Expr<'a>| x.unless(has_infinity, (x * 0.0).unless(x.is_infinite(), x.max(-1.0).min(1.0)));
    fast_normalize(&scaled.iter().map(finite).collect::<Vec<_>>())
}

fn fast_normalize<'a>(p: &[Expr<'a>]) -> Vec<Expr<'a>> {
    let square = square(p);
    let factor = square.sqrt().recip().unless(square.eq(0.0), 1.0);
    p.iter().map(|&x| x * factor).collect()
}
