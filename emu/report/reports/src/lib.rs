//! A run's findings and coverage: merged, placed in the user's files, and written for other programs to read.
#![forbid(unsafe_code)]

pub mod coverage;
pub mod fingerprint;
mod generated;
mod host;
pub mod json;
pub mod junit;
pub mod markdown;
mod report;
pub mod sarif;
mod sources;

pub use coverage::Coverage;
pub use generated::{Generated, is_generated};
pub use host::{Symboliser, call_sites, source_folders};
pub use report::{Entry, EntryIdentity, Report, Scope, UnusedRule};
pub use sources::{Source, SourceFinder, read_text, short_path};
