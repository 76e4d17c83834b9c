//! Reads SPIR-V modules for OpenCL.
#![forbid(unsafe_code)]

mod specialise;
mod words;

pub use specialise::{constant_sizes, specialise};
pub use words::{Instruction, MAX_MODULE_BYTES, VERSIONS, Words, is_module};
