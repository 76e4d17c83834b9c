//! What can be known of a kernel, and of a launch, without running them. It is the first of the engine's three layers.
//!
//! [`Analysis`] holds the facts that execution needs. [`sharing`] proves that some accesses cannot race, so that they
//! need no check. Each such proof is a [`Shortcut`], and can be switched off.
#![forbid(unsafe_code)]

pub mod cost;
mod dataflow;
mod grid;
mod kernel;
pub mod loops;
mod members;
mod roots;
pub mod sharing;
mod shortcuts;
mod usage;

pub use dataflow::{Dataflow, Transformation};
pub use grid::Grid;
pub use kernel::Analysis;
pub use members::{PointerMember, PointerMembers};
pub use roots::{Root, RootSet};
pub use shortcuts::{Shortcut, Shortcuts};
pub use usage::{Usage, accessed_values, pointer_uses, reads_latest_value};
