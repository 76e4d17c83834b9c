//! Cuts a launch of a trace down to the smallest that still goes wrong.
//!
//! A [`Case`] is one launch with all that it needs. [`shrink`] tries smaller ones, each first on the emulator with every
//! check, and keeps those that a [`Judge`] still finds wrong. One with a fault that the first had not is never kept, and
//! never reaches the judge, which may send it to a real device.
#![forbid(unsafe_code)]

mod case;
mod culprit;
mod cut;
mod reach;
mod search;
mod trial;

pub use case::{Case, Size};
pub use culprit::Culprit;
pub use search::{Judge, shrink};
pub use trial::Trial;
