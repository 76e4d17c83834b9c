//! Keeps the engine's needs and its faults from the host program.

use crate::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use wavegrind_threads::DefaultFloatMode;

/// Runs engine code in the default floating-point mode, and turns a panic into an error.
pub fn contained<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    /// The caller may be any thread of the host's, with less stack left than the compiler needs.
    const STACK_BYTES: usize = 512 << 10;
    let _mode = DefaultFloatMode::enter();
    catch_panic(|| stacker::maybe_grow(STACK_BYTES, 4 * STACK_BYTES, work))
}

/// Turns a panic into an error.
#[inline]
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::Internal(text.unwrap_or("a panic").into()))
    })
}
