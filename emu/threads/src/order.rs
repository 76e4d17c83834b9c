//! The order between the program's threads, as far as the preloaded library sees it and OpenCL adds to it.
#![allow(unsafe_code)]

use crate::program_function;
use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

struct Library {
    release: extern "C" fn(key: usize),
    acquire: extern "C" fn(key: usize),
    pass: extern "C" fn(into: usize, from: usize),
    time: extern "C" fn(key: usize, thread: usize) -> u64,
    raise: extern "C" fn(thread: usize, time: u64) -> u64,
}

// SAFETY: these are the functions' types where they are defined.
static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| unsafe {
    Some(Library {
        release: program_function(c"wavegrind_order_release")?,
        acquire: program_function(c"wavegrind_order_acquire")?,
        pass: program_function(c"wavegrind_order_pass")?,
        time: program_function(c"wavegrind_order_time")?,
        raise: program_function(c"wavegrind_order_raise")?,
    })
});

/// Whether any order can be seen at all.
pub fn sees_order() -> bool {
    LIBRARY.is_some()
}

/// A number for this thread, which no other ever has.
pub fn thread_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    thread_local! {
        static NUMBER: Cell<Option<usize>> = const { Cell::new(None) };
    }
    let number = NUMBER.get().unwrap_or_else(|| NEXT.fetch_add(1, Relaxed));
    NUMBER.set(Some(number));
    number
}

/// A point in one thread's run.
#[derive(Clone, Copy)]
pub struct Moment {
    pub thread: usize,
    time: u64,
}

impl Moment {
    pub fn now() -> Self {
        static TIME: AtomicU64 = AtomicU64::new(1);
        let moment = Self { thread: thread_number(), time: TIME.fetch_add(1, Relaxed) };
        LIBRARY.iter().for_each(|library| _ = (library.raise)(moment.thread, moment.time));
        moment
    }

    /// Whether it is seen to happen before what this thread does next.
    pub fn is_past(self) -> bool {
        self.thread == thread_number()
            || LIBRARY.as_ref().is_some_and(|library| (library.raise)(self.thread, 0) >= self.time)
    }
}

/// Something of ours by which one thread's past becomes another's, such as an event.
pub struct SyncPoint(usize);

impl SyncPoint {
    /// One that starts with this thread's past.
    pub fn released() -> Self {
        // The program's objects have even addresses.
        static NEXT: AtomicUsize = AtomicUsize::new(3);
        let point = Self(NEXT.fetch_add(2, Relaxed));
        point.release();
        point
    }

    pub fn release(&self) {
        LIBRARY.iter().for_each(|library| (library.release)(self.0));
    }

    pub fn acquire(&self) {
        LIBRARY.iter().for_each(|library| (library.acquire)(self.0));
    }

    /// Whether a moment lies in the past that it has.
    pub fn follows(&self, moment: Moment) -> bool {
        LIBRARY.as_ref().is_some_and(|library| (library.time)(self.0, moment.thread) >= moment.time)
    }

    pub fn inherit(&self, earlier: &Self) {
        LIBRARY.iter().for_each(|library| (library.pass)(self.0, earlier.0));
    }
}
