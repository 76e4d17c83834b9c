//! Runs kernels a wavefront at a time, and checks what they do.

mod launch;
mod program;

pub use launch::*;
pub use program::*;
