//! How the parser and the checker fail. The message goes to the build log at once, so the error carries nothing.

/// An error that is in the log already.
pub(crate) struct Reported;

pub(crate) type Parsed<T> = Result<T, Reported>;
