//! The thread that reports touches while their claims last, since the program may not live to see those end.
//!
//! Whoever asks it to look may be in a signal handler, or may hold a lock that reporting needs. So they use only
//! atomics, and wait only for a while.

use crate::heap;
use crate::process::with_state;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;
use wavegrind_threads::Thread;

/// How often it looks unasked.
const INTERVAL: Duration = Duration::from_millis(250);
const STEP: Duration = Duration::from_micros(200);
/// For how many steps a request waits.
const PATIENCE: usize = 10_000;

/// The process that has the thread. A forked child does not.
static PROCESS: AtomicU32 = AtomicU32::new(0);
static BELL: Condvar = Condvar::new();
static REQUESTED: AtomicUsize = AtomicUsize::new(0);
static ANSWERED: AtomicUsize = AtomicUsize::new(0);

/// Starts it, unless it is running. To be called under the checks' lock.
pub fn start() {
    let process = std::process::id();
    if PROCESS.load(SeqCst) != process && Thread::new("watch").spawn(report_for_ever).is_ok() {
        PROCESS.store(process, SeqCst);
        heap::watch_ending(before_sudden_end);
    }
}

fn report_for_ever() {
    // The bell needs a lock to go with it. A ring that is missed is repeated.
    let unshared = Mutex::new(());
    loop {
        let request = REQUESTED.load(SeqCst);
        with_state(|state| state.claims.report_touches());
        ANSWERED.store(request, SeqCst);
        drop(BELL.wait_timeout(unshared.lock().unwrap_or_else(PoisonError::into_inner), INTERVAL));
    }
}

/// Has every touch so far reported, and says whether that happened in time.
pub fn check_now() -> bool {
    let request = REQUESTED.fetch_add(1, SeqCst) + 1;
    PROCESS.load(SeqCst) == std::process::id()
        && (0..PATIENCE).any(|_| {
            BELL.notify_one();
            std::thread::sleep(STEP);
            ANSWERED.load(SeqCst) >= request
        })
}

/// A program that has read a result too early often fails an assertion next.
///
/// This must use no thread-local, whose first use may allocate.
extern "C" fn before_sudden_end() {
    check_now();
}
