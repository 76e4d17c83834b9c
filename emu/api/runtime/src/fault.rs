//! Faults of wavegrind's own, which must fail the run and leave the program running.

use crate::{Error, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};
use wavegrind_session::current;

/// Keeps a panic from reaching the program.
pub(crate) fn contain<T>(call: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(own_fault(&format!("internal error in {call}: {}", text.unwrap_or("a panic"))))
    })
}

/// A fault of wavegrind's own, which fails the run but is no finding.
pub(crate) fn own_fault(message: &str) -> Error {
    current().fail(message);
    error!(CL_OUT_OF_RESOURCES, "{message}").expected()
}
