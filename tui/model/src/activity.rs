//! Lets another thread follow long work, and cancel it.

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The stack of a thread that runs the debugger: as much as a main thread has, since kernels are compiled on it.
pub const WORKER_STACK_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Activity {
    progress: Mutex<String>,
    is_cancelled: AtomicBool,
}

impl Activity {
    /// Forgets the last command's progress and cancellation.
    pub fn reset(&self) {
        self.progress.lock().clear();
        self.is_cancelled.store(false, Relaxed);
    }

    pub fn progress(&self) -> String {
        self.progress.lock().clone()
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// Says how far the work has come, and fails if it is to stop.
    pub(crate) fn reach(&self, progress: String) -> Result<()> {
        *self.progress.lock() = progress;
        self.check()
    }

    pub(crate) fn check(&self) -> Result<()> {
        ensure!(!self.is_cancelled.load(Relaxed), "cancelled");
        Ok(())
    }
}
