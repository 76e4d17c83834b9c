//! Compares two runs command by command, and says whose fault each difference is.
//!
//! A comparison is always of two traces. To compare with a device, a [`Rerun`] first records the commands of one trace
//! on it, each from the same inputs. Where the two disagree, the emulator is the referee: it works out what the
//! command should have made of each side's own inputs, so that a difference is reported once and does not spread.
#![forbid(unsafe_code)]

mod compare;
mod comparison;
mod difference;
mod drift;
mod elements;
pub mod explore;
mod filter;
mod gaps;
mod judgement;
mod launch;
mod launch_pair;
mod note;
mod outcome;
mod own_card;
mod pairing;
mod picture;
mod printed;
mod render;
mod rerun;
mod results;
mod run;
mod state;
mod status;
mod target;
mod transfer;
mod window;

pub use compare::compare;
pub use comparison::{Comparison, Criteria, Runs, Skipped};
pub use difference::*;
pub use filter::KernelFilter;
pub use gaps::unrecorded_calls;
pub use rerun::{Rerun, serve_rerun};
pub use target::{Limits, Target};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Trace(#[from] wavegrind_trace::Error),
    #[error(transparent)]
    Replay(#[from] wavegrind_replay::Error),
    #[error(transparent)]
    Emulator(#[from] wavegrind_machine::Error),
    #[error(transparent)]
    NotFound(#[from] wavegrind_passthrough::NotFound),
    #[error("cannot run the commands on the target: {0}")]
    Io(#[from] std::io::Error),
    #[error("interrupted")]
    Interrupted,
    /// What was asked for cannot be done.
    #[error("{0}")]
    Request(String),
}
