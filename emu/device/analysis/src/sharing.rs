//! How work-items share memory: the part that each access plays, and proofs that some cannot race.

mod accesses;
mod affine;
mod flow;
mod intervals;
mod launch;
mod paths;
mod proofs;
mod recent;
mod repetition;
mod role;
mod semantics;
mod synchronisation;

pub use accesses::Accesses;
pub use affine::Rivals;
pub use launch::{Alias, LaunchFacts};
pub use paths::ReachableSites;
pub use proofs::LaunchKey;
pub use repetition::Repetition;
pub(crate) use repetition::unrepeated_local_roots;
pub use role::{Role, Roles};
pub use semantics::{Atomicity, Semantics};
pub use synchronisation::{AtomicSite, FenceSite, Reading, Relation, Synchronisation};
