//! The arguments of OpenCL's C functions, for the emulator and for pass-through.
//!
//! [`entry_point`] turns them into types that are safe to use, and the rest of the crate decodes those into parts of
//! commands. Decoding refuses only what has no meaning. The specification's further rules are the runtime's, since
//! pass-through must record whatever a vendor's driver accepts.

mod buffer;
mod callback;
mod flags;
pub mod image;
mod pointer;
mod signature;

pub use buffer::{Area, MAX_PATTERN, Side, linear};
pub use callback::{Callback, EventNotify, FreeNotify, Notify, UserData, build_notifies};
pub use flags::{MapFlags, MemFlags, MigrationFlags};
pub use pointer::{In, LaidOutAs, Out, Properties};
pub use signature::{EntryPoint, FromC, Ignored, ToC, entry_point};

/// Why a call fails with `CL_INVALID_VALUE`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidValue(String);

impl From<wavegrind_command::RectError> for InvalidValue {
    fn from(error: wavegrind_command::RectError) -> Self {
        Self(error.to_string())
    }
}

type Result<T> = std::result::Result<T, InvalidValue>;
