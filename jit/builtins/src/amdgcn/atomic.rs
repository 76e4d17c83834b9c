//! Atomic additions of floats, and their kin.

use crate::atomic::{update_float, with_order};
use crate::builtin::Builtin;
use wavegrind_ir::AtomicOp::{self, FAdd, FMax, FMin};
use wavegrind_ir::MemoryOrder;
use wavegrind_ir::Scalar::{self, *};

pub fn find(name: &str) -> Option<Builtin> {
    let builtin = match name {
        "ds_faddf" => ordered(FAdd),
        "ds_fminf" => ordered(FMin),
        "ds_fmaxf" => ordered(FMax),
        "ds_atomic_fadd_f32" => relaxed("S(local S *, S)", &[Float], FAdd),
        "ds_atomic_fadd_f64" => relaxed("S(local S *, S)", &[Double], FAdd),
        "global_atomic_fadd_f32" => relaxed("S(global S *, S)", &[Float], FAdd),
        "global_atomic_fadd_f64" => relaxed("S(global S *, S)", &[Double], FAdd),
        "global_atomic_fmin_f64" => relaxed("S(global S *, S)", &[Double], FMin),
        "global_atomic_fmax_f64" => relaxed("S(global S *, S)", &[Double], FMax),
        _ => return None,
    };
    Some(builtin.accessing_pointees())
}

fn relaxed(signature: &'static str, types: &'static [Scalar], op: AtomicOp) -> Builtin {
    Builtin::new(signature, types, move |call| update_float(call, op, MemoryOrder::Relaxed))
}

/// An order follows the value. The scope and whether it is volatile change nothing for local memory.
fn ordered(op: AtomicOp) -> Builtin {
    let builtin = Builtin::new("S(local S *, S, int, int, bool)", &[Float], move |call| {
        with_order(call, 2, |order| update_float(call, op, order))
    });
    builtin.immediates(&[2, 3, 4])
}
