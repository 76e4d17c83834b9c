//! Chooses the guards for arithmetic that is suspect.

use crate::ast::{Arithmetic, Expr, ExprKind};
use crate::types::element;
use wavegrind_builtins::suspects;
use wavegrind_ir::{Binary, Builder, Scalar, Value, Values};

/// For an operator or a built-in that has made `results` from the values of its operands.
pub(super) fn guard(builder: &mut Builder, expr: &Expr, operands: &[Values], results: &[Value]) {
    if let ExprKind::Builtin(overload, _) = &expr.kind {
        return suspects::builtin(builder, overload, operands, results);
    }
    let Some(scalar) = element(&expr.ty) else { return };
    let is_signed = matches!(scalar, Scalar::Int | Scalar::Long);
    let is_float = matches!(scalar, Scalar::Float | Scalar::Double);
    for (index, &result) in results.iter().enumerate() {
        let operand = |number: usize| operands[number][index];
        match &expr.kind {
            ExprKind::Arithmetic(Arithmetic::ShiftLeft | Arithmetic::ShiftRight, _) => {
                suspects::shift(builder, result, operand(1))
            }
            ExprKind::Arithmetic(op, _) if is_signed => {
                suspects::signed(builder, super::arithmetic::operation(*op, scalar), operand(0), operand(1), result)
            }
            ExprKind::Negate(_) if is_signed => {
                let zero = builder.int(scalar.value_type(), 0);
                suspects::signed(builder, Binary::Sub, zero, operand(0), result);
            }
            ExprKind::Arithmetic(Arithmetic::Divide, _) if is_float => {
                suspects::new_nan(builder, "/".into(), result, &[operand(0), operand(1)]);
            }
            _ => {}
        }
    }
}
