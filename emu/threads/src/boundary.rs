//! Crossing from the program's code into ours, and back.

use crate::signals::{self, SignalSet};
use crate::thread_state::ThreadState;
use crate::{SyncPoint, census};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Following the program's signal mask takes a system call, and only callbacks need it.
static HAS_CALLBACKS: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The program's state, while our code runs in its place.
    static SUSPENDED: Cell<Option<ThreadState>> = const { Cell::new(None) };
}

/// Runs our code for the program: in the default floating-point mode, and with cancellation held off.
///
/// The thread then has its mode, its exception flags and its `errno` back.
pub fn as_driver<T>(work: impl FnOnce() -> T) -> T {
    struct Resume {
        outer: Option<ThreadState>,
    }
    impl Drop for Resume {
        fn drop(&mut self) {
            SUSPENDED.replace(self.outer).map(ThreadState::install);
        }
    }
    let _resume = Resume { outer: SUSPENDED.replace(Some(ThreadState::DRIVER.install())) };
    census::watch_forks();
    if HAS_CALLBACKS.load(Relaxed) {
        signals::note_program_mask();
    }
    work()
}

/// Wraps a function of the program's, to be called later on any thread.
///
/// On the program's thread it runs in that thread's own state, and what it changes there stays changed. On one of ours
/// it runs with the program's signal mask, which the threads and processes that it starts then inherit.
pub fn callback<A>(function: impl FnOnce(A)) -> impl FnOnce(A) {
    HAS_CALLBACKS.store(true, Relaxed);
    signals::note_program_mask();
    let registration = SyncPoint::released();
    move |arguments| {
        registration.acquire();
        let _unblocked = SignalSet::ASYNCHRONOUS.unblock_as_program();
        let suspended = SUSPENDED.take();
        let ours = suspended.unwrap_or(ThreadState::GUEST).install();
        function(arguments);
        let changed = ours.install();
        SUSPENDED.set(suspended.map(|_| changed));
    }
}
