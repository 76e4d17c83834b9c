//! One way into all front ends. A unit's first bytes tell its language, and callers need not know it.
#![forbid(unsafe_code)]

mod compiled;
mod expression;

pub use expression::expression;
use wavegrind_front as front;
pub use wavegrind_front::{Built, Compiled, Environment, Reader, Unit};

/// Whether a unit is another compiler's output, and no text of the user's.
pub fn is_compiled(source: &[u8]) -> bool {
    wavegrind_spirv::is_module(source) || wavegrind_llvm::is_module(source)
}

/// What the name of a unit's file ends in.
pub fn file_extension(source: &[u8]) -> &'static str {
    match source {
        _ if wavegrind_spirv::is_module(source) => "spv",
        _ if wavegrind_llvm::is_module(source) => "ll",
        _ => "cl",
    }
}

/// Compiles units and links them.
pub fn build(environment: &Environment, units: &[Unit], reader: Reader) -> Built {
    match units.iter().filter(|unit| is_compiled(&unit.source)).count() {
        0 => front::build(environment, units, reader),
        count if count == units.len() => compiled::build(environment, units, reader),
        _ => Built {
            log: "error: a program from source cannot be linked with one from SPIR-V; compile both to SPIR-V\n".into(),
            headers_read: Vec::new(),
            module: None,
        },
    }
}

/// Checks one unit, which may use functions and variables that it does not define.
pub fn compile(environment: &Environment, unit: &Unit, reader: Reader) -> Compiled {
    if is_compiled(&unit.source) {
        compiled::compile(environment, unit, reader)
    } else {
        front::compile(environment, unit, reader)
    }
}

/// The unit with nothing left to include, or the log if that fails.
pub fn self_contained(environment: &Environment, unit: &Unit, reader: Reader) -> Result<Vec<u8>, String> {
    if is_compiled(&unit.source) {
        Ok(unit.source.clone())
    } else {
        front::preprocess(environment, unit, reader).map(String::into_bytes)
    }
}
