//! The checks of what kernels do. They are the third of the engine's three layers.
//!
//! Each is one module, which states its model and its blind spots, and one line in [`CHECKS`]. It owns its state, hears
//! of what it asks for, and reports through its [`Context`]. `division` is the shortest.
#![forbid(unsafe_code)]

mod arguments;
mod arithmetic;
mod async_copy;
mod barrier;
mod bounds;
mod check;
mod context;
mod division;
mod hang;
mod image_use;
mod initialiser;
mod multiplex;
mod plain_inline;
mod printf;
mod punning;
mod race;
mod report;
mod restrict;
mod sub_group;
mod subscript;
mod trap;
mod uninitialized;

pub use check::{Check, CheckOptions, LaunchCheck};
pub use context::Context;
pub use multiplex::KernelChecks;
pub use report::{Findings, Names, Signatures, Verdict, locate, locate_span};

use check::Registration;

const CHECKS: &[Registration] = &[
    arguments::CHECK,
    arithmetic::CHECK,
    async_copy::CHECK,
    barrier::CHECK,
    bounds::CHECK,
    division::CHECK,
    hang::CHECK,
    image_use::CHECK,
    initialiser::CHECK,
    plain_inline::CHECK,
    printf::CHECK,
    punning::CHECK,
    restrict::CHECK,
    sub_group::CHECK,
    subscript::CHECK,
    trap::CHECK,
    uninitialized::CHECK,
    // It may let a store take effect, so it comes after those that look at memory.
    race::CHECK,
];
