//! The C interface that an OpenCL ICD loader calls. It turns raw arguments into values, and nothing else.
//!
//! The entry points are safe functions. C reaches them through the dispatch table, which converts their arguments to
//! types that carry the program's promises.
#![allow(non_snake_case)]
#![allow(clippy::too_many_arguments, reason = "OpenCL gives the signatures")]

mod bus;
mod context;
mod dispatch;
mod entry;
mod event;
mod image;
mod kernel;
mod memory;
mod opengl;
mod platform;
mod program;
mod svm;
mod transfer;
mod unsupported;
mod usm;
