//! The OpenCL C built-in library: which overload a call means, and the IR that computes it.
//!
//! Each family of functions has a module whose `find` maps a name to a signature and a body, so a
//! build pays only for the functions that it uses. Short bodies are emitted inline; the others call
//! `wavegrind-maths` or a device service.
// A test compares `printf` with the C library's.
#![cfg_attr(not(test), forbid(unsafe_code))]

mod amdgcn;
mod atomic;
mod builtin;
mod call;
mod clang;
mod convert;
mod expr;
mod geometric;
mod group;
mod image;
mod integer;
mod maths;
mod media;
mod memory;
pub mod operators;
mod overload;
mod printf;
mod relational;
mod signature;
pub mod suspects;
#[cfg(test)]
mod tests;
mod work_item;

pub use amdgcn::{Processor, explain_absence};
pub use atomic::{AtomicCall, emit_atomic};
pub use image::{READ_INTEGERS, WRITE_INTEGERS};
pub use memory::WAIT_FOR_WIDE_EVENTS;
pub use overload::Overload;
pub use printf::{Mismatch, emit_printf, find_mismatch, format_printf};
pub use wavegrind_maths::half::f64_to_half;

use builtin::Builtin;
use expr::Code;
use std::cell::RefCell;
use std::sync::Arc;
use wavegrind_ir::{Builder, BuiltinCall, CType, Scalar, Target, Value};

/// The dialect that a program is written in, which decides what built-ins it sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language {
    /// As `__OPENCL_C_VERSION__`: 120 for OpenCL C 1.2.
    pub version: u32,
    pub target: Target,
    pub fp16: bool,
    pub fp64: bool,
    pub generic_address_space: bool,
    pub images: bool,
    pub subgroups: bool,
    pub amd_media_ops: bool,
    /// The chip whose `__builtin_amdgcn_*` functions it has.
    pub processor: Option<Processor>,
}

impl Default for Language {
    fn default() -> Self {
        Self {
            version: 120,
            target: Target::default(),
            fp16: true,
            fp64: true,
            generic_address_space: false,
            images: true,
            subgroups: true,
            amd_media_ops: true,
            processor: Some(Processor::GFX906),
        }
    }
}

fn find(name: &str, language: &Language) -> Option<Builtin> {
    const FAMILIES: [fn(&str, &Language) -> Option<Builtin>; 13] = [
        work_item::find,
        integer::find,
        maths::find,
        geometric::find,
        relational::find,
        convert::find,
        memory::find,
        atomic::find,
        group::find,
        image::find,
        media::find,
        amdgcn::find,
        clang::find,
    ];
    FAMILIES.iter().find_map(|find| find(name, language))
}

/// Whether [`resolve`] knows this name. `printf` is apart: see [`emit_printf`].
pub fn is_builtin(name: &str, language: &Language) -> bool {
    find(name, language).is_some()
}

/// Chooses the overload for arguments of these types, arrays having decayed to pointers.
pub fn resolve(name: &str, args: &[CType], language: &Language) -> Result<Overload, String> {
    let builtin = find(name, language).ok_or_else(|| format!("`{name}` is not a built-in function"))?;
    overload::choose(name, builtin, args, language)
}

/// Emits a call whose arguments have been converted to `overload.params`, with one value for each
/// vector component. It may add blocks and leave the builder in the last of them.
pub fn emit(overload: &Overload, builder: &mut Builder, args: &[Vec<Value>]) -> Vec<Value> {
    let first_value = builder.function.values.len();
    let results = call::emit(overload, Code::new(&RefCell::new(&mut *builder)), args);
    mark(builder, overload.name.clone(), call::held_as(&overload.result), first_value);
    results
}

/// Converts a scalar as a C cast does.
pub fn convert_scalar(builder: &mut Builder, value: Value, from: Scalar, to: Scalar) -> Value {
    let first_value = builder.function.values.len();
    let result = Code::new(&RefCell::new(&mut *builder)).wrap(value, from).cast(to).value;
    if from.is_float() && !to.is_float() {
        mark(builder, BuiltinCall::CAST.into(), to, first_value);
    }
    if from.is_float() && !to.is_float() && to != Scalar::Bool {
        let builder = RefCell::new(builder);
        let code = Code::new(&builder);
        convert::guard_conversion(code.wrap(value, from), code.wrap(result, to));
    }
    result
}

/// Records that the values from `first_value` on are the expansion of a built-in.
fn mark(builder: &mut Builder, name: Arc<str>, result: Scalar, first_value: usize) {
    let values = first_value..builder.function.values.len();
    builder.function.builtins.push(BuiltinCall { name, result, values });
}
