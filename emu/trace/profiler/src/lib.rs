//! Counts what a card's speed depends on: arithmetic, idle lanes, memory transactions, bank conflicts, occupancy and routes.
//!
//! A [`Profiler`] is shown each command and watches each launch, and gives a [`Report`]. It measures no time.
#![forbid(unsafe_code)]

mod advice;
mod banks;
pub mod comparison;
mod count;
pub mod json;
mod lines;
mod numbers;
mod occupancy;
mod pattern;
mod profiler;
mod ranking;
mod repeats;
mod report;
pub mod text;
mod transactions;
mod wave;

pub use count::Counter;
pub use profiler::{Label, Next, Profiler};
pub use ranking::View;
pub use repeats::Inputs;
pub use report::Report;
