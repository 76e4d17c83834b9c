//! Counts what a card's speed depends on: idle lanes, memory transactions, bank conflicts, occupancy and routes.
//!
//! A [`Profiler`] executes commands on a machine while it watches them, and gives a [`Report`]. It measures no time.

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

pub use profiler::Profiler;
pub use report::Report;
