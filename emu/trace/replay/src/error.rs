//! Why a replay or a query fails.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Trace(#[from] wavegrind_trace::Error),
    #[error(transparent)]
    Device(#[from] wavegrind_machine::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the trace's device profile does not load: {0}")]
    Profile(String),
    /// What was asked for does not fit the trace.
    #[error("{0}")]
    Request(String),
}
