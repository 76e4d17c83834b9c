//! Keeps event callbacks off the driver's threads while a trace is written.
//!
//! The recorder holds its lock while it waits for the driver. A callback that called OpenCL on one of the driver's
//! threads would wait for that lock, and keep the driver from ever finishing.

use super::{layer, vendor};
use crate::raw::{self, EventNotify};
use opencl_sys::*;
use parking_lot::Mutex;
use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_void;
use std::ptr::{with_exposed_provenance_mut, without_provenance_mut};
use wavegrind_threads::Thread;

/// One of the program's, which takes the event's status.
type Callback = Box<dyn FnOnce(cl_int) + Send>;

struct Callbacks {
    /// By the number that the driver was given in place of the program's pointer.
    registered: BTreeMap<usize, Callback>,
    next_number: usize,
    due: VecDeque<(Callback, cl_int)>,
    /// Whether a thread is calling those that are due.
    is_served: bool,
}

static CALLBACKS: Mutex<Callbacks> =
    Mutex::new(Callbacks { registered: BTreeMap::new(), next_number: 0, due: VecDeque::new(), is_served: false });

thread_local! {
    /// Whether this is one of the program's threads, inside `clSetEventCallback`.
    static IS_REGISTERING: Cell<bool> = const { Cell::new(false) };
}

pub extern "C" fn clSetEventCallback(event: cl_event, when: cl_int, notify: EventNotify, data: *mut c_void) -> cl_int {
    // The event must outlive the driver's own call, after which the driver may free it.
    if layer().recorder.is_none() || notify.is_none() || cl!(vendor(), clRetainEvent(event)) != CL_SUCCESS {
        return cl!(vendor(), clSetEventCallback(event, when, notify, data));
    }
    let addresses = [event, data].map(|pointer| pointer.expose_provenance());
    let callback = wavegrind_threads::callback(move |status| {
        let [event, data] = addresses.map(with_exposed_provenance_mut);
        raw::notify_of_event(notify, event, status, data);
        cl!(vendor(), clReleaseEvent(event));
    });
    let mut callbacks = CALLBACKS.lock();
    let number = callbacks.next_number;
    callbacks.next_number += 1;
    callbacks.registered.insert(number, Box::new(callback));
    drop(callbacks);

    let was_registering = IS_REGISTERING.replace(true);
    let status = cl!(vendor(), clSetEventCallback(event, when, Some(hand_on), without_provenance_mut(number)));
    IS_REGISTERING.set(was_registering);
    if status != CL_SUCCESS {
        CALLBACKS.lock().registered.remove(&number);
        cl!(vendor(), clReleaseEvent(event));
    }
    status
}

/// What the driver calls.
extern "C" fn hand_on(_: cl_event, status: cl_int, number: *mut c_void) {
    let mut callbacks = CALLBACKS.lock();
    let Some(callback) = callbacks.registered.remove(&number.addr()) else { return };
    if IS_REGISTERING.get() {
        drop(callbacks);
        return callback(status);
    }
    callbacks.due.push_back((callback, status));
    let needs_thread = !std::mem::replace(&mut callbacks.is_served, true);
    drop(callbacks);
    if needs_thread && Thread::new("callbacks").spawn(serve).is_err() {
        serve();
    }
}

fn serve() {
    let next = || {
        let mut callbacks = CALLBACKS.lock();
        let next = callbacks.due.pop_front();
        callbacks.is_served = next.is_some();
        next
    };
    std::iter::from_fn(next).for_each(|(callback, status)| callback(status));
}
