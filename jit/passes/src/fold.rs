//! Constant folding and algebraic identities. None of them changes a bit of any result.

use crate::evaluate::{self, evaluate};
use crate::rewrite::Rewriter;
use smallvec::SmallVec;
use wavegrind_ir::{Binary, Compare, Convert, Op, Type, Unary, Value};

/// How far a truncation is pushed into the expression that it cuts.
const TRUNCATION_DEPTH: u32 = 6;

/// A simpler value that equals the operation, if there is one.
pub fn fold(r: &mut Rewriter, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
    if let Some(known) = args.iter().map(|&arg| r.bits(arg)).collect::<Option<SmallVec<[u64; 3]>>>()
        && let Some(bits) = evaluate(op, r.ty(*args.first()?), ty, &known)
    {
        return Some(r.constant(ty, bits));
    }
    match (op, args) {
        (&Op::Unary(op), &[a]) => unary(r, op, a),
        (&Op::Binary(op), &[a, b]) => binary(r, op, a, b),
        (&Op::Compare(op), &[a, b]) => compare(r, op, a, b),
        (&Op::Convert(op), &[a]) => convert(r, op, a, ty),
        (Op::Select, &[condition, a, b]) => select(r, condition, a, b),
        (Op::PtrAdd, &[pointer, bytes]) => ptr_add(r, pointer, bytes),
        _ => None,
    }
}

fn unary(r: &mut Rewriter, op: Unary, a: Value) -> Option<Value> {
    match (op, r.definition(a)?) {
        (Unary::Not | Unary::FNeg, (Op::Unary(inner), [x, ..])) if inner == op => Some(x),
        (Unary::FlushDenormal, (Op::Unary(Unary::FlushDenormal), _)) => Some(a),
        _ => None,
    }
}

fn binary(r: &mut Rewriter, op: Binary, a: Value, b: Value) -> Option<Value> {
    use Binary::*;
    if matches!(op, Add | Mul | And | Or | Xor | UMin | UMax | SMin | SMax) && r.bits(a).is_some() {
        return Some(r.binary(op, b, a));
    }
    if let Some(constant) = r.bits(b) {
        return binary_with_constant(r, op, a, constant);
    }
    let ty = r.ty(a);
    match (op, r.definition(b)) {
        (And | Or, _) if a == b => Some(a),
        (Sub | Xor, _) if a == b => Some(r.constant(ty, 0)),
        (Xor, _) => merge(r, a, b).or_else(|| merge(r, b, a)),
        (Shl | LShr | AShr | RotateLeft, Some((Op::Binary(And), [count, mask, _])))
            if r.bits(mask) == Some(u64::from(ty.bits() - 1)) =>
        {
            Some(r.binary(op, a, count))
        }
        _ => None,
    }
}

/// Turns `old ^ (old ^ new) & mask` into a form whose masked bits do not seem to depend on `old`, which may be undefined.
fn merge(r: &mut Rewriter, old: Value, change: Value) -> Option<Value> {
    let (Op::Binary(Binary::And), [x, y, _]) = r.definition(change)? else { return None };
    let (new, mask) =
        [(x, y), (y, x)].into_iter().find_map(|(difference, mask)| match r.definition(difference)? {
            (Op::Binary(Binary::Xor), [own, new, _] | [new, own, _]) if own == old => Some((new, mask)),
            _ => None,
        })?;
    let others = r.binary_with(Binary::Xor, mask, r.ty(mask).mask());
    let kept = r.binary(Binary::And, old, others);
    let taken = r.binary(Binary::And, new, mask);
    Some(r.binary(Binary::Or, kept, taken))
}

fn binary_with_constant(r: &mut Rewriter, op: Binary, a: Value, constant: u64) -> Option<Value> {
    use Binary::*;
    let ty = r.ty(a);
    let power = constant.is_power_of_two().then(|| u64::from(constant.trailing_zeros()));
    Some(match (op, power) {
        (Add | Sub | Or | Xor, _) if constant == 0 => a,
        (Shl | LShr | AShr | RotateLeft, _) if constant.is_multiple_of(ty.bits().into()) => a,
        (Mul | And, _) if constant == 0 => r.constant(ty, 0),
        (And, _) if constant == ty.mask() => a,
        (Or, _) if constant == ty.mask() => r.constant(ty, constant),
        // Narrow lanes are zero-extended, which `Not` would not keep.
        (Xor, _) if constant == ty.mask() && !matches!(ty, Type::I8 | Type::I16) => r.unary(Unary::Not, a),
        (Sub, _) => r.binary_with(Add, a, constant.wrapping_neg()),
        (Mul, Some(power)) => r.binary_with(Shl, a, power),
        (UDiv, Some(power)) => r.binary_with(LShr, a, power),
        (URem, Some(_)) => r.binary_with(And, a, constant - 1),
        (SDiv | SRem, Some(power)) if ty.sign_extend(constant) > 0 => {
            let sign = r.binary_with(AShr, a, u64::from(ty.bits() - 1));
            let bias = r.binary_with(And, sign, constant - 1);
            let biased = r.binary(Add, a, bias);
            if op == SDiv {
                return Some(r.binary_with(AShr, biased, power));
            }
            let multiple = r.binary_with(And, biased, constant.wrapping_neg());
            r.binary(Sub, a, multiple)
        }
        (UDiv | URem | SDiv | SRem, None) if ty.sign_extend(constant) > 2 => {
            let quotient = divide_by_constant(r, matches!(op, SDiv | SRem), a, constant);
            if matches!(op, UDiv | SDiv) {
                return Some(quotient);
            }
            let multiple = r.binary_with(Mul, quotient, constant);
            r.binary(Sub, a, multiple)
        }
        (Add | And | Or | Xor, _) => match r.definition(a)? {
            (Op::Binary(inner), [x, first, _]) if inner == op => {
                r.binary_with(op, x, evaluate::binary(op, ty, r.bits(first)?, constant))
            }
            _ => return None,
        },
        _ => return None,
    })
}

/// Granlund and Montgomery's multiplication by the reciprocal, for a positive divisor that is no power of two.
fn divide_by_constant(r: &mut Rewriter, signed: bool, a: Value, divisor: u64) -> Value {
    use Binary::*;
    let bits = r.ty(a).bits();
    let log = divisor.ilog2();
    let reciprocal = |power: u32| ((u128::MAX >> (128 - power)) / u128::from(divisor) + 1) as u64;
    if signed {
        let high = r.binary_with(SMulHigh, a, reciprocal(bits + log));
        let product = r.binary(Add, high, a);
        let floor = r.binary_with(AShr, product, log.into());
        let sign = r.binary_with(AShr, a, (bits - 1).into());
        return r.binary(Sub, floor, sign);
    }
    let high = r.binary_with(UMulHigh, a, reciprocal(bits + log + 1));
    let rest = r.binary(Sub, a, high);
    let half = r.binary_with(LShr, rest, 1);
    let product = r.binary(Add, half, high);
    r.binary_with(LShr, product, log.into())
}

/// The condition of which a value is the extension, and the value's bits when it holds.
fn as_condition(r: &Rewriter, value: Value) -> Option<(Value, u64)> {
    match r.definition(value)? {
        (Op::Convert(Convert::ZeroExtend), [x, ..]) if r.ty(x) == Type::Bool => Some((x, 1)),
        (Op::Convert(Convert::SignExtend), [x, ..]) if r.ty(x) == Type::Bool => Some((x, r.ty(value).mask())),
        _ => None,
    }
}

fn compare(r: &mut Rewriter, op: Compare, a: Value, b: Value) -> Option<Value> {
    let ty = r.ty(a);
    if ty == Type::Bool {
        let differ = r.binary(Binary::Xor, a, b);
        return Some(if op == Compare::Ne { differ } else { r.unary(Unary::Not, differ) });
    }
    let constant = r.bits(b)?;
    let (condition, when_true) = as_condition(r, a)?;
    Some(match (evaluate::compare(op, ty, when_true, constant), evaluate::compare(op, ty, 0, constant)) {
        (true, false) => condition,
        (false, true) => r.unary(Unary::Not, condition),
        (always, _) => r.constant(Type::Bool, always.into()),
    })
}

fn convert(r: &mut Rewriter, op: Convert, a: Value, to: Type) -> Option<Value> {
    use Convert::*;
    let (inner, [x, ..]) = r.definition(a)?;
    Some(match (op, inner) {
        (Bitcast, Op::Convert(Bitcast)) if r.ty(x) == to => x,
        // The pointer keeps its allocation, as it does when it is copied whole.
        (IntToPtr, Op::Convert(PtrToInt)) => x,
        (ZeroExtend | SignExtend, Op::Convert(ZeroExtend)) => r.convert(ZeroExtend, x, to),
        (SignExtend, Op::Convert(SignExtend)) | (Truncate, Op::Convert(Truncate)) => r.convert(op, x, to),
        (Truncate, Op::Convert(extend @ (ZeroExtend | SignExtend))) => {
            r.convert(if r.ty(x).bits() > to.bits() { Truncate } else { extend }, x, to)
        }
        (Truncate, Op::Binary(_)) if to == Type::I32 && narrows_freely(r, a, TRUNCATION_DEPTH) => narrow(r, a),
        _ => return None,
    })
}

/// Whether the low half of a wide value can be had with no wide arithmetic. Index arithmetic in
/// `size_t` mostly can, and then takes half the vector instructions.
fn narrows_freely(r: &Rewriter, value: Value, depth: u32) -> bool {
    match r.definition(value) {
        Some((Op::Binary(Binary::Add | Binary::Sub | Binary::Mul), [a, b, _])) => {
            depth > 0 && narrows_freely(r, a, depth - 1) && narrows_freely(r, b, depth - 1)
        }
        Some((Op::Binary(Binary::Shl), [a, count, _])) => {
            depth > 0 && r.bits(count).is_some_and(|count| count < 32) && narrows_freely(r, a, depth - 1)
        }
        Some((op, _)) => matches!(op, Op::Convert(Convert::ZeroExtend | Convert::SignExtend)),
        None => true,
    }
}

fn narrow(r: &mut Rewriter, value: Value) -> Value {
    match r.definition(value) {
        Some((Op::Binary(op), [a, b, _])) => {
            let a = narrow(r, a);
            let b = narrow(r, b);
            r.binary(op, a, b)
        }
        _ => r.convert(Convert::Truncate, value, Type::I32),
    }
}

fn select(r: &mut Rewriter, condition: Value, a: Value, b: Value) -> Option<Value> {
    if let Some(holds) = r.bits(condition) {
        return Some(if holds != 0 { a } else { b });
    }
    if a == b {
        return Some(a);
    }
    if let Some((Op::Unary(Unary::Not), [opposite, ..])) = r.definition(condition) {
        return Some(r.select(opposite, b, a));
    }
    let ty = r.ty(a);
    match (r.bits(a), r.bits(b)) {
        (_, Some(0)) if ty == Type::Bool => Some(r.binary(Binary::And, condition, a)),
        (Some(1), _) if ty == Type::Bool => Some(r.binary(Binary::Or, condition, b)),
        (Some(1), Some(0)) if !ty.is_float() => Some(r.convert(Convert::ZeroExtend, condition, ty)),
        _ => None,
    }
}

fn ptr_add(r: &mut Rewriter, pointer: Value, bytes: Value) -> Option<Value> {
    let second = r.bits(bytes)?;
    if second == 0 {
        return Some(pointer);
    }
    let (Op::PtrAdd, [base, first, _]) = r.definition(pointer)? else { return None };
    let sum = r.constant(Type::I64, r.bits(first)?.wrapping_add(second));
    Some(r.make(Op::PtrAdd, &[base, sum], Type::Ptr))
}
