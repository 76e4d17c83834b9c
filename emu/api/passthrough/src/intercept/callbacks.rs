//! Keeps the program's callbacks off the driver's threads while a trace is written.
//!
//! An enqueue then waits for its command. If a callback made one on a thread of the driver's, or waited there for a
//! thread of the program's that is in one, the driver could never run that command.

use super::recording::is_in_program;
use super::{layer, recording, vendor};
use crossbeam::queue::SegQueue;
use opencl_sys::*;
use parking_lot::Mutex;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::{with_exposed_provenance_mut, without_provenance_mut};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use wavegrind_arguments::{EventNotify, Notify, ToC, UserData};
use wavegrind_threads::Thread;

/// One of the program's, which takes its event's status.
type Callback = Box<dyn FnOnce(cl_int) + Send>;

/// By the number that the driver was given in place of the program's pointer.
static REGISTERED: Mutex<BTreeMap<usize, Callback>> = Mutex::new(BTreeMap::new());
static NEXT_NUMBER: AtomicUsize = AtomicUsize::new(0);

/// Those that the driver has called, each with its status.
static DUE: SegQueue<(Callback, cl_int)> = SegQueue::new();
/// How many of them have not returned. A thread serves them while there are any, so it never keeps a process alive.
static UNFINISHED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Whether this is one of the program's threads, inside `clSetEventCallback`.
    static IS_REGISTERING: Cell<bool> = const { Cell::new(false) };
}

/// `forward` gives the driver our function, with the pointer that stands for the callback.
fn register(callback: impl FnOnce(cl_int) + Send + 'static, forward: impl FnOnce(*mut c_void) -> cl_int) -> cl_int {
    let number = NEXT_NUMBER.fetch_add(1, SeqCst);
    REGISTERED.lock().insert(number, Box::new(wavegrind_threads::callback(callback)));
    let status = forward(without_provenance_mut(number));
    if status != CL_SUCCESS {
        REGISTERED.lock().remove(&number);
    }
    status
}

pub fn clSetEventCallback(event: cl_event, when: cl_int, notify: EventNotify, data: UserData) -> cl_int {
    // The event must outlive the driver's own call, after which the driver may free it.
    let is_followed = || layer().recording.is_some() && cl!(vendor(), clRetainEvent(event)) == CL_SUCCESS;
    let Some(notify) = notify.filter(|_| is_followed()) else {
        return cl!(vendor(), clSetEventCallback(event, when, notify.to_c(), data.to_c()));
    };
    let address = event.expose_provenance();
    let callback = move |status| {
        let event: cl_event = with_exposed_provenance_mut(address);
        notify.call(event, status, data);
        cl!(vendor(), clReleaseEvent(event));
    };
    let was_registering = IS_REGISTERING.replace(true);
    let status = register(callback, |number| cl!(vendor(), clSetEventCallback(event, when, Some(on_event), number)));
    IS_REGISTERING.set(was_registering);
    if status != CL_SUCCESS {
        cl!(vendor(), clReleaseEvent(event));
    }
    status
}

pub fn clSetMemObjectDestructorCallback(memory: cl_mem, notify: Notify, data: UserData) -> cl_int {
    let Some(notify) = notify.filter(|_| recording(|_| Some(())).is_some()) else {
        return cl!(vendor(), clSetMemObjectDestructorCallback(memory, notify.to_c(), data.to_c()));
    };
    let address = memory.expose_provenance();
    let callback = move |_| notify.call(with_exposed_provenance_mut::<c_void>(address), data);
    register(callback, |number| cl!(vendor(), clSetMemObjectDestructorCallback(memory, Some(on_destroyed), number)))
}

extern "C" fn on_event(_: cl_event, status: cl_int, number: *mut c_void) {
    hand_on(number, status, IS_REGISTERING.get());
}

/// Programs count on a callback that comes within their last release.
extern "C" fn on_destroyed(_: cl_mem, number: *mut c_void) {
    hand_on(number, CL_SUCCESS, is_in_program());
}

fn hand_on(number: *mut c_void, status: cl_int, may_run_here: bool) {
    let Some(callback) = REGISTERED.lock().remove(&number.addr()) else { return };
    if may_run_here {
        return callback(status);
    }
    DUE.push((callback, status));
    let needs_thread = UNFINISHED.fetch_add(1, SeqCst) == 0;
    if needs_thread && Thread::new("callbacks").spawn(serve).is_err() {
        serve();
    }
}

fn serve() {
    // Each is counted only after it is queued, so the queue has one while the count is not 0.
    while let Some((callback, status)) = DUE.pop() {
        callback(status);
        if UNFINISHED.fetch_sub(1, SeqCst) == 1 {
            return;
        }
    }
}
