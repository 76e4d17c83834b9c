//! What the checks report, and its renderings.
#![forbid(unsafe_code)]

mod finding;
mod identity;
mod names;
pub mod text;

pub use finding::*;
pub use identity::{Identity, digest};
pub use names::unknown_name;
