//! The one state of the `host-race` checks, and how it lives through forks and the program's exit.
#![allow(unsafe_code)]

use crate::between_threads::ThreadHistory;
use crate::clock::Clock;
use crate::host_array::Aliases;
use crate::mapped::Mappings;
use crate::ownership::{self, Claims};
use crate::thread;
use crate::unordered::History;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use wavegrind_findings::Kind;
use wavegrind_session::current;
use wavegrind_threads::as_driver;

#[derive(Default)]
pub struct State {
    /// What some thread of the host has seen end.
    pub host: Clock,
    pub claims: Claims,
    pub history: History,
    pub threads: ThreadHistory,
    pub mappings: Mappings,
    pub aliases: Aliases,
    /// How many commands have been enqueued.
    pub commands: u64,
}

/// The standard library's lock keeps no list of waiters, and so survives a fork.
static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);

thread_local! {
    /// Set while the thread holds the lock or waits for it.
    static USES_LOCK: Cell<bool> = const { Cell::new(false) };
    /// With no destructor, since a program may fork while it exits.
    static FORKING: Cell<Option<ManuallyDrop<Locked>>> = const { Cell::new(None) };
}

struct Locked(MutexGuard<'static, State>);

impl Drop for Locked {
    fn drop(&mut self) {
        thread::note_unlocked();
        USES_LOCK.set(false);
    }
}

fn lock() -> Locked {
    USES_LOCK.set(true);
    let state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    thread::note_locked();
    Locked(state)
}

pub fn with_state<T>(work: impl FnOnce(&mut State) -> T) -> T {
    work(&mut lock().0)
}

pub fn is_on() -> bool {
    current().config().checks.has(Kind::HostRace)
}

/// To be called once, before the caller registers its own fork handlers: commands must be able to end while those run.
pub fn start() {
    extern "C" fn before_fork() {
        FORKING.set(Some(ManuallyDrop::new(lock())));
    }
    extern "C" fn in_parent() {
        drop(FORKING.take().map(ManuallyDrop::into_inner));
    }
    /// The child's copy of the memory is its own.
    extern "C" fn in_child() {
        if let Some(mut locked) = FORKING.take().map(ManuallyDrop::into_inner) {
            as_driver(|| locked.0.claims.leave_to_parent());
        }
    }
    if is_on() {
        ownership::listen();
    }
    if is_on() || current().config().checks.has(Kind::Aliasing) {
        // SAFETY: the handlers never unwind, and this library is never unloaded.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
    }
}

/// Leaves the program's memory alone from now on, since the program is exiting.
pub fn stop() {
    // A signal handler may exit at any point.
    if is_on() && !USES_LOCK.get() {
        with_state(|state| state.claims.close());
    }
}

/// To be called before an allocation is deleted. `bytes` gives its host addresses.
pub fn forget(bytes: impl FnOnce() -> Option<Range<usize>>) {
    let Some(bytes) = is_on().then(bytes).flatten() else { return };
    with_state(|state| {
        state.claims.forget(&bytes);
        state.history.forget(&bytes);
        state.threads.forget(&bytes);
        state.mappings.forget(&bytes);
    });
}

/// A block that a command owns is never freed, so that the command cannot corrupt the heap.
pub extern "C" fn on_free(start: usize, size: usize) -> bool {
    let free = || with_state(|state| state.claims.free(&(start..start + size)));
    !USES_LOCK.get() && as_driver(|| std::panic::catch_unwind(free)).unwrap_or(false)
}
