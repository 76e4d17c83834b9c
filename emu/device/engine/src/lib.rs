//! Runs kernels and checks what they do. It joins the engine's three layers, and is all that other crates see of them.
//!
//! | Layer | Job |
//! |---|---|
//! | `wavegrind_analysis` | What can be known without running, and proofs that some accesses need no check |
//! | `wavegrind_execution` | Schedules wavefronts, carries out their accesses, and tells a listener |
//! | `wavegrind_checks` | Listens, and makes findings |
//!
//! Tools listen beside the checks, through [`observer`] and [`stepping`].
#![forbid(unsafe_code)]

mod launch;
pub mod observer;
mod program;
pub mod stepping;
mod workload;

pub use launch::{Outcome, Settings};
pub use program::{KernelInfo, Program};
pub use wavegrind_analysis::{Grid, PointerMember, PointerMembers, Shortcut, Shortcuts, Usage};
pub use wavegrind_checks::locate_span;
pub use wavegrind_execution::{AccessKind, Argument, Capacity, Error, Launch, Printed, Region};
pub use workload::{Arithmetic, Workload};
