//! `printf`: the call in a kernel, and the text that it produces.

mod format;
mod mismatch;
mod number;
mod specification;
#[cfg(test)]
mod tests;

pub use format::format_printf;
pub use mismatch::{Mismatch, find_mismatch};

use crate::convert_scalar;
use std::sync::Arc;
use wavegrind_ir::{Builder, CType, Op, Printf, Scalar, Service, Type, Value};

/// Emits a call of `printf`, applying the default argument promotions, and returns its `int` result.
pub fn emit_printf(builder: &mut Builder, format: &[u8], args: &[(CType, Vec<Value>)]) -> Value {
    let mut arguments = Vec::new();
    let mut operands = Vec::new();
    for (ty, values) in args {
        match *ty {
            CType::Scalar(from) if from < Scalar::Int => {
                arguments.push(CType::Scalar(Scalar::Int));
                operands.push(convert_scalar(builder, values[0], from, Scalar::Int));
            }
            // Floats keep their type: widening them when they are printed gives the same text.
            _ => {
                arguments.push(ty.clone());
                operands.extend(values);
            }
        }
    }
    let printf = Printf { format: format.to_vec(), arguments };
    builder.value(Op::Service(Service::Printf(Arc::new(printf))), &operands, Type::I32)
}
