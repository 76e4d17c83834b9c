//! Reads SPIR-V modules for OpenCL.
#![forbid(unsafe_code)]

mod words;

pub use words::{Instruction, MAX_MODULE_BYTES, VERSIONS, Words, is_module};
