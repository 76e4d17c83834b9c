//! Atomic additions of floats, and their kin. Each is a loop around a compare-and-swap.

use crate::atomic::{update_in_loop, with_order};
use crate::builtin::Builtin;
use crate::expr::Expr;
use wavegrind_ir::MemoryOrder;
use wavegrind_ir::Scalar::{self, *};

type Combine = for<'a> fn(Expr<'a>, Expr<'a>) -> Expr<'a>;

pub fn find(name: &str) -> Option<Builtin> {
    let add: Combine = |old, x| old + x;
    let min: Combine = |old, x| old.min(x);
    let max: Combine = |old, x| old.max(x);
    Some(match name {
        "ds_faddf" => ordered(add),
        "ds_fminf" => ordered(min),
        "ds_fmaxf" => ordered(max),
        "ds_atomic_fadd_f32" => relaxed("S(local S *, S)", &[Float], add),
        "ds_atomic_fadd_f64" => relaxed("S(local S *, S)", &[Double], add),
        "global_atomic_fadd_f32" => relaxed("S(global S *, S)", &[Float], add),
        "global_atomic_fadd_f64" => relaxed("S(global S *, S)", &[Double], add),
        "global_atomic_fmin_f64" => relaxed("S(global S *, S)", &[Double], min),
        "global_atomic_fmax_f64" => relaxed("S(global S *, S)", &[Double], max),
        _ => return None,
    })
}

fn relaxed(signature: &'static str, types: &'static [Scalar], combine: Combine) -> Builtin {
    Builtin::new(signature, types, move |call| {
        vec![update_in_loop(call, MemoryOrder::Relaxed, |old| combine(old, call.arg(1)))]
    })
}

/// An order follows the value. The scope and whether it is volatile change nothing for local memory.
fn ordered(combine: Combine) -> Builtin {
    let builtin = Builtin::new("S(local S *, S, int, int, bool)", &[Float], move |call| {
        with_order(call, 2, |order| vec![update_in_loop(call, order, |old| combine(old, call.arg(1)))])
    });
    builtin.immediates(&[2, 3, 4])
}
