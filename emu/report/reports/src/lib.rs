//! A run's findings: merged, placed in the user's files, and written for other programs to read.
#![forbid(unsafe_code)]

pub mod fingerprint;
mod host;
pub mod json;
pub mod junit;
mod report;
pub mod sarif;
mod sources;

pub use host::{Symboliser, call_sites, source_folders};
pub use report::{Entry, EntryIdentity, Report, Scope};
pub use sources::{Source, SourceFinder, short_path};
