//! Counts what a card's speed depends on: idle lanes, memory transactions, bank conflicts, occupancy and routes.
//!
//! A [`Profiler`] is shown each command and watches each launch, and gives a [`Report`]. It measures no time.
#![forbid(unsafe_code)]

mod banks;
mod count;
pub mod json;
mod occupancy;
mod pattern;
mod profiler;
mod report;
pub mod text;
mod transactions;
mod wave;

pub use count::Counter;
pub use profiler::{Label, Profiler};
pub use report::Report;
