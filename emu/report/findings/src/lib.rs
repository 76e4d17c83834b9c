//! What the checks report, and its renderings.
#![forbid(unsafe_code)]

mod allow;
mod facts;
mod finding;
mod identity;
pub mod layout;
mod names;
pub mod text;

pub use facts::{Action, Cause, Party};
pub use finding::*;
pub use identity::{Identity, digest};
pub use names::unknown_name;
