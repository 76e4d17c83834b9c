//! The operations on one component.

use super::value_type;
use crate::ast::{Arithmetic, Comparison};
use crate::types::element;
use wavegrind_builtins::convert_scalar;
use wavegrind_builtins::operators::widened;
use wavegrind_ir::{Binary, Builder, CType, Compare, Convert, Op, Scalar, Type, Value};

pub(super) fn operation(op: Arithmetic, scalar: Scalar) -> Binary {
    let pick = |float, signed, unsigned| match scalar.is_float() {
        true => float,
        false if scalar.is_signed_integer() => signed,
        false => unsigned,
    };
    match op {
        Arithmetic::Add => pick(Binary::FAdd, Binary::Add, Binary::Add),
        Arithmetic::Subtract => pick(Binary::FSub, Binary::Sub, Binary::Sub),
        Arithmetic::Multiply => pick(Binary::FMul, Binary::Mul, Binary::Mul),
        Arithmetic::Divide => pick(Binary::FDiv, Binary::SDiv, Binary::UDiv),
        Arithmetic::Remainder if scalar.is_signed_integer() => Binary::SRem,
        Arithmetic::Remainder => Binary::URem,
        Arithmetic::ShiftRight if scalar.is_signed_integer() => Binary::AShr,
        Arithmetic::ShiftRight => Binary::LShr,
        Arithmetic::ShiftLeft => Binary::Shl,
        Arithmetic::And => Binary::And,
        Arithmetic::Or => Binary::Or,
        Arithmetic::Xor => Binary::Xor,
    }
}

/// Pointers compare as unsigned integers do.
pub(super) fn compare(builder: &mut Builder, op: Comparison, a: Value, b: Value, scalar: Scalar) -> Value {
    let [equal, not_equal, less, less_equal] = match scalar.is_float() {
        true => [Compare::FEq, Compare::FNe, Compare::FLt, Compare::FLe],
        false if scalar.is_signed_integer() => [Compare::Eq, Compare::Ne, Compare::SLt, Compare::SLe],
        false => [Compare::Eq, Compare::Ne, Compare::ULt, Compare::ULe],
    };
    let a = widened(builder, a, scalar);
    let b = widened(builder, b, scalar);
    match op {
        Comparison::Equal => builder.compare(equal, a, b),
        Comparison::NotEqual => builder.compare(not_equal, a, b),
        Comparison::Less => builder.compare(less, a, b),
        Comparison::LessEqual => builder.compare(less_equal, a, b),
        Comparison::Greater => builder.compare(less, b, a),
        Comparison::GreaterEqual => builder.compare(less_equal, b, a),
    }
}

pub(super) fn convert(builder: &mut Builder, value: Value, from: &CType, to: &CType) -> Value {
    let size_type = builder.target.size_type();
    match (element(from), element(to)) {
        (Some(from), Some(to)) => convert_scalar(builder, value, from, to),
        (None, Some(Scalar::Bool)) => {
            let null = builder.int(Type::Ptr, 0);
            builder.compare(Compare::Ne, value, null)
        }
        (None, Some(to)) => {
            let address = builder.convert(Convert::PtrToInt, value, size_type);
            builder.resize(address, to.value_type(), false)
        }
        (Some(from), None) if value_type(to) == Type::Ptr => {
            let address = builder.resize(value, size_type, from.is_signed_integer());
            builder.convert(Convert::IntToPtr, address, Type::Ptr)
        }
        (Some(_), None) => builder.resize(value, value_type(to), false),
        (None, None) => value,
    }
}

/// `(a - b) / stride`, as a `ptrdiff_t`.
pub(super) fn distance(builder: &mut Builder, a: Value, b: Value, stride: i64) -> Value {
    let bytes = builder.value(Op::PtrDiff, &[a, b], Type::I64);
    let stride = builder.int(Type::I64, stride);
    let elements = builder.binary(Binary::SDiv, bytes, stride);
    builder.resize(elements, builder.target.size_type(), true)
}
