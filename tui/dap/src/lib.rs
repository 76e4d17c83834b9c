//! The debugger for editors: the Debug Adapter Protocol over `wavegrind_model`.
//!
//! A recorded run is always stopped. A request to go on is answered at once, and its `stopped` event follows when the
//! model has got there. The threads are the wavefronts of the present work-group or, between kernels, the host.
#![forbid(unsafe_code)]

mod adapter;
mod breakpoints;
mod console;
mod interruption;
mod launch;
mod memory;
mod server;
mod sources;
mod stack;
mod stops;
mod variables;
mod wire;

pub use launch::Tool;
pub use server::serve;
