//! The checks of what kernels do. They are the third of the engine's three layers.
//!
//! Each is one module, which states its model and its blind spots, and one line in [`CHECKS`]. It owns its state, hears
//! of what it asks for, and reports through its [`Context`]. `division` is the shortest.
#![forbid(unsafe_code)]

mod async_copy;
mod barrier;
mod bounds;
mod check;
mod context;
mod division;
mod hang;
mod race;
mod report;
mod roster;
mod subscript;
mod texel_type;
mod uninitialized;

pub use check::{Check, LaunchCheck, Options};
pub use context::Context;
pub use report::{Names, Signatures, Verdict, locate};
pub use roster::KernelChecks;

use check::Registration;

const CHECKS: &[Registration] = &[
    async_copy::CHECK,
    barrier::CHECK,
    bounds::CHECK,
    division::CHECK,
    hang::CHECK,
    subscript::CHECK,
    texel_type::CHECK,
    uninitialized::CHECK,
    // It may let a store take effect, so it comes after those that look at memory.
    race::CHECK,
];
