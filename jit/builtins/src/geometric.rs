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
    let a = &call.args[0];
    let b = &call.args[1];
    // Unfused, so that the product of parallel vectors cancels exactly.
    let component = |i: usize, j: usize| a[i] * b[j] - a[j] * b[i];
    [component(1, 2), component(2, 0), component(0, 1), a[0].constant(0.0)][..call.width].to_vec()
}

/// Powers of two that keep a vector's square from overflowing, and from losing bits to underflow. At most one is not 1.
struct Scaling<'a> {
    up: Expr<'a>,
    down: Expr<'a>,
    undo: Expr<'a>,
}

impl<'a> Scaling<'a> {
    fn new(p: &[Expr<'a>]) -> Self {
        let [tiny, up, down] =
            if p[0].scalar == Scalar::Double { [-960.0, 600.0, -600.0] } else { [-96.0, 100.0, -66.0] }.map(libm::exp2);
        let square = square(p);
        let is_tiny = square.lt(tiny);
        let is_huge = square.eq(f64::INFINITY);
        let one = square.constant(1.0);
        Self {
            up: one.unless(is_tiny, up),
            down: one.unless(is_huge, down),
            undo: one.unless(is_tiny, up.recip()).unless(is_huge, down.recip()),
        }
    }

    fn apply(&self, p: &[Expr<'a>]) -> Vec<Expr<'a>> {
        times(p, self.up * self.down)
    }
}

fn times<'a>(p: &[Expr<'a>], factor: Expr<'a>) -> Vec<Expr<'a>> {
    p.iter().map(|&x| x * factor).collect()
}

fn length<'a>(p: &[Expr<'a>]) -> Expr<'a> {
    if let [x] = p {
        return x.fabs();
    }
    let scaling = Scaling::new(p);
    square(&scaling.apply(p)).sqrt() * scaling.undo
}

fn normalize<'a>(p: &[Expr<'a>]) -> Vec<Expr<'a>> {
    // Infinite components count as one, and then the others count as zero.
    let has_infinity = p.iter().skip(1).fold(p[0].is_infinite(), |any, x| any | x.is_infinite());
    let finite = |&x: &Expr<'a>| x.unless(has_infinity, (x * 0.0).unless(x.is_infinite(), x.max(-1.0).min(1.0)));
    let p: Vec<_> = p.iter().map(finite).collect();
    let scaling = Scaling::new(&p);
    let factor = inverse_length(&scaling.apply(&p));
    // Scaling down comes last, or a small component beside a huge one would underflow on the way.
    p.iter().map(|&x| x * scaling.up * factor * scaling.down).collect()
}

fn fast_normalize<'a>(p: &[Expr<'a>]) -> Vec<Expr<'a>> {
    times(p, inverse_length(p))
}

/// 1 for a vector of zeros.
fn inverse_length<'a>(p: &[Expr<'a>]) -> Expr<'a> {
    let square = square(p);
    square.sqrt().recip().unless(square.eq(0.0), 1.0)
}
