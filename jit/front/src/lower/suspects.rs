//! Guards for arithmetic that is suspect: signed overflow, shifts by the width or more, and the making of NaNs.

use crate::ast::{Arithmetic, Expr, ExprKind};
use crate::types::element;
use std::sync::Arc;
use wavegrind_ir::{Binary, Builder, Compare, Hazard, Scalar, Value, Values};

/// The built-in functions that can make a NaN from finite numbers, or from one infinity.
const MAKERS_OF_NANS: &str = "acos acosh acospi asin asinpi atanh cos cospi divide fmod log log10 log1p log2 normalize pow \
    powr remainder remquo rootn rsqrt sin sincos sinpi smoothstep sqrt tan tanpi tgamma";

/// For an operator or a built-in that has made `results` from the values of its operands.
pub(super) fn guard(builder: &mut Builder, expr: &Expr, operands: &[Values], results: &[Value]) {
    let Some(scalar) = element(&expr.ty) else { return };
    let is_signed = matches!(scalar, Scalar::Int | Scalar::Long);
    let is_float = matches!(scalar, Scalar::Float | Scalar::Double);
    for (index, &result) in results.iter().enumerate() {
        let operand = |number: usize| operands[number][index];
        match &expr.kind {
            ExprKind::Arithmetic(Arithmetic::ShiftLeft | Arithmetic::ShiftRight, _) => {
                shift(builder, result, operand(1))
            }
            ExprKind::Arithmetic(op, _) if is_signed => signed(builder, *op, operand(0), operand(1), result),
            ExprKind::Negate(_) if is_signed => {
                let zero = builder.int(scalar.value_type(), 0);
                signed(builder, Arithmetic::Subtract, zero, operand(0), result);
            }
            ExprKind::Arithmetic(Arithmetic::Divide, _) if is_float => {
                new_nan(builder, "/".into(), result, &[operand(0), operand(1)]);
            }
            ExprKind::Builtin(overload, _)
                if is_float && MAKERS_OF_NANS.split(' ').any(|own| own == stem(&overload.name)) =>
            {
                let takes_all = stem(&overload.name) == "normalize";
                let own = operands.iter().flat_map(|all| all.get(index..=index).filter(|_| !takes_all).unwrap_or(all));
                let floats = Values::from_iter(own.copied().filter(|&value| builder.ty(value).is_float()));
                new_nan(builder, overload.name.clone(), result, &floats);
            }
            _ => {}
        }
    }
}

fn stem(name: &str) -> &str {
    ["native_", "half_", "fast_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
}

fn shift(builder: &mut Builder, result: Value, count: Value) {
    let width = builder.int(builder.ty(count), builder.ty(result).bits().into());
    let is_wide = builder.compare(Compare::ULe, width, count);
    builder.guard(Hazard::WideShift, is_wide, &[result, count]);
}

fn signed(builder: &mut Builder, op: Arithmetic, a: Value, b: Value, result: Value) {
    let ty = builder.ty(a);
    let zero = builder.int(ty, 0);
    let (op, overflows) = match op {
        Arithmetic::Add | Arithmetic::Subtract => {
            let is_add = matches!(op, Arithmetic::Add);
            // Adding makes a number less exactly if the addend is negative.
            let [low, high] = if is_add { [result, a] } else { [a, result] };
            let has_fallen = builder.compare(Compare::SLt, low, high);
            let should_fall = builder.compare(Compare::SLt, b, zero);
            (if is_add { Binary::Add } else { Binary::Sub }, builder.binary(Binary::Xor, has_fallen, should_fall))
        }
        Arithmetic::Multiply => {
            let high = builder.binary(Binary::SMulHigh, a, b);
            let top = builder.int(ty, (ty.bits() - 1).into());
            let sign = builder.binary(Binary::AShr, result, top);
            (Binary::Mul, builder.compare(Compare::Ne, high, sign))
        }
        Arithmetic::Divide | Arithmetic::Remainder => {
            let least = builder.int(ty, 1 << (ty.bits() - 1));
            let minus_one = builder.int(ty, -1);
            let is_least = builder.compare(Compare::Eq, a, least);
            let negates = builder.compare(Compare::Eq, b, minus_one);
            let op = if matches!(op, Arithmetic::Divide) { Binary::SDiv } else { Binary::SRem };
            (op, builder.binary(Binary::And, is_least, negates))
        }
        _ => return,
    };
    builder.guard(Hazard::SignedOverflow(op), overflows, &[a, b]);
}

fn new_nan(builder: &mut Builder, maker: Arc<str>, result: Value, operands: &[Value]) {
    let mut is_new = builder.compare(Compare::FNe, result, result);
    for &operand in operands {
        let is_number = builder.compare(Compare::FEq, operand, operand);
        is_new = builder.binary(Binary::And, is_new, is_number);
    }
    builder.guard(Hazard::NewNan(maker), is_new, &[&[result], operands].concat());
}
