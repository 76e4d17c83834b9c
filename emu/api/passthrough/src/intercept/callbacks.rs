//! Keeps event callbacks off the driver's threads while a trace is written.
//!
//! The recorder holds its lock while it waits for the driver. A callback that called OpenCL on one of the driver's
//! threads would wait for that lock, and keep the driver from ever finishing.

use super::{layer, vendor};
use crossbeam::queue::SegQueue;
use opencl_sys::*;
use parking_lot::Mutex;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::{with_exposed_provenance_mut, without_provenance_mut};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use wavegrind_arguments::{EventNotify, ToC, UserData};
use wavegrind_threads::Thread;

/// One of the program's, which takes the event's status.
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

pub fn clSetEventCallback(event: cl_event, when: cl_int, notify: EventNotify, data: UserData) -> cl_int {
    // The event must outlive the driver's own call, after which the driver may free it.
    let is_followed = || layer().recorder.is_some() && cl!(vendor(), clRetainEvent(event)) == CL_SUCCESS;
    let Some(notify) = notify.filter(|_| is_followed()) else {
        return cl!(vendor(), clSetEventCallback(event, when, notify.to_c(), data.to_c()));
    };
    let address = event.expose_provenance();
    let callback = wavegrind_threads::callback(move |status| {
        let event: cl_event = with_exposed_provenance_mut(address);
        notify.call(event, status, data);
        cl!(vendor(), clReleaseEvent(event));
    });
    let number = NEXT_NUMBER.fetch_add(1, SeqCst);
    REGISTERED.lock().insert(number, Box::new(callback));

    let was_registering = IS_REGISTERING.replace(true);
    let status = cl!(vendor(), clSetEventCallback(event, when, Some(hand_on), without_provenance_mut(number)));
    IS_REGISTERING.set(was_registering);
    if status != CL_SUCCESS {
        REGISTERED.lock().remove(&number);
        cl!(vendor(), clReleaseEvent(event));
    }
    status
}

/// What the driver calls.
extern "C" fn hand_on(_: cl_event, status: cl_int, number: *mut c_void) {
    let Some(callback) = REGISTERED.lock().remove(&number.addr()) else { return };
    if IS_REGISTERING.get() {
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
