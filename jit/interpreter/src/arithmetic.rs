//! Operations whose results depend on their operands alone.

use crate::{Unsupported, Word};
use smallvec::{SmallVec, smallvec};
use wavegrind_ir::{
    AtomicOp, Binary, Convert, Function, Inst, LaneFunction, Lanes, MAX_LANES, Op, Target, Type, Unary, Value,
};
use wavegrind_passes::evaluate::{binary, evaluate, rare_atomic, unary};

pub type Words = SmallVec<[Word; 4]>;
type Bits = SmallVec<[u64; 4]>;

/// The results of one of a function's instructions.
pub fn compute(target: Target, function: &Function, inst: &Inst, args: &[Word]) -> Result<Words, Unsupported> {
    let flushes = target.flush_denormals && inst.op.is_arithmetic();
    let flush = |bits: u64, value: Value| match function.ty(value) {
        Type::F32 if flushes => unary(Unary::FlushDenormal, Type::F32, bits),
        _ => bits,
    };
    let operands: Bits = args.iter().zip(&inst.args).map(|(word, &arg)| flush(word.bits, arg)).collect();
    let results = compute_bits(target, function, inst, &operands)?;

    let undefined = if args.iter().all(|arg| arg.is_defined()) { 0 } else { u64::MAX };
    let word = |(bits, &result): (u64, &Value)| Word { bits: flush(bits, result), undefined };
    Ok(results.into_iter().zip(&inst.results).map(word).collect())
}

fn compute_bits(target: Target, function: &Function, inst: &Inst, operands: &[u64]) -> Result<Bits, Unsupported> {
    let result = match (&inst.op, operands) {
        (Op::Library(library), _) => return call_library(library, operands),
        (Op::PtrAdd, &[pointer, bytes]) => pointer.wrapping_add(bytes) & target.size_type().mask(),
        (Op::PtrDiff, &[a, b]) => a.wrapping_sub(b),
        (Op::Convert(Convert::PtrToInt | Convert::IntToPtr | Convert::Bitcast), &[bits]) => bits,
        (Op::Select, &[condition, then, otherwise]) => match condition {
            0 => otherwise,
            _ => then,
        },
        (op @ (Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Convert(_) | Op::Fma), _) => {
            evaluate(op, function.ty(inst.args[0]), function.ty(inst.results[0]), operands)
                .ok_or(Unsupported::OptimizedCode)?
        }
        _ => return Err(Unsupported::OptimizedCode),
    };
    Ok(smallvec![result])
}

/// The library works on wavefronts, so this calls it with only lane 0 active.
fn call_library(library: &LaneFunction, operands: &[u64]) -> Result<Bits, Unsupported> {
    if library.lanes != Lanes::Independent {
        return Err(Unsupported::SubGroupFunctions);
    }
    // A lane holds `true` as all ones.
    let as_lanes = |(&bits, &ty): (&u64, &Type)| [if ty == Type::Bool { bits.wrapping_neg() } else { bits }; MAX_LANES];
    let args = Vec::from_iter(operands.iter().zip(library.params).map(as_lanes));
    let results = wavegrind_maths::call(library, &args, 1);
    let first_lane = |(lanes, &ty): (&[u64; MAX_LANES], &Type)| with_canonical_nan(ty, lanes[0] & ty.mask());
    Ok(results.iter().zip(library.results).map(first_lane).collect())
}

fn with_canonical_nan(ty: Type, bits: u64) -> u64 {
    let is_nan = match ty {
        Type::F32 => f32::from_bits(bits as u32).is_nan(),
        Type::F64 => f64::from_bits(bits).is_nan(),
        _ => false,
    };
    if is_nan { ty.canonical_nan() } else { bits }
}

/// What an atomic operation stores, given what memory held. `None` if it stores nothing.
pub fn atomic_update(op: AtomicOp, ty: Type, old: Word, operands: &[Word]) -> Option<Word> {
    let is_defined = old.is_defined() && operands.iter().all(|operand| operand.is_defined());
    let combine = match op {
        AtomicOp::Load => return None,
        AtomicOp::Store | AtomicOp::Exchange => return Some(operands[0]),
        _ if !is_defined => return Some(Word::UNDEFINED),
        AtomicOp::CompareExchange => return (old == operands[0]).then_some(operands[1]),
        AtomicOp::Add => Binary::Add,
        AtomicOp::Sub => Binary::Sub,
        AtomicOp::And => Binary::And,
        AtomicOp::Or => Binary::Or,
        AtomicOp::Xor => Binary::Xor,
        AtomicOp::SMin => Binary::SMin,
        AtomicOp::SMax => Binary::SMax,
        AtomicOp::UMin => Binary::UMin,
        AtomicOp::UMax => Binary::UMax,
        _ => return Some(Word::from(rare_atomic(op, ty, old.bits, operands[0].bits))),
    };
    Some(Word::from(binary(combine, ty, old.bits, operands[0].bits) & ty.mask()))
}
