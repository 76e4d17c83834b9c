use crate::VERSION;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it is not a wavegrind trace; `run` and `launch` record one with `--trace`")]
    Foreign,
    #[error("it is cut short inside its header, and holds nothing")]
    Empty,
    #[error("it has format {0}, and this release reads format {VERSION}: it is damaged, or needs a newer wavegrind")]
    Version(u32),
    #[error("the trace is damaged at byte {at}: {reason}")]
    Damaged { at: u64, reason: &'static str },
    /// Each record is whole, but they do not agree.
    #[error("the trace is damaged: {0}")]
    Inconsistent(&'static str),
    #[error("there is no command {index}; the trace has {count}, numbered from 0")]
    NoSuchCommand { index: usize, count: usize },
    #[error("memory object {0} does not exist at that command")]
    NoSuchMemory(u64),
}

/// Why some bytes do not decode.
pub(crate) type Malformed = &'static str;

pub(crate) fn damaged(at: u64) -> impl Fn(Malformed) -> Error {
    move |reason| Error::Damaged { at, reason }
}
