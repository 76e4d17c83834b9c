//! Connects a `wavegrind run` to the processes under it.
//!
//! The tool makes a private [`Folder`] and names it in [`VARIABLE`]. Each process that loads the driver joins it as a
//! [`Session`], and writes its findings and counts there at once, so that they outlive a crash.

mod api;
mod config;
mod counters;
pub mod coverage;
mod current_test;
mod folder;
mod message;
mod origin;
mod session;
mod source;
mod stack;

pub use api::Api;
pub use config::{Config, Tracing, checked_lockstep, choose_instruction_set, matches_any};
pub use counters::Counter;
pub use current_test::PYTEST_VARIABLE;
pub use folder::{Folder, VENDORS, private_folder};
pub use message::{Covered, Message, Recorded, Related};
pub use origin::Origin;
pub use session::{Session, Setback, current};
pub use source::SourceText;
pub use stack::{HostStack, UnwindRules, unwind_rules};

/// The environment variable that names the run's folder.
pub const VARIABLE: &str = "WAVEGRIND_SESSION";

/// The file name to give source that arrives as a string. The tool looks for its real file.
pub const SOURCE_NAME: &str = "<source>";
