//! What the checks know of the calling thread. All of it is safe in a signal handler: it uses no thread-local, whose first
//! use may allocate.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// The thread that has the checks' lock, or 0.
static LOCK_HOLDER: AtomicUsize = AtomicUsize::new(0);

pub fn note_locked() {
    LOCK_HOLDER.store(this_thread(), Relaxed);
}

pub fn note_unlocked() {
    LOCK_HOLDER.store(0, Relaxed);
}

pub fn holds_lock() -> bool {
    LOCK_HOLDER.load(Relaxed) == this_thread()
}

/// The C library's name for this thread. It is never 0.
pub fn this_thread() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

/// The system's name for this thread.
pub fn thread_id() -> i32 {
    // SAFETY: it has no preconditions. Old releases of glibc have no function for it.
    unsafe { libc::syscall(libc::SYS_gettid) as i32 }
}

/// Sleeps for less than a second, on any of the program's threads: it keeps `errno`, and is no cancellation point.
pub fn nap(duration: Duration) {
    let time = libc::timespec { tv_sec: 0, tv_nsec: duration.subsec_nanos().into() };
    // SAFETY: the call only reads the time, and each thread has an `errno`.
    unsafe {
        let errno = *libc::__errno_location();
        libc::syscall(libc::SYS_nanosleep, &raw const time, std::ptr::null_mut::<libc::timespec>());
        *libc::__errno_location() = errno;
    }
}
