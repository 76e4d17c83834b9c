//! HIP's runtime API, as the headers of HIP 5 declare it, on the same commands and checks as OpenCL's.
//!
//! The entry points are safe functions whose arguments have types that only C can make, and that carry the program's promises.
#![forbid(unsafe_code)]
#![allow(non_snake_case)]
#![allow(clippy::too_many_arguments, reason = "HIP gives the signatures")]

#[macro_use]
mod error;

mod attributes;
mod bundle;
mod copies;
mod devices;
mod events;
mod fills;
mod functions;
mod handles;
mod launches;
mod memory;
mod occupancy;
mod programs;
mod properties;
mod state;
mod streams;
mod symbols;
mod types;

pub use bundle::{Bundle, Code};
pub use functions::{FUNCTIONS, function};
pub use state::runs_hip;

/// The major version of the headers whose structs and numbers these are.
pub const MAJOR_VERSION: u32 = 5;
