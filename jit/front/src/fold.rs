//! Evaluates constant expressions. Nodes are folded as they are made, so only one level is looked at.

use crate::ast::{Arithmetic, Bits, Comparison, Expr, ExprKind, Object, StaticIndex};
use crate::types::{element, is_vector, width};
use std::cmp::Ordering;
use wavegrind_builtins::f64_to_half;
use wavegrind_ir::{CType, Scalar, little_endian};

pub(crate) fn from_integer(value: i128, scalar: Scalar) -> u64 {
    match scalar {
        Scalar::Bool => (value != 0).into(),
        Scalar::Float => (value as f32).to_bits().into(),
        Scalar::Half | Scalar::Double => from_float(value as f64, scalar),
        _ => value as u64 & scalar.value_type().mask(),
    }
}

/// Conversions to integers saturate as they do at run time, where narrow types go through `int`.
pub(crate) fn from_float(value: f64, scalar: Scalar) -> u64 {
    match scalar {
        Scalar::Half => f64_to_half(value).into(),
        Scalar::Float | Scalar::Double if value.is_nan() => scalar.value_type().canonical_nan(),
        Scalar::Float => (value as f32).to_bits().into(),
        Scalar::Double => value.to_bits(),
        Scalar::Bool => (value != 0.0).into(),
        Scalar::ULong => value as u64,
        Scalar::Long => value as i64 as u64,
        Scalar::UInt => (value as u32).into(),
        _ => from_integer((value as i32).into(), scalar),
    }
}

fn convert(bits: u64, from: Scalar, to: Scalar) -> u64 {
    match from {
        _ if from == to => bits,
        _ if from.is_float() => from_float(from.to_f64(bits), to),
        _ => from_integer(from.to_integer(bits), to),
    }
}

/// `None` for a division by zero, which is left for the run to report.
fn arithmetic(op: Arithmetic, a: u64, b: u64, scalar: Scalar) -> Option<u64> {
    if scalar.is_float() {
        // A double has more than twice a float's digits, so rounding twice does no harm.
        let a = scalar.to_f64(a);
        let b = scalar.to_f64(b);
        let value = match op {
            Arithmetic::Add => a + b,
            Arithmetic::Subtract => a - b,
            Arithmetic::Multiply => a * b,
            _ => a / b,
        };
        return Some(from_float(value, scalar));
    }
    let count = b % (8 * scalar.size());
    let a = scalar.to_integer(a);
    let b = scalar.to_integer(b);
    let value = match op {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a.wrapping_mul(b),
        Arithmetic::Divide => a.checked_div(b)?,
        Arithmetic::Remainder => a.checked_rem(b)?,
        Arithmetic::And => a & b,
        Arithmetic::Or => a | b,
        Arithmetic::Xor => a ^ b,
        Arithmetic::ShiftLeft => a << count,
        Arithmetic::ShiftRight => a >> count,
    };
    Some(from_integer(value, scalar))
}

fn compare(op: Comparison, a: u64, b: u64, scalar: Scalar) -> bool {
    let order = match scalar.is_float() {
        true => scalar.to_f64(a).partial_cmp(&scalar.to_f64(b)),
        false => Some(scalar.to_integer(a).cmp(&scalar.to_integer(b))),
    };
    match op {
        Comparison::Equal => order == Some(Ordering::Equal),
        Comparison::NotEqual => order != Some(Ordering::Equal),
        Comparison::Less => order.is_some_and(Ordering::is_lt),
        Comparison::LessEqual => order.is_some_and(Ordering::is_le),
        Comparison::Greater => order.is_some_and(Ordering::is_gt),
        Comparison::GreaterEqual => order.is_some_and(Ordering::is_ge),
    }
}

fn sign_bit(scalar: Scalar) -> u64 {
    1 << (8 * scalar.size() - 1)
}

fn fold_convert(operand: &Expr, to: &CType) -> Option<Bits> {
    match (element(&operand.ty), element(to)) {
        (Some(from), Some(to)) => Some(operand.bits()?.iter().map(|&bits| convert(bits, from, to)).collect()),
        // The usual definition of `offsetof`.
        (None, Some(to)) => match address(operand)? {
            (None, offset) => Some(Bits::from_elem(from_integer(offset.into(), to), 1)),
            _ => None,
        },
        (_, None) => operand.bits().filter(|bits| *to == CType::Sampler || *to != CType::Void && bits[0] == 0).cloned(),
    }
}

/// The value of a new node, if it is constant.
pub(crate) fn fold(kind: &ExprKind, ty: &CType) -> Option<Bits> {
    if let ExprKind::Convert(operand) = kind {
        return fold_convert(operand, ty);
    }
    let operands = kind.operands();
    let first = operands.first()?;
    let a = first.bits()?;
    let scalar = element(&first.ty)?;
    let result = element(ty)?;
    let pairs = || Some(a.iter().copied().zip(operands[1].bits()?.iter().copied()));
    let ones = result.value_type().mask();
    match kind {
        ExprKind::Swizzle(_, components) => {
            components.iter().map(|&index| a.get(usize::from(index)).copied()).collect()
        }
        ExprKind::Concatenate(parts) => {
            Some(parts.iter().map(Expr::bits).collect::<Option<Vec<_>>>()?.into_iter().flatten().copied().collect())
        }
        ExprKind::Negate(_) if scalar.is_float() => Some(a.iter().map(|bits| bits ^ sign_bit(scalar)).collect()),
        ExprKind::Negate(_) => Some(a.iter().map(|bits| bits.wrapping_neg() & ones).collect()),
        ExprKind::Not(_) => Some(a.iter().map(|bits| bits ^ ones).collect()),
        ExprKind::Arithmetic(op, _) => pairs()?.map(|(a, b)| arithmetic(*op, a, b, scalar)).collect(),
        ExprKind::Compare(op, _) => Some(pairs()?.map(|(a, b)| ones * u64::from(compare(*op, a, b, scalar))).collect()),
        ExprKind::Conditional(_) => operands[if a[0] != 0 { 1 } else { 2 }].bits().cloned(),
        ExprKind::Select(_) => {
            let arms = [operands[1].bits()?, operands[2].bits()?];
            Some((0..a.len()).map(|index| arms[usize::from(a[index] & sign_bit(scalar) == 0)][index]).collect())
        }
        ExprKind::Comma(_) => operands[1].bits().cloned(),
        _ => None,
    }
}

/// Whether a node that folds would set off a guard, were it computed.
pub(crate) fn is_hazardous(kind: &ExprKind, ty: &CType) -> bool {
    let operands = kind.operands();
    if operands.iter().any(|operand| matches!(operand.kind, ExprKind::Hazardous(..))) {
        return true;
    }
    let Some((first, to)) = operands.first().zip(element(ty)) else { return false };
    let Some((a, from)) = first.bits().zip(element(&first.ty)) else { return false };
    let fits = |value: i128| to.to_integer(from_integer(value, to)) == value;
    match kind {
        _ if to.is_float() || to == Scalar::Bool => false,
        ExprKind::Convert(_) if from.is_float() => {
            a.iter().map(|&bits| from.to_f64(bits)).any(|value| value.is_nan() || !fits(value as i128))
        }
        ExprKind::Arithmetic(op, _) => a.iter().zip(operands[1].bits().into_iter().flatten()).any(|(&a, &b)| {
            let [a, b] = [a, b].map(|bits| to.to_integer(bits));
            match op {
                Arithmetic::ShiftLeft | Arithmetic::ShiftRight => !(0..8 * i128::from(to.size())).contains(&b),
                _ if !to.is_signed_integer() => false,
                Arithmetic::Add => !fits(a + b),
                Arithmetic::Subtract => !fits(a - b),
                Arithmetic::Multiply => !fits(a * b),
                _ => false,
            }
        }),
        _ => false,
    }
}

/// A constant's bytes in memory, each component taking `size`.
pub(crate) fn bytes(bits: &Bits, size: u64) -> impl Iterator<Item = u8> {
    bits.iter().flat_map(move |bits| bits.to_le_bytes().into_iter().take(size as usize))
}

/// The value of `as_type` of a constant.
pub(crate) fn reinterpret(operand: &Expr, to: &CType) -> Option<Bits> {
    let mut bytes: Vec<u8> = bytes(operand.bits()?, element(&operand.ty)?.size()).collect();
    let size = element(to)?.size() as usize;
    bytes.resize(if is_vector(to) { size * width(to) } else { size }, 0);
    Some(bytes.chunks(size).map(little_endian).collect())
}

/// A constant pointer, or the address of an lvalue: an offset from a variable or from null.
pub(crate) fn address(expr: &Expr) -> Option<(Option<StaticIndex>, i64)> {
    let moved = |base: &Expr, bytes: i64| address(base).map(|(base, offset)| (base, offset.wrapping_add(bytes)));
    match &expr.kind {
        ExprKind::Constant(bits) | ExprKind::Hazardous(bits, _) => Some((None, bits[0] as i64)),
        ExprKind::Object(Object::Static(index), _) => Some((Some(*index), 0)),
        ExprKind::AddressOf(operand) | ExprKind::Dereference(operand) => address(operand),
        ExprKind::Convert(operand) if matches!(expr.ty, CType::Pointer(_)) => address(operand),
        ExprKind::Member(base, offset) if expr.lvalue.is_some() => moved(base, *offset as i64),
        ExprKind::Offset(operands, size) => moved(&operands[0], (operands[1].integer()? as i64).wrapping_mul(*size)),
        ExprKind::Conditional(operands) => address(&operands[if operands[0].integer()? != 0 { 1 } else { 2 }]),
        _ => None,
    }
}
