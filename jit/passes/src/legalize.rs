//! Takes the front end's IR down to the smaller set of operations that later passes handle.

use crate::Mode;
use crate::rewrite::Rewriter;
use wavegrind_ir::*;

pub fn run(function: &mut Function, target: Target, mode: Mode) {
    Rewriter::new(function, &Cfg::new(function)).run(|r, mut inst| {
        let narrow = inst.args.first().is_some_and(|&arg| matches!(r.ty(arg), Type::I8 | Type::I16));
        match inst.op {
            Op::Statement(_) if mode == Mode::Optimize => {}
            Op::CheckDivisor => {
                let zero = r.constant(r.ty(inst.args[0]), 0);
                inst.args[0] = r.compare(Compare::Eq, inst.args[0], zero);
                r.push(Inst { op: Op::Guard(Hazard::DivisionByZero), ..inst });
            }
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) if narrow => match widen(r, &inst.op, &inst.args) {
                Some(result) => r.replace(inst.results[0], result),
                None => r.push(inst),
            },
            _ if target.flush_denormals && inst.op.is_arithmetic() => adapt(r, inst, true),
            Op::Library(_) => adapt(r, inst, false),
            _ => r.push(inst),
        }
    });
}

/// Does 8- and 16-bit arithmetic in 32 bits, where zero-extended lanes would not do as they are.
fn widen(r: &mut Rewriter, op: &Op, args: &[Value]) -> Option<Value> {
    use Binary::*;
    let ty = r.ty(args[0]);
    let bits = u64::from(ty.bits());
    let extension = match op {
        Op::Binary(And | Or | Xor | UMin | UMax) => return None,
        Op::Binary(SMulHigh | SDiv | SRem | AShr | SMin | SMax) => Convert::SignExtend,
        Op::Compare(Compare::SLt | Compare::SLe) => Convert::SignExtend,
        Op::Compare(_) => return None,
        _ => Convert::ZeroExtend,
    };
    let a = r.convert(extension, args[0], Type::I32);
    let b = r.convert(extension, args[args.len() - 1], Type::I32);
    let wide = match *op {
        Op::Compare(op) => return Some(r.compare(op, a, b)),
        Op::Unary(Unary::LeadingZeros) => {
            let zeros = r.unary(Unary::LeadingZeros, a);
            r.binary_with(Sub, zeros, 32 - bits)
        }
        Op::Unary(Unary::TrailingZeros) => {
            let stopped = r.binary_with(Or, a, 1 << bits);
            r.unary(Unary::TrailingZeros, stopped)
        }
        Op::Unary(op) => r.unary(op, a),
        Op::Binary(UMulHigh | SMulHigh) => {
            let product = r.binary(Mul, a, b);
            r.binary_with(LShr, product, bits)
        }
        Op::Binary(op @ (Shl | LShr | AShr)) => {
            let count = r.binary_with(And, b, bits - 1);
            r.binary(op, a, count)
        }
        Op::Binary(RotateLeft) => {
            let count = r.binary_with(And, b, bits - 1);
            let shifted = r.binary(Shl, a, count);
            let carried = r.binary_with(LShr, shifted, bits);
            r.binary(Or, shifted, carried)
        }
        Op::Binary(op) => r.binary(op, a, b),
        _ => return None,
    };
    Some(r.convert(Convert::Truncate, wide, ty))
}

/// Passes a library function's `Bool`s as lanes, and with `flush` takes `float` denormals to zero.
fn adapt(r: &mut Rewriter, mut inst: Inst, flush: bool) {
    let is_library = matches!(inst.op, Op::Library(_));
    for arg in &mut inst.args {
        match r.ty(*arg) {
            Type::Bool if is_library => *arg = r.convert(Convert::SignExtend, *arg, Type::I32),
            Type::F32 if flush => *arg = r.unary(Unary::FlushDenormal, *arg),
            _ => {}
        }
    }
    let wanted = inst.results.clone();
    for result in &mut inst.results {
        let ty = r.ty(*result);
        *result = r.function.new_value(if ty == Type::Bool && is_library { Type::I32 } else { ty });
    }
    let raw = inst.results.clone();
    r.push(inst);
    for (wanted, raw) in wanted.into_iter().zip(raw) {
        let raw = r.current(raw);
        let adapted = match r.ty(wanted) {
            Type::Bool if is_library => {
                let zero = r.constant(Type::I32, 0);
                r.compare(Compare::Ne, raw, zero)
            }
            Type::F32 if flush => r.unary(Unary::FlushDenormal, raw),
            _ => raw,
        };
        r.replace(wanted, adapted);
    }
}
