//! What SPIR-V and LLVM IR have in common: typed SSA with vectors, records, flat pointers and debug records.
//!
//! A reader of either writes a [`Program`] through a [`Writer`], and [`lower`] makes our IR of what its kernels reach.
//! That restores what the source said and the compiler has hidden: narrow accesses, statements, and the bounds of inner
//! arrays. Nothing here trusts the input, or does I/O.
#![forbid(unsafe_code)]

mod debug;
mod debug_types;
mod extent;
mod files;
mod lower;
mod program;
pub mod types;
mod writer;

pub use debug::{CallId, DebugScope, DebugVariable, Location, ScopeId};
pub use debug_types::{DebugType, DebugTypes, Encoding, MAX_DEBUG_DEPTH, Member, TypeRecords};
pub use files::{FileId, FileReader, Files};
pub use lower::{Settings, lower};
pub use program::*;
pub use writer::Writer;
