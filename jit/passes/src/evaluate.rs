//! What each arithmetic operation gives, on the bits of its operands.

use wavegrind_ir::{AtomicOp, Binary, Compare, Convert, Op, Type, Unary};

/// The result's bits, or `None` if the operation is not arithmetic. `from` is the first operand's type.
pub fn evaluate(op: &Op, from: Type, to: Type, args: &[u64]) -> Option<u64> {
    let bits = match (op, args) {
        (&Op::Unary(op), &[a]) => unary(op, from, a),
        (&Op::Binary(op), &[a, b]) => binary(op, from, a, b),
        (&Op::Compare(op), &[a, b]) => compare(op, from, a, b).into(),
        (&Op::Convert(op), &[a]) => convert(op, from, to, a)?,
        (Op::Fma, &[a, b, c]) if from == Type::F32 => round(from, single(a).mul_add(single(b), single(c)).into()),
        (Op::Fma, &[a, b, c]) => round(from, float(from, a).mul_add(float(from, b), float(from, c))),
        (Op::CanonicalNan, &[a, 0]) => a,
        (Op::CanonicalNan, &[a, ..]) => round(from, float(from, a)),
        _ => return None,
    };
    Some(bits & to.mask())
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// A float of either width.
fn float(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 { single(bits).into() } else { f64::from_bits(bits) }
}

/// One operation on floats, done in double precision and rounded again, is still correctly rounded.
fn round(ty: Type, value: f64) -> u64 {
    match ty {
        _ if value.is_nan() => ty.canonical_nan(),
        Type::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

#[inline(always)]
pub fn unary(op: Unary, ty: Type, a: u64) -> u64 {
    let sign = 1 << (ty.bits() - 1);
    match op {
        Unary::Not => !a,
        Unary::LeadingZeros => (a.leading_zeros() - (64 - ty.bits())).into(),
        Unary::TrailingZeros => a.trailing_zeros().min(ty.bits()).into(),
        Unary::Popcount => a.count_ones().into(),
        Unary::FNeg => a ^ sign,
        Unary::FAbs => a & !sign,
        Unary::Sqrt => round(ty, float(ty, a).sqrt()),
        Unary::Floor => round(ty, float(ty, a).floor()),
        Unary::Ceil => round(ty, float(ty, a).ceil()),
        Unary::Trunc => round(ty, float(ty, a).trunc()),
        Unary::RoundEven => round(ty, float(ty, a).round_ties_even()),
        Unary::FlushDenormal if single(a).is_subnormal() => a & sign,
        Unary::FlushDenormal => round(ty, float(ty, a)),
    }
}

/// What the reciprocal-based sequence of AMD's compiler makes of `dividend / 0`.
#[inline(always)]
pub(crate) fn quotient_by_zero(dividend: u64) -> u64 {
    if dividend == 0 { 2 } else { dividend.wrapping_add(1) }
}

#[inline(always)]
pub fn binary(op: Binary, ty: Type, a: u64, b: u64) -> u64 {
    let x = ty.sign_extend(a);
    let y = ty.sign_extend(b);
    let f = float(ty, a);
    let g = float(ty, b);
    let count = b as u32 % ty.bits();
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::UMulHigh => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        Binary::SMulHigh => ((i128::from(x) * i128::from(y)) >> ty.bits()) as u64,
        Binary::UDiv => a.checked_div(b).unwrap_or(quotient_by_zero(a)),
        Binary::URem => a.checked_rem(b).unwrap_or(a),
        Binary::SDiv if b == 0 && x < 0 => quotient_by_zero(x.unsigned_abs()).wrapping_neg(),
        Binary::SDiv if b == 0 => quotient_by_zero(a),
        Binary::SDiv => x.wrapping_div(y) as u64,
        Binary::SRem if b == 0 => a,
        Binary::SRem => x.wrapping_rem(y) as u64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::LShr => a >> count,
        Binary::AShr => (x >> count) as u64,
        Binary::RotateLeft => a << count | a >> ((ty.bits() - count) % ty.bits()),
        Binary::UMin => a.min(b),
        Binary::UMax => a.max(b),
        Binary::SMin => x.min(y) as u64,
        Binary::SMax => x.max(y) as u64,
        Binary::FAdd => round(ty, f + g),
        Binary::FSub => round(ty, f - g),
        Binary::FMul => round(ty, f * g),
        Binary::FDiv => round(ty, f / g),
        Binary::FMin => round(ty, if g < f || f.is_nan() { g } else { f }),
        Binary::FMax => round(ty, if f < g || f.is_nan() { g } else { f }),
    }
}

pub fn compare(op: Compare, ty: Type, a: u64, b: u64) -> bool {
    match op {
        Compare::Eq => a == b,
        Compare::Ne => a != b,
        Compare::ULt => a < b,
        Compare::ULe => a <= b,
        Compare::SLt => ty.sign_extend(a) < ty.sign_extend(b),
        Compare::SLe => ty.sign_extend(a) <= ty.sign_extend(b),
        Compare::FEq => float(ty, a) == float(ty, b),
        Compare::FNe => float(ty, a) != float(ty, b),
        Compare::FLt => float(ty, a) < float(ty, b),
        Compare::FLe => float(ty, a) <= float(ty, b),
    }
}

fn convert(op: Convert, from: Type, to: Type, a: u64) -> Option<u64> {
    let signed = from.sign_extend(a);
    let real = float(from, a);
    Some(match (op, to.is_wide()) {
        (Convert::ZeroExtend | Convert::Truncate, _) => a,
        (Convert::Bitcast, _) if from != Type::Ptr && to != Type::Ptr => a,
        (Convert::SignExtend, _) => signed as u64,
        (Convert::SignedToFloat, false) => (signed as f32).to_bits().into(),
        (Convert::SignedToFloat, true) => (signed as f64).to_bits(),
        (Convert::UnsignedToFloat, false) => (a as f32).to_bits().into(),
        (Convert::UnsignedToFloat, true) => (a as f64).to_bits(),
        (Convert::FloatToSigned, false) => real as i32 as u64,
        (Convert::FloatToSigned, true) => real as i64 as u64,
        (Convert::FloatToUnsigned, false) => (real as u32).into(),
        (Convert::FloatToUnsigned, true) => real as u64,
        (Convert::FloatToFloat, _) => round(to, real),
        (Convert::PtrToInt | Convert::IntToPtr, _) if a == 0 => 0,
        (Convert::PtrToInt | Convert::IntToPtr | Convert::Bitcast, _) => return None,
    })
}

/// What a counter that wraps, or an atomic on floats, leaves in a word of this integer type.
pub fn rare_atomic(op: AtomicOp, word: Type, old: u64, operand: u64) -> u64 {
    let float = if word.is_wide() { Type::F64 } else { Type::F32 };
    match op {
        AtomicOp::IncrementUpTo if old >= operand => 0,
        AtomicOp::IncrementUpTo => old + 1,
        AtomicOp::DecrementFrom if old == 0 || old > operand => operand,
        AtomicOp::DecrementFrom => old - 1,
        AtomicOp::FMin => binary(Binary::FMin, float, old, operand),
        AtomicOp::FMax => binary(Binary::FMax, float, old, operand),
        _ => binary(Binary::FAdd, float, old, operand),
    }
}
