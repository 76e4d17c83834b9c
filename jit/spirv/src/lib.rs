//! Reads SPIR-V modules for OpenCL.
//!
//! It only decodes, into a [`wavegrind_lowlevel::Program`]. `reader` makes two passes: the first notes the names, decorations
//! and debug records, which may be used before they are defined, and the second reads the rest. A function that cannot be read
//! is an error only if a kernel reaches it. `words` and `specialise` also serve those who only pass a module on.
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
pub use words::{Instruction, VERSIONS, Words, is_module};
