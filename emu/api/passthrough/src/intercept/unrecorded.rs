//! The commands that change memory and that a trace cannot hold. Each leaves its call there, so that the gap shows.

use super::enqueue::Enqueue;
use super::{layer, vendor};
use crate::api::handles;
use opencl_sys::*;
use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use wavegrind_arguments::{In, Out, ToC, entry_point};

pub fn clEnqueueNativeKernel(
    queue: cl_command_queue,
    function: Option<unsafe extern "C" fn(*mut c_void)>,
    arguments: *mut c_void,
    size: usize,
    count: cl_uint,
    memories: *const cl_mem,
    places: *mut *const c_void,
    waits: cl_uint,
    events: *const cl_event,
    event: Out<cl_event>,
) -> cl_int {
    Enqueue { call: "clEnqueueNativeKernel", queue, event }.run_unrecorded(|event| {
        cl!(
            vendor(),
            clEnqueueNativeKernel(queue, function, arguments, size, count, memories, places, waits, events, event)
        )
    })
}

pub fn clEnqueueSVMMemcpy(
    queue: cl_command_queue,
    blocks: cl_bool,
    target: *mut c_void,
    source: *const c_void,
    size: usize,
    waits: cl_uint,
    events: *const cl_event,
    event: Out<cl_event>,
) -> cl_int {
    Enqueue { call: "clEnqueueSVMMemcpy", queue, event }.run_unrecorded(|event| {
        cl!(vendor(), clEnqueueSVMMemcpy(queue, blocks, target, source, size, waits, events, event))
    })
}

pub fn clEnqueueSVMMemFill(
    queue: cl_command_queue,
    target: *mut c_void,
    pattern: *const c_void,
    pattern_size: usize,
    size: usize,
    waits: cl_uint,
    events: *const cl_event,
    event: Out<cl_event>,
) -> cl_int {
    Enqueue { call: "clEnqueueSVMMemFill", queue, event }.run_unrecorded(|event| {
        cl!(vendor(), clEnqueueSVMMemFill(queue, target, pattern, pattern_size, size, waits, events, event))
    })
}

/// A program reaches an extension's functions by their addresses, and not through the dispatch table.
pub fn clGetExtensionFunctionAddressForPlatform(platform: cl_platform_id, name: In<c_char>) -> *mut c_void {
    let address = cl!(vendor(), clGetExtensionFunctionAddressForPlatform(platform, name.to_c()));
    let is_followed = platform == vendor().platform && layer().recorder.is_some() && !address.is_null();
    let hook: clEnqueueCommandBufferKHR_t = entry_point(clEnqueueCommandBufferKHR);
    let hook = hook.filter(|_| is_followed && name.bytes(None) == Some(b"clEnqueueCommandBufferKHR"));
    hook.map_or(address, |hook| hook as *mut c_void)
}

fn clEnqueueCommandBufferKHR(
    count: cl_uint,
    queues: *mut cl_command_queue,
    commands: cl_command_buffer_khr,
    waits: cl_uint,
    events: *const cl_event,
    event: Out<cl_event>,
) -> cl_int {
    // The program need not name the queue, but the event tells it.
    let mut own_event = null_mut();
    let status = vendor().enqueue_command_buffer(count, queues, commands, (waits, events), &raw mut own_event);
    if status != CL_SUCCESS {
        return status;
    }
    let queue = handles(info!(vendor(), clGetEventInfo(own_event, CL_EVENT_COMMAND_QUEUE))).pop().unwrap_or(null_mut());
    if event.is_null() {
        cl!(vendor(), clReleaseEvent(own_event));
    }
    event.set(own_event);
    Enqueue { call: "clEnqueueCommandBufferKHR", queue, event }.run_unrecorded(|_| status)
}
