//! Records what an emulated machine does, in a trace.
//!
//! While it records, commands take turns, also across devices, so that the trace's order is the true one.
#![forbid(unsafe_code)]

mod accesses;
mod both;
mod exposure;
mod host_side;
mod launch;
mod memory;
mod recorder;
mod snapshot;

pub use accesses::{head, variables};
pub use both::Both;
pub use memory::{Stretch, stretches};
pub use recorder::{Recorder, emulated_process};
pub use snapshot::Snapshot;
