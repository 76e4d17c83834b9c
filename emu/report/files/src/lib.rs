//! Users' files: reading those that they write by hand, and the one way to write any.
//!
//! Before it runs anything, a command tells its [`Plan`] of each file that it reads or writes. The plan refuses an
//! output that is also an input, a program or another output. An [`Output`] is written as a [`Draft`] beside its
//! file, and replaces that file only when it is whole.
#![forbid(unsafe_code)]

pub mod document;
mod draft;
mod output;
mod plan;
mod resolved;

pub use draft::{Draft, unfinished_draft};
pub use output::{Output, head};
pub use plan::Plan;
