//! Decides which launches are watched, to learn the bytes that they touch.
//!
//! Leaving one out is sound: a [guess](crate::footprint::Touch::guess) that covers all its bytes takes their place.

use crate::thread::this_thread;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use wavegrind_session::current;
use wavegrind_threads::program_threads;

/// While there is one queue, this many work-items are watched, so that a second finds their exact bytes.
const SPARE_WORK_ITEMS: u64 = 1 << 21;
/// What the smallest launch counts as.
const LEAST_WORK_ITEMS: u64 = 1 << 12;

static QUEUES: AtomicUsize = AtomicUsize::new(0);
static SPENT_WORK_ITEMS: AtomicU64 = AtomicU64::new(0);
static FIRST_THREAD: AtomicUsize = AtomicUsize::new(0);
/// Whether a thread that waits may not be the only one that enqueues.
static HAS_OTHER_ISSUERS: AtomicBool = AtomicBool::new(false);

/// Counts a queue for as long as it lives.
pub struct CountedQueue(());

impl CountedQueue {
    pub fn new() -> Self {
        note_issuer();
        QUEUES.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for CountedQueue {
    fn drop(&mut self) {
        QUEUES.fetch_sub(1, Relaxed);
    }
}

pub fn note_issuer() {
    let first = FIRST_THREAD.compare_exchange(0, this_thread(), Relaxed, Relaxed);
    if first.is_err_and(|first| first != this_thread()) {
        HAS_OTHER_ISSUERS.store(true, Relaxed);
    }
}

/// Whether two threads could each use a queue.
pub fn may_have_threads_with_queues() -> bool {
    QUEUES.load(Relaxed) > 1 || HAS_OTHER_ISSUERS.load(Relaxed)
}

/// A callback may enqueue commands while the program's own thread waits.
pub fn note_callback() {
    HAS_OTHER_ISSUERS.store(true, Relaxed);
}

/// A launch that is about to start, on an in-order queue.
pub struct Candidate {
    pub work_items: u64,
    /// Whether it follows all commands that have ended, and no other queue has any that have not.
    pub is_alone: bool,
    /// Whether a thread is blocked until it has ended.
    pub is_awaited: bool,
}

impl Candidate {
    pub fn is_worth_watching(&self) -> bool {
        if !current().config().shortcuts || !self.is_alone {
            return true;
        }
        let host_is_blocked = self.is_awaited && !HAS_OTHER_ISSUERS.load(Relaxed);
        if QUEUES.load(Relaxed) > 1 {
            return !(host_is_blocked && program_threads() == Some(1));
        }
        let cost = self.work_items.max(LEAST_WORK_ITEMS);
        let spend = |spent: u64| spent.checked_add(cost).filter(|&total| total <= SPARE_WORK_ITEMS);
        !host_is_blocked && SPENT_WORK_ITEMS.fetch_update(Relaxed, Relaxed, spend).is_ok()
    }
}
