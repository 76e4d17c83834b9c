//! What the checks report, and its renderings.

mod finding;

pub use finding::*;
