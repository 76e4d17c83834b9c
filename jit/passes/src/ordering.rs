//! Turns `<` and `<=` into [`Op::LanesLess`] where each side is a plain varying value plus a uniform one, as in a
//! bounds test. The range of the varying value then often decides the comparison for all lanes at once.

use crate::address::{DEPTH, split};
use crate::rewrite::Rewriter;
use wavegrind_ir::*;

/// Returns whether the instruction is such a comparison, and has been replaced.
pub fn replace(r: &mut Rewriter, inst: &Inst) -> bool {
    let Op::Compare(op) = inst.op else { return false };
    let Some(result) = lanes_less(r, op, inst.args[0], inst.args[1]) else { return false };
    r.replace(inst.results[0], result);
    true
}

fn lanes_less(r: &mut Rewriter, op: Compare, a: Value, b: Value) -> Option<Value> {
    let ty = r.ty(a);
    let varies = r.is_varying(a) || r.is_varying(b);
    if !matches!(ty, Type::I32 | Type::I64) || matches!(op, Compare::Eq | Compare::Ne) || !varies {
        return None;
    }
    let or_equal = matches!(op, Compare::SLe | Compare::ULe);
    let [a, b] = if or_equal { [b, a] } else { [a, b] }.map(|side| split(r, side, DEPTH));
    let lanes = match ty {
        Type::I32 if r.definition(a.0).is_none() && r.definition(b.0).is_none() => [a.0, b.0],
        Type::I64 => [narrow(r, a.0)?, narrow(r, b.0)?],
        _ => return None,
    };
    let [a_lanes, b_lanes] =
        lanes.map(|side| if r.is_local_id(side) { r.make(Op::Summarize, &[side], Type::I32) } else { side });
    let sign_flip = if matches!(op, Compare::ULt | Compare::ULe) { 1 << (ty.bits() - 1) } else { 0 };
    let [x, y] = [a.1, b.1].map(|addend| r.binary_with(Binary::Add, addend, sign_flip));
    let less = r.make(Op::LanesLess, &[a_lanes, x, b_lanes, y], Type::Bool);
    Some(if or_equal { r.unary(Unary::Not, less) } else { less })
}

/// The `I32` behind a wide local id, or behind 0.
fn narrow(r: &mut Rewriter, wide: Value) -> Option<Value> {
    match r.definition(wide) {
        Some((Op::Convert(Convert::ZeroExtend | Convert::SignExtend), [id, ..])) if r.is_local_id(id) => Some(id),
        _ => (r.bits(wide) == Some(0)).then(|| r.constant(Type::I32, 0)),
    }
}
