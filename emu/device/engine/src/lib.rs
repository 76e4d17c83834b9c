//! Runs kernels a wavefront at a time, and checks what they do.
//!
//! A [`Program`] plans and compiles each kernel on first use. A launch builds a table of the
//! allocations that the kernel may reach, and workers run its groups in order. Generated code does
//! only arithmetic and control flow: for all else it calls a *site's* handler with its group.

mod access;
mod allocation;
mod checks;
mod faults;
mod frame;
mod group;
mod kernel;
mod launch;
mod names;
pub mod observer;
mod pool;
mod printed;
mod program;
mod reach;
mod run;
mod schedule;
mod services;
mod signature;
mod site;
pub mod stepping;

pub use access::Mode;
pub use launch::*;
pub use printed::Printed;
pub use program::*;
