//! How work-items share memory: the part that each access plays, and proofs that some cannot race.

mod accesses;
mod affine;
mod idioms;
mod intervals;
mod memory;
mod proofs;
mod recent;
mod repetition;
mod role;

pub use accesses::Accesses;
pub use idioms::{Acquire, Semantics};
pub use memory::{Alias, LaunchFacts};
pub use proofs::LaunchKey;
pub use repetition::Repetition;
pub use role::{Role, Roles};
