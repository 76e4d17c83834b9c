//! Reads the text of the LLVM IR that clang 15 or later makes of HIP, for `amdgcn`. It links no LLVM.
#![forbid(unsafe_code)]

mod calls;
mod debug;
mod device_library;
mod functions;
mod instructions;
mod intrinsics;
mod masks;
mod module;
mod odd_widths;
mod synchronisation;
mod tokens;
mod types;
mod values;
mod vocabulary;

pub use module::{MAX_MODULE_BYTES, is_module, read};
