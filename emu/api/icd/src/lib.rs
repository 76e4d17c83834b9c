//! The C interface that an OpenCL ICD loader calls. It turns raw arguments into values, and nothing else.
//!
//! Only C calls the entry points, so the pointer types in their signatures carry the program's promises.
#![allow(non_snake_case)]

mod bus;
mod context;
mod dispatch;
mod entry;
mod event;
mod image;
mod kernel;
mod memory;
mod platform;
mod program;
mod raw;
mod svm;
mod transfer;
mod unsupported;
