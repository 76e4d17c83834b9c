//! Signal masks.
#![allow(unsafe_code)]

use crate::census::is_our_thread;
use libc::{SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK, SIGBUS, SIGFPE, SIGILL, SIGPIPE, SIGSEGV, SIGSYS, SIGTRAP, SIGXFSZ};
use std::ffi::c_int;
use std::io;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The mask that one of the program's threads was last seen with.
static PROGRAM_MASK: AtomicU64 = AtomicU64::new(0);

/// As the kernel has it: signal `n` is bit `n - 1`.
#[derive(Clone, Copy)]
pub(crate) struct SignalSet(u64);

/// Puts the thread's earlier mask back when it is dropped.
pub(crate) struct MaskGuard(SignalSet);

impl SignalSet {
    /// A fault goes to the thread that caused it, and the program may rely on handling those in its own memory.
    const FAULTS: Self = Self::of(&[SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS]);
    /// `setuid` and its kin wait for every thread to take one of these.
    const GLIBC_INTERNAL: Self = Self::of(&[32, 33]);
    pub const ASYNCHRONOUS: Self = Self(!(Self::FAULTS.0 | Self::GLIBC_INTERNAL.0));
    /// What a write raises on a pipe with no reader, and past `ulimit -f`.
    const WRITE_FAILURES: Self = Self::of(&[SIGPIPE, SIGXFSZ]);

    const fn of(signals: &[c_int]) -> Self {
        match signals {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << (*first - 1) | Self::of(rest).0),
        }
    }

    fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The signals that wait for this thread or for the process.
    fn pending() -> Self {
        let mut set = 0u64;
        // SAFETY: the call fills in a set of the size that it is told.
        unsafe { libc::syscall(libc::SYS_rt_sigpending, &raw mut set, size_of::<u64>()) };
        Self(set)
    }

    /// Takes those that are pending, so that they are never delivered.
    fn discard(self) {
        let no_wait = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        let no_details = null_mut::<libc::siginfo_t>();
        // SAFETY: the call reads only the set and the time.
        while unsafe { libc::syscall(libc::SYS_rt_sigtimedwait, &self.0, no_details, &no_wait, size_of::<u64>()) } > 0 {
        }
    }

    /// Returns the earlier mask.
    fn change_mask(self, how: c_int) -> Self {
        let mut earlier = 0u64;
        // SAFETY: both sets have the size that the call is told.
        unsafe { libc::syscall(libc::SYS_rt_sigprocmask, how, &self.0, &raw mut earlier, size_of::<u64>()) };
        Self(earlier)
    }

    pub fn set_as_mask(self) {
        self.change_mask(SIG_SETMASK);
    }

    pub fn block(self) -> MaskGuard {
        MaskGuard(self.change_mask(SIG_BLOCK))
    }

    /// On one of our threads, unblocks those of these signals that the program takes.
    ///
    /// A signal that is pending stays blocked: no thread of the program takes it, whatever mask we last saw.
    pub fn unblock_as_program(self) -> Option<MaskGuard> {
        is_our_thread().then(|| {
            let taken = self.without(Self(PROGRAM_MASK.load(Relaxed))).without(Self::pending());
            MaskGuard(taken.change_mask(SIG_UNBLOCK))
        })
    }
}

impl Drop for MaskGuard {
    fn drop(&mut self) {
        self.0.set_as_mask();
    }
}

/// Does nothing on one of our threads.
pub(crate) fn note_program_mask() {
    if !is_our_thread() {
        PROGRAM_MASK.store(SignalSet(0).change_mask(SIG_BLOCK).0, Relaxed);
    }
}

/// For our own output. A write that would raise `SIGPIPE` or `SIGXFSZ` only fails.
pub fn without_write_signals<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let _blocked = SignalSet::WRITE_FAILURES.block();
    let the_programs = SignalSet::pending();
    write().inspect_err(|_| SignalSet::WRITE_FAILURES.without(the_programs).discard())
}

/// For a kernel's output, which is the program's. It raises those signals on our threads too, as on any driver.
pub fn with_write_signals<T>(write: impl FnOnce() -> T) -> T {
    let _unblocked = SignalSet::WRITE_FAILURES.unblock_as_program();
    write()
}
