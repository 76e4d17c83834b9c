//! Runs a trace again on the emulator, answers questions about it, and exports parts of it.
//!
//! A trace is untrusted: programs are built from its own files alone, and all memory is the emulator's.
#![forbid(unsafe_code)]

pub mod accesses;
mod catalog;
mod edit;
mod error;
pub mod export;
pub mod history;
mod mismatch;
mod replayer;
mod rewind;
mod setup;
mod stage;
mod summary;

pub use catalog::{Buffer, Catalog, Name, Program};
pub use edit::{Edit, Original, kernels_in};
pub use error::{Error, Result};
pub use mismatch::{Difference, Mismatch};
pub use replayer::{Replayed, Replayer};
pub use setup::Setup;
pub use stage::{Executed, Stage};
pub use summary::{argument_summary, launch_summary, summary};
pub use wavegrind_record::Stretch;
