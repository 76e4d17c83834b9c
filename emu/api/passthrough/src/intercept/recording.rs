//! The trace that a program's commands go to, and when each thread's command may start.
//!
//! Nothing waits for the driver while it holds the lock, so a callback on one of the driver's threads can always get
//! it. A command that is being recorded has a [claim](super::claim) on its allocations instead, which holds up only the
//! commands that need the same ones.

use super::claim::Claim;
use super::enqueue::{Described, Enqueue, WaitList};
use super::tracker::Tracker;
use crate::RealDevice;
use crate::api::Api;
use crate::macros::PredefinedMacros;
use opencl_sys::*;
use parking_lot::{Condvar, Mutex, MutexGuard};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use wavegrind_session::{Counter, current};
use wavegrind_trace::{Process, Writer};

pub struct Recording {
    tracker: Mutex<Tracker>,
    /// Signalled when a claim ends, and when an unrecorded command has been handed over or has ended.
    changed: Condvar,
    /// By the device's address. An entry is taken out while its compiler is asked.
    pub macros: Mutex<FxHashMap<usize, PredefinedMacros>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ThreadState {
    /// It has never called us, so it may be one of the driver's.
    Unknown,
    InProgram,
    InHook,
}

thread_local! {
    static THREAD: Cell<ThreadState> = const { Cell::new(ThreadState::Unknown) };
}

/// Whether this is one of the program's threads, and none of its commands is being recorded.
pub fn is_in_program() -> bool {
    THREAD.get() == ThreadState::InProgram
}

impl Recording {
    /// `None` unless the run asks for a trace.
    pub fn start(api: &'static Api, devices: Vec<RealDevice>) -> Option<Self> {
        let path = current().config().trace.as_ref()?.path.clone();
        let (devices, records) = devices.into_iter().map(|device| (device.id, device.record)).unzip();
        let process = Process { lockstep: current().config().lockstep, ..Process::current(records) };
        let writer = Writer::join(path, process, |error| {
            current().count(Counter::LostTraces);
            current().note(&format!("cannot write the trace: {error}; the program goes on unrecorded"));
        });
        let tracker = Mutex::new(Tracker::new(api, writer, devices));
        Some(Self { tracker, changed: Condvar::new(), macros: Mutex::default() })
    }

    /// `None` for a call that the driver makes to itself, on behalf of one that is being recorded.
    pub fn enter<T>(&self, work: impl FnOnce(&Self) -> Option<T>) -> Option<T> {
        if THREAD.replace(ThreadState::InHook) == ThreadState::InHook {
            return None;
        }
        let result = work(self);
        THREAD.set(ThreadState::InProgram);
        result
    }

    pub fn lock(&self) -> MutexGuard<'_, Tracker> {
        let mut tracker = self.tracker.lock();
        tracker.forget_destroyed();
        tracker
    }

    /// The lock, once the tracker is as wanted.
    pub fn lock_when(&self, is_ready: impl Fn(&Tracker) -> bool) -> MutexGuard<'_, Tracker> {
        let mut tracker = self.lock();
        self.changed.wait_while(&mut tracker, |tracker| !is_ready(tracker));
        tracker
    }

    /// Changes the tracker in a way that may let other threads go on.
    pub fn update(&self, change: impl FnOnce(&mut Tracker)) {
        change(&mut self.lock());
        self.changed.notify_all();
    }

    /// Notes what a command is about to wait for. Nothing that is being recorded may end up behind a user event.
    pub fn note_waits(&self, list: WaitList) {
        if self.lock().may_wait_for_program(list) {
            let mut tracker = self.lock_when(|tracker| tracker.claimed.is_empty());
            tracker.is_gated = !tracker.user_events.is_empty();
            self.changed.notify_all();
        }
    }

    /// Waits until a command can run with nothing else changing its memory. `None` if it cannot be recorded.
    pub fn claim(&self, enqueue: &Enqueue, describe: impl Fn(&Tracker) -> Described) -> Option<Claim> {
        self.note_waits(enqueue.waits);
        let mut tracker = self.lock();
        loop {
            if tracker.is_held_up() {
                return None;
            }
            let (work, view) = describe(&tracker)?;
            if let Some(&queue) = tracker.unfinished.iter().next() {
                self.finish(&mut tracker, queue);
                continue;
            }
            let claim = Claim::new(&mut tracker, enqueue, work, view)?;
            if tracker.unrecorded_in_progress == 0 && claim.roots().all(|root| !tracker.claimed.contains(&root)) {
                tracker.claimed.extend(claim.roots());
                return Some(claim);
            }
            self.changed.wait(&mut tracker);
        }
    }

    /// Waits for a queue's unrecorded commands, with the lock let go.
    fn finish(&self, tracker: &mut MutexGuard<Tracker>, queue: cl_command_queue) {
        let api = tracker.api;
        tracker.unfinished.remove(&queue);
        tracker.unrecorded_in_progress += 1;
        MutexGuard::unlocked(tracker, || {
            cl!(api, clFinish(queue));
            cl!(api, clReleaseCommandQueue(queue));
        });
        tracker.unrecorded_in_progress -= 1;
        self.changed.notify_all();
    }

    /// Hands the driver a command that may change any memory, and leaves a gap for it in the trace.
    pub fn pass(&self, enqueue: &Enqueue, forward: impl FnOnce() -> cl_int) -> cl_int {
        let mut tracker = self.lock_when(|tracker| tracker.claimed.is_empty());
        tracker.unrecorded_in_progress += 1;
        let cause = tracker.cause_of_miss(enqueue);
        drop(tracker);
        let status = forward();
        self.update(|tracker| {
            tracker.unrecorded_in_progress -= 1;
            if status == CL_SUCCESS {
                tracker.miss(enqueue, cause);
            }
        });
        status
    }
}
