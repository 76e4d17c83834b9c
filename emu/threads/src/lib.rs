//! wavegrind lives in someone else's process. This crate keeps its threads and the program's apart.
//!
//! - [`Thread`] starts each of our threads. They take none of the program's signals.
//! - A [`Team`] shares one piece of work among some of them.
//! - [`as_driver`] runs our code on one of the program's threads, and leaves no trace in that thread's state.
//! - [`callback`] runs the program's code on whichever thread, in the state that the program expects.

mod boundary;
mod census;
mod float_mode;
mod headroom;
mod order;
mod sanitizer;
mod signals;
mod spawn;
mod stack;
mod symbol;
mod team;
mod thread_state;

pub use boundary::{as_driver, callback};
pub use census::{fork_depth, program_threads};
pub use float_mode::DefaultFloatMode;
pub use headroom::check_headroom;
pub use order::{Moment, SyncPoint, sees_order, thread_number};
pub use signals::{with_write_signals, without_write_signals};
pub use spawn::Thread;
pub use stack::this_stack;
pub use symbol::program_function;
pub use team::{Team, WAKING, cores};
