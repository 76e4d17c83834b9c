//! The trace format: one file with every call, command, byte and access of a run. `docs/internals/trace-format.md`
//! specifies it.
//!
//! The tool [`create`]s the file, each process appends to it through a [`Writer`], and the tool [`seal`]s
//! it with an index. A [`Trace`] reads it, sealed or not, and trusts nothing in it. Nothing here executes
//! a command.
#![forbid(unsafe_code)]

pub mod access;
mod chunk;
mod claims;
mod conceal;
mod error;
mod file;
mod model;
mod objects;
mod reader;
mod touch;
mod v1;
mod wire;
mod writer;

pub use claims::MAX_TEXT_BYTES;
pub use conceal::conceal;
pub use error::{Error, Result};
pub use file::{create, is_trace, seal};
pub use model::*;
pub use objects::{Contents, Object, Objects};
pub use reader::Trace;
pub use touch::{Touch, host_rect};
pub use writer::{PIECE_BYTES, Writer, now};

/// Of the format.
const VERSION: u32 = 1;

#[cfg(test)]
mod tests;
