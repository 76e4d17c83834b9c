//! The thread that reports touches while their claims last, since the program may not live to see those end.
//! It also removes the decoys that are in a call's way.
//!
//! Whoever asks it to look may be in a signal handler, or may hold a lock that reporting needs. So they use only
//! atomics, and wait only for a while.

use crate::heap;
use crate::process::with_state;
use crate::thread::nap;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};
use wavegrind_threads::Thread;

/// How often it looks unasked.
const INTERVAL: Duration = Duration::from_millis(250);
const STEP: Duration = Duration::from_micros(200);
/// How long a request waits.
const PATIENCE: Duration = Duration::from_secs(3);

/// The process that has the thread, or 0. A forked child does not have it.
static PROCESS: AtomicU32 = AtomicU32::new(0);
static BELL: Condvar = Condvar::new();
static REQUESTED: AtomicUsize = AtomicUsize::new(0);
static ANSWERED: AtomicUsize = AtomicUsize::new(0);

/// Starts it if need be, and says whether it is running. To be called under the checks' lock.
///
/// It never runs in a child that was forked without the fork handlers, which shares its parent's page files.
pub fn start() -> bool {
    let process = std::process::id();
    if PROCESS.load(SeqCst) == 0 && Thread::new("watch").spawn(report_for_ever).is_ok() {
        PROCESS.store(process, SeqCst);
        heap::watch_ending(before_sudden_end);
    }
    PROCESS.load(SeqCst) == process
}

pub fn forget_parent() {
    PROCESS.store(0, SeqCst);
}

fn report_for_ever() {
    // The bell needs a lock to go with it. A ring that is missed is repeated.
    let unshared = Mutex::new(());
    loop {
        let request = REQUESTED.load(SeqCst);
        with_state(|state| state.claims.check_traps());
        ANSWERED.store(request, SeqCst);
        drop(BELL.wait_timeout(unshared.lock().unwrap_or_else(PoisonError::into_inner), INTERVAL));
    }
}

/// Has every touch so far reported and every revoked decoy removed, and says whether that happened in time.
pub fn check_now() -> bool {
    let request = REQUESTED.fetch_add(1, SeqCst) + 1;
    let is_answered = || ANSWERED.load(SeqCst) >= request;
    let start = Instant::now();
    while PROCESS.load(SeqCst) == std::process::id() && !is_answered() && start.elapsed() < PATIENCE {
        BELL.notify_one();
        nap(STEP);
    }
    is_answered()
}

/// A program that has read a result too early often fails an assertion next.
///
/// This must use no thread-local, whose first use may allocate.
extern "C" fn before_sudden_end() {
    check_now();
}
