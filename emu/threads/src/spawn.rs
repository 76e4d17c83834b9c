//! The one place where our threads start.

use crate::as_driver;
use crate::census::OurThread;
use crate::signals::{self, SignalSet};
use crate::thread_state::ThreadState;
use std::io;
use std::thread::{Builder, JoinHandle, Scope, ScopedJoinHandle};

/// Describes one of our threads.
///
/// It runs in the default floating-point mode and with all asynchronous signals blocked, whatever its creator had.
pub struct Thread(Builder);

impl Thread {
    /// `role` is what debuggers and `top` show, after `wavegrind-`.
    pub fn new(role: &str) -> Self {
        Self(Builder::new().name(format!("wavegrind-{role}")))
    }

    pub fn stack_size(self, bytes: usize) -> Self {
        Self(self.0.stack_size(bytes))
    }

    pub fn spawn<T: Send + 'static>(self, body: impl FnOnce() -> T + Send + 'static) -> io::Result<JoinHandle<T>> {
        start(body, |body| self.0.spawn(body))
    }

    pub fn spawn_scoped<'scope, T: Send + 'scope>(
        self,
        scope: &'scope Scope<'scope, '_>,
        body: impl FnOnce() -> T + Send + 'scope,
    ) -> io::Result<ScopedJoinHandle<'scope, T>> {
        start(body, |body| self.0.spawn_scoped(scope, body))
    }
}

fn start<'a, T, Handle>(
    body: impl FnOnce() -> T + Send + 'a,
    spawn: impl FnOnce(Box<dyn FnOnce() -> T + Send + 'a>) -> Handle,
) -> Handle {
    signals::note_program_mask();
    // A thread starts with its creator's mask. If it blocked signals itself, one could reach it first.
    let _blocked = SignalSet::ASYNCHRONOUS.block();
    spawn(Box::new(move || {
        let _ours = OurThread::register();
        SignalSet::ASYNCHRONOUS.set_as_mask();
        // A new thread inherits its creator's floating-point mode too.
        ThreadState::GUEST.install();
        as_driver(body)
    }))
}
