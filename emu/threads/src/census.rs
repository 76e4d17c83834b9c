//! Tells our threads from the program's.
//!
//! Names cannot: the program may rename any thread, and one that its callback starts inherits the name of ours.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

static STARTED: AtomicUsize = AtomicUsize::new(0);
static ENDED: AtomicUsize = AtomicUsize::new(0);
static FORKS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

/// Counts the thread that makes it as ours, until it is dropped.
pub(crate) struct OurThread(());

impl OurThread {
    pub fn register() -> Self {
        IS_OURS.set(true);
        STARTED.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for OurThread {
    fn drop(&mut self) {
        ENDED.fetch_add(IS_OURS.replace(false).into(), SeqCst);
    }
}

pub(crate) fn is_our_thread() -> bool {
    IS_OURS.get()
}

/// Keeps the count right in a forked child. To be called with no lock held, as a fork in progress may want it.
pub(crate) fn watch_forks() {
    /// The child has one thread, which runs the program's code.
    extern "C" fn in_child() {
        FORKS.fetch_add(1, SeqCst);
        IS_OURS.set(false);
        ENDED.store(STARTED.load(SeqCst), SeqCst);
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the handler never unwinds, and this library is never unloaded.
    REGISTERED.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
}

/// How many forks have led to this process since the driver was first called. It tells a child from its parent with no
/// system call.
pub fn fork_depth() -> usize {
    FORKS.load(SeqCst)
}

/// How many threads the program has, or `None` without `/proc`.
///
/// It is never too few: one of ours that is just starting or ending counts as the program's.
pub fn program_threads() -> Option<usize> {
    // The main thread stays listed after its `pthread_exit`, but lets go of the executable.
    let has_executable = |thread: &str| Path::new(thread).join("exe").read_link().is_ok();
    let main_has_ended = !has_executable("/proc/self") && has_executable("/proc/thread-self");
    let started = STARTED.load(SeqCst);
    // A folder has two links, and one for each folder in it.
    let listed = (std::fs::metadata("/proc/self/task").ok()?.nlink() as usize).checked_sub(2)?;
    let ours = started.saturating_sub(ENDED.load(SeqCst));
    listed.checked_sub(ours + usize::from(main_has_ended)).filter(|&count| count > 0 || main_has_ended)
}
