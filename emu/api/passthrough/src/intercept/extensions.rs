//! The commands of extensions, which a program reaches by their addresses and not through the dispatch table.
//!
//! No list of them can be whole, so every function whose name starts with `clEnqueue` is wrapped. Such a function takes
//! its queue first, and only integers and pointers. A wrapper hands on more words than any of them has, which the
//! calling conventions allow: the caller clears the stack, and a callee ignores what it does not expect.
#![allow(unsafe_code)]

use super::enqueue::{Enqueue, WaitList};
use super::{layer, modules, record, usm, vendor};
use crate::api::{check, handle};
use opencl_sys::*;
use parking_lot::Mutex;
use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::ptr::{null_mut, with_exposed_provenance_mut};
use wavegrind_arguments::{In, Out, ToC, address};
use wavegrind_session::current;
use wavegrind_trace::now;

/// OpenCL's error codes lie between this and 0.
const LOWEST_ERROR: cl_int = -10_000;

macro_rules! wrappers {
    ([$($word:ident)*] $($number:literal)*) => {
        type Function = unsafe extern "C" fn(queue: usize, $($word: usize),*) -> usize;

        unsafe extern "C" fn wrapper<const NUMBER: usize>(queue: usize, $($word: usize),*) -> usize {
            let (name, function) = WRAPPED.lock()[NUMBER].clone();
            // SAFETY: the program's own arguments go to the function that it meant to call.
            run(&name, with_exposed_provenance_mut(queue), || unsafe { function(queue, $($word),*) })
        }

        const WRAPPERS: &[Function] = &[$(wrapper::<$number>),*];
    };
}

wrappers! {
    [a b c d e f g h i j k l m n o p q]
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
    32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47
}

/// The driver's function behind each wrapper that is in use, with its name.
static WRAPPED: Mutex<Vec<(String, Function)>> = Mutex::new(Vec::new());

pub fn clGetExtensionFunctionAddressForPlatform(platform: cl_platform_id, name: In<c_char>) -> *mut c_void {
    let address = cl!(vendor(), clGetExtensionFunctionAddressForPlatform(platform, name.to_c()));
    if platform == vendor().platform { follow(name.bytes(None).unwrap_or_default(), address) } else { address }
}

/// What the program gets for one of the driver's functions.
pub fn follow(name: &[u8], address: *mut c_void) -> *mut c_void {
    if layer().recording.is_none() || address.is_null() {
        return address;
    }
    match name {
        b"clCreateProgramWithILKHR" => address!(modules::clCreateProgramWithILKHR as clCreateProgramWithILKHR_t),
        b"clEnqueueCommandBufferKHR" => address!(clEnqueueCommandBufferKHR as clEnqueueCommandBufferKHR_t),
        _ if let Some(hook) = usm::hook(name) => hook,
        _ if name.starts_with(b"clEnqueue") => wrap(name, address),
        _ => address,
    }
}

/// The wrapper for a command whose arguments we do not know.
fn wrap(name: &[u8], address: *mut c_void) -> *mut c_void {
    let name = String::from_utf8_lossy(name).into_owned();
    let mut wrapped = WRAPPED.lock();
    let number = wrapped.iter().position(|(known, _)| *known == name).unwrap_or(wrapped.len());
    let Some(&wrapper) = WRAPPERS.get(number) else {
        give_up_on(&name);
        return address;
    };
    if number == wrapped.len() {
        // SAFETY: it is a function's address, and the module's first lines say why this type suits it.
        wrapped.push((name, unsafe { std::mem::transmute::<*mut c_void, Function>(address) }));
    }
    wrapper as *mut c_void
}

/// The program may call the function unseen, so the trace gets a gap at once.
fn give_up_on(name: &str) {
    current().note(&format!("warning: the trace lacks any call to {name}: too many extensions are in use"));
    record(|tracker| {
        tracker.writer.call(name, CL_SUCCESS, now());
        tracker.writer.flush();
        Some(())
    });
}

/// The result is an error code, or else a pointer if the function maps something.
fn run(name: &str, queue: cl_command_queue, forward: impl Fn() -> usize) -> usize {
    let result = Cell::new(0);
    let enqueue = Enqueue { call: name, queue, waits: WaitList::Unknown, event: Out::NULL };
    let status = enqueue.run_unrecorded(|_| {
        result.set(forward());
        let code = result.get() as cl_int;
        let has_failed =
            if name.starts_with("clEnqueueMap") { result.get() == 0 } else { (LOWEST_ERROR..0).contains(&code) };
        if has_failed { code.min(CL_INVALID_VALUE) } else { CL_SUCCESS }
    });
    // What it waits for, as `clEnqueueWaitSignalAMD` does, may come only from a later call.
    if status == CL_SUCCESS && name.starts_with("clEnqueueWait") {
        record(|tracker| {
            let mut marker = null_mut();
            check(cl!(vendor(), clEnqueueMarker(queue, &raw mut marker))).ok()?;
            cl!(vendor(), clFlush(queue));
            tracker.signal_waits.push(marker);
            Some(())
        });
    }
    result.get()
}

fn clEnqueueCommandBufferKHR(
    count: cl_uint,
    queues: *mut cl_command_queue,
    commands: cl_command_buffer_khr,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    // The program need not name the queue, but the event tells it.
    let mut own_event = null_mut();
    let status = extension!(
        vendor(),
        clEnqueueCommandBufferKHR as clEnqueueCommandBufferKHR_t,
        (count, queues, commands, waits, events.to_c(), &raw mut own_event)
    );
    if status != CL_SUCCESS {
        return status;
    }
    let queue = handle(info!(vendor(), clGetEventInfo(own_event, CL_EVENT_COMMAND_QUEUE))).unwrap_or(null_mut());
    if event.is_null() {
        cl!(vendor(), clReleaseEvent(own_event));
    }
    event.set(own_event);
    Enqueue::new("clEnqueueCommandBufferKHR", queue, waits, events, event).run_unrecorded(|_| status)
}
