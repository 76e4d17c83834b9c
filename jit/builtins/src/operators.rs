//! C's operators on one component, where they take more than one instruction.

use crate::convert_scalar;
use wavegrind_ir::{Binary, Builder, Op, Scalar, Type, Unary, Value};

/// A `half` is computed with as a `float`.
pub fn widened(builder: &mut Builder, value: Value, scalar: Scalar) -> Value {
    if scalar == Scalar::Half { convert_scalar(builder, value, scalar, Scalar::Float) } else { value }
}

pub fn negate(builder: &mut Builder, value: Value, scalar: Scalar) -> Value {
    match scalar {
        Scalar::Float | Scalar::Double => builder.unary(Unary::FNeg, value),
        Scalar::Half => {
            let sign = builder.int(Type::I16, 0x8000);
            builder.binary(Binary::Xor, value, sign)
        }
        _ => {
            let zero = builder.int(scalar.value_type(), 0);
            builder.binary(Binary::Sub, zero, value)
        }
    }
}

pub fn binary(builder: &mut Builder, op: Binary, a: Value, b: Value, scalar: Scalar) -> Value {
    let divides = matches!(op, Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem);
    if divides && builder.function.known_bits(b).is_none_or(|bits| bits == 0) {
        builder.emit(Op::CheckDivisor, &[b], &[]);
    }
    let a = widened(builder, a, scalar);
    let b = widened(builder, b, scalar);
    let result = builder.binary(op, a, b);
    if scalar == Scalar::Half { convert_scalar(builder, result, Scalar::Float, scalar) } else { result }
}

/// `pointer + index * stride`. An index as wide as a pointer wraps as the pointer does, so it counts as signed.
pub fn offset(builder: &mut Builder, pointer: Value, index: Value, scalar: Scalar, stride: i64) -> Value {
    let size_type = builder.target.size_type();
    let is_full_width = builder.ty(index).bits() >= size_type.bits();
    let index = if is_full_width { builder.resize(index, size_type, false) } else { index };
    let is_signed = is_full_width || scalar.is_signed_integer();
    let bytes = match builder.function.known_bits(index) {
        Some(bits) => {
            let index = if is_signed { builder.ty(index).sign_extend(bits) } else { bits as i64 };
            builder.int(Type::I64, index.wrapping_mul(stride))
        }
        None => {
            let index = builder.resize(index, Type::I64, is_signed);
            let stride = builder.int(Type::I64, stride);
            builder.binary(Binary::Mul, index, stride)
        }
    };
    builder.ptr_add(pointer, bytes)
}
