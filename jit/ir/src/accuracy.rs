//! What decides how far a correct device's results may be from ours. Only a comparison with a device reads it.

use crate::{Function, Inst, Scalar};
use cranelift_entity::EntityRef;
use std::ops::Range;
use std::sync::Arc;

/// The build options that let a compiler change floating-point results, or forbid it to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatOptions {
    /// `-cl-unsafe-math-optimizations`, which `-cl-fast-relaxed-math` implies.
    pub unsafe_math: bool,
    pub finite_math_only: bool,
    pub no_signed_zeros: bool,
    pub denorms_are_zero: bool,
    pub correctly_rounded_divide_sqrt: bool,
}

/// A call of a built-in function, which the front end has expanded into instructions.
#[derive(Clone, Debug)]
pub struct BuiltinCall {
    /// As the program called it, after macros. A cast of a float to an integer is [`Self::CAST`].
    pub name: Arc<str>,
    /// The element type of its result.
    pub result: Scalar,
    /// The numbers of the values that its instructions define.
    pub values: Range<usize>,
}

impl BuiltinCall {
    pub const CAST: &str = "(cast)";
}

impl Function {
    /// The call whose expansion an instruction's results belong to. The passes do not keep this up.
    pub fn builtin_of(&self, inst: &Inst) -> Option<&BuiltinCall> {
        let value = inst.results.first()?.index();
        let call = self.builtins.get(self.builtins.partition_point(|call| call.values.end <= value))?;
        call.values.contains(&value).then_some(call)
    }
}
