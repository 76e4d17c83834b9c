//! Reads SPIR-V modules for OpenCL.
#![forbid(unsafe_code)]

mod atomics;
mod capabilities;
mod debug;
mod declarations;
mod decorations;
mod functions;
mod groups;
mod images;
mod inputs;
mod memory;
mod opencl_std;
mod operations;
mod reader;
mod specialise;
mod words;

pub use reader::read;
pub use specialise::{constant_sizes, specialise};
pub use words::{Instruction, MAX_MODULE_BYTES, VERSIONS, Words, is_module};
