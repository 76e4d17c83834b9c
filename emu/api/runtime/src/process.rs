//! What happens when the program forks or exits.
#![allow(unsafe_code)]

use crate::fault::contain;
use crate::platform::trace;
use crate::scheduler::State;
use crate::{Platform, handle};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::sync::MutexGuard;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use wavegrind_host_checks::this_thread;
use wavegrind_threads::as_driver;

/// The thread that is in `exit`, while commands are being finished for it, or else 0.
static EXITING: AtomicUsize = AtomicUsize::new(0);
/// How many commands from before the exit have not ended.
static EARLIER_COMMANDS: AtomicUsize = AtomicUsize::new(0);
/// How many commands have been enqueued, and how many have ended.
static ISSUED: AtomicUsize = AtomicUsize::new(0);
static ENDED: AtomicUsize = AtomicUsize::new(0);
static FORKED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// With no destructor, since a program may fork while it exits.
    static PAUSE: Cell<Option<ManuallyDrop<MutexGuard<'static, State>>>> = const { Cell::new(None) };
}

/// Whether commands are being run only for their findings, after the program has begun to exit.
pub(crate) fn is_exiting() -> bool {
    EXITING.load(Relaxed) != 0
}

/// Who enqueued a command, and when. Other threads may go on with their work while one exits.
pub(crate) struct Issuer {
    thread: usize,
    before_exit: bool,
}

impl Issuer {
    pub fn current() -> Self {
        let before_exit = !is_exiting();
        EARLIER_COMMANDS.fetch_add(before_exit.into(), Relaxed);
        ISSUED.fetch_add(1, Relaxed);
        Self { thread: this_thread(), before_exit }
    }

    pub fn is_exiting(&self) -> bool {
        EXITING.load(Relaxed) == self.thread
    }
}

impl Drop for Issuer {
    fn drop(&mut self) {
        EARLIER_COMMANDS.fetch_sub(self.before_exit.into(), Relaxed);
        ENDED.fetch_add(1, Relaxed);
    }
}

/// Those that wait for a user event stay, and a thread that goes on enqueueing does not hold it up.
fn run_issued_commands(platform: &'static Platform) {
    let issued = ISSUED.load(Relaxed);
    platform.scheduler.drain(|| ENDED.load(Relaxed) >= issued);
}

/// Runs the commands that nobody has waited for, so that a test runner has a test's findings when that ends.
pub fn settle() {
    let run = || {
        if let Some(platform) = Platform::running() {
            crate::unflushed::flush_all();
            run_issued_commands(platform);
        }
        Ok(())
    };
    // A panic has been noted, and there is no call to fail.
    let _ = as_driver(|| contain("the end of a test", run));
}

pub(crate) fn watch() {
    wavegrind_host_checks::start();
    // SAFETY: the handlers never unwind, and this library is never unloaded.
    unsafe {
        libc::pthread_atfork(Some(before_fork), Some(after_fork_in_parent), Some(after_fork_in_child));
        libc::atexit(finish_commands);
    }
}

extern "C" fn before_fork() {
    let pause = |platform: &'static Platform| {
        // Or the child would run them too.
        run_issued_commands(platform);
        ManuallyDrop::new(platform.scheduler.pause())
    };
    as_driver(|| PAUSE.set(Platform::running().map(pause)));
}

extern "C" fn after_fork_in_parent() {
    drop(PAUSE.take().map(ManuallyDrop::into_inner));
}

extern "C" fn after_fork_in_child() {
    if let Some(mut state) = PAUSE.take().map(ManuallyDrop::into_inner) {
        state.forget_threads();
    }
    FORKED.store(true, Relaxed);
    handle::disown_all();
}

/// A launch that nobody waited for may still have a bug to report. A forked child leaves that to its parent.
extern "C" fn finish_commands() {
    as_driver(|| {
        wavegrind_host_checks::stop();
        if let Some(platform) = Platform::running().filter(|_| !FORKED.load(Relaxed)) {
            EXITING.store(this_thread(), Relaxed);
            crate::unflushed::flush_all();
            platform.scheduler.drain(|| EARLIER_COMMANDS.load(Relaxed) == 0);
            EXITING.store(0, Relaxed);
        }
    });
}

#[used]
#[unsafe(link_section = ".fini_array")]
static FINALISER: extern "C" fn() = finalise;

/// Static destructors of any library may still release objects. A handler registered now runs after all of them.
extern "C" fn finalise() {
    unsafe extern "C" {
        fn __cxa_atexit(handler: extern "C" fn(*mut c_void), argument: *mut c_void, library: *mut c_void) -> c_int;
    }
    extern "C" fn report_leaks(_: *mut c_void) {
        let report = || {
            let platform = Platform::running().filter(|_| !FORKED.load(Relaxed));
            platform.into_iter().flat_map(|own| own.machine.unread_stains()).for_each(crate::latent::report_at_exit);
            handle::report_leaks();
            trace().inspect(|trace| trace.flush());
            Ok(())
        };
        // A panic has been noted, and there is no call to fail.
        let _ = as_driver(|| contain("the leak check", report));
    }
    if Platform::running().is_some() {
        // SAFETY: as in `watch`. With no library named, the handler does not run with this library's own.
        unsafe { __cxa_atexit(report_leaks, std::ptr::null_mut(), std::ptr::null_mut()) };
    }
}
