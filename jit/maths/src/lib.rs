//! Built-in functions that generated code calls once for a whole wavefront.
//!
//! The common ones are branch-free and compiled for several instruction sets. They use only
//! correctly rounded operations, so every set gives the same bits. The rest call `pxfm` or `libm`
//! for each active lane.

#[macro_use]
mod lanes;

mod exponential;
pub mod half;
mod real;
mod scalar;
pub mod sub_group;
mod table;
#[cfg(test)]
mod tests;
mod trigonometric;

pub use lanes::call;
pub use table::{MathsFunction, find, ulp_bound};
