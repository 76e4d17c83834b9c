//! Reads the text of the LLVM IR that clang 15 or later makes of HIP, for `amdgcn`. It links no LLVM.
//!
//! It only decodes, into a [`wavegrind_lowlevel::Program`]. `module` makes two passes: the first notes the types, metadata
//! and symbols, which may be used before they are defined, and the second reads the functions. A function that cannot be read
//! is an error only if a kernel reaches it.
#![forbid(unsafe_code)]

mod calls;
mod debug;
mod device_library;
mod functions;
mod instructions;
mod intrinsics;
mod masks;
mod memory;
mod module;
mod odd_widths;
mod synchronisation;
mod tokens;
mod types;
mod values;
mod vocabulary;

pub use module::{is_module, read};
