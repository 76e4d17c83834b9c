//! Tells ThreadSanitizer, in a program that is built with it, when a thread is in our code.
//!
//! It sees our calls of `memcpy` and `free` but not our locks, and would report races between them. So it is told to
//! ignore our accesses, and to take the whole driver for one lock.
#![allow(unsafe_code)]

use crate::program_function;
use std::ffi::{c_char, c_int, c_void};
use std::sync::LazyLock;

type Synchronise = extern "C" fn(lock: *const c_void);
type Annotate = extern "C" fn(file: *const c_char, line: c_int);

struct Sanitizer {
    acquire: Synchronise,
    release: Synchronise,
    begin_ignoring: Annotate,
    end_ignoring: Annotate,
}

// SAFETY: these are the functions' types where they are defined.
static SANITIZER: LazyLock<Option<Sanitizer>> = LazyLock::new(|| unsafe {
    Some(Sanitizer {
        acquire: program_function(c"__tsan_acquire")?,
        release: program_function(c"__tsan_release")?,
        // Despite their names, these cover reads too.
        begin_ignoring: program_function(c"AnnotateIgnoreWritesBegin")?,
        end_ignoring: program_function(c"AnnotateIgnoreWritesEnd")?,
    })
});

/// Only its address matters.
static DRIVER_LOCK: u64 = 0;

pub(crate) fn enter_driver() {
    if let Some(sanitizer) = &*SANITIZER {
        (sanitizer.release)((&raw const DRIVER_LOCK).cast());
        (sanitizer.begin_ignoring)(c"".as_ptr(), 0);
    }
}

pub(crate) fn leave_driver() {
    if let Some(sanitizer) = &*SANITIZER {
        (sanitizer.end_ignoring)(c"".as_ptr(), 0);
        (sanitizer.acquire)((&raw const DRIVER_LOCK).cast());
    }
}
