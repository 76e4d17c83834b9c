//! Emulated cards: what they are, and how they execute commands. It knows nothing of the OpenCL API.
#![forbid(unsafe_code)]

mod addresses;
pub mod compiler;
mod dma;
mod error;
mod form;
mod host;
pub mod limits;
mod machine;
mod portability;
pub mod profile;

pub use dma::quirks::describe as describe_transfer;
pub use dma::{Direction, HostPath, Method, Quirk, Route, Step, Steps};
pub use error::Error;
pub use form::{SourceForm, readable_text};
pub use host::Host;
pub use machine::{DivergedOutcome, Machine};
pub use profile::{Profile, ProfileError};
pub use wavegrind_engine::{Error as EngineError, KernelInfo, Outcome, Printed, Usage};
pub use wavegrind_memory::Loan;
