//! The calls of `cl_intel_unified_shared_memory`, which are recorded as the same commands as those of SVM.

use super::blocks::{NewBlock, forget_block, record_copy};
use super::enqueue::Enqueue;
use super::launches::{Given, keep};
use super::tracker::Tracker;
use super::vendor;
use crate::memory::Memory;
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::null_mut;
use wavegrind_arguments::{In, Out, ToC, address};
use wavegrind_command::{Access, Residence};
use wavegrind_trace::now;

const HOST_VISIBLE: Residence = Residence::Shared { fine_grain: true };

/// Our function for one of the driver's.
pub fn hook(name: &[u8]) -> Option<*mut c_void> {
    Some(match name {
        b"clHostMemAllocINTEL" => address!(clHostMemAllocINTEL as clHostMemAllocINTEL_t),
        b"clDeviceMemAllocINTEL" => address!(clDeviceMemAllocINTEL as clDeviceMemAllocINTEL_t),
        b"clSharedMemAllocINTEL" => address!(clSharedMemAllocINTEL as clSharedMemAllocINTEL_t),
        b"clMemFreeINTEL" => address!(clMemFreeINTEL as clMemFreeINTEL_t),
        b"clMemBlockingFreeINTEL" => address!(clMemBlockingFreeINTEL as clMemBlockingFreeINTEL_t),
        b"clSetKernelArgMemPointerINTEL" => address!(clSetKernelArgMemPointerINTEL as clSetKernelArgMemPointerINTEL_t),
        b"clEnqueueMemcpyINTEL" => address!(clEnqueueMemcpyINTEL as clEnqueueMemcpyINTEL_t),
        b"clEnqueueMemFillINTEL" => address!(clEnqueueMemFillINTEL as clEnqueueMemFillINTEL_t),
        b"clEnqueueMemsetINTEL" => address!(clEnqueueMemsetINTEL as clEnqueueMemsetINTEL_t),
        b"clEnqueueMigrateMemINTEL" => address!(clEnqueueMigrateMemINTEL as clEnqueueMigrateMemINTEL_t),
        b"clEnqueueMemAdviseINTEL" => address!(clEnqueueMemAdviseINTEL as clEnqueueMemAdviseINTEL_t),
        _ => return None,
    })
}

fn allocate(
    call: &'static str,
    context: cl_context,
    device: cl_device_id,
    size: usize,
    residence: Residence,
    forward: impl FnOnce() -> *mut c_void,
) -> *mut c_void {
    let began = now();
    let start = forward();
    let on_device = Memory::usm(start);
    NewBlock { call, began, context, device, on_device, size, access: Access::ReadWrite, residence }.record();
    start
}

fn clHostMemAllocINTEL(
    context: cl_context,
    properties: *const u64,
    size: usize,
    alignment: cl_uint,
    error: *mut cl_int,
) -> *mut c_void {
    allocate("clHostMemAllocINTEL", context, null_mut(), size, HOST_VISIBLE, || {
        extension!(
            vendor(),
            clHostMemAllocINTEL as clHostMemAllocINTEL_t,
            (context, properties, size, alignment, error)
        )
    })
}

fn clDeviceMemAllocINTEL(
    context: cl_context,
    device: cl_device_id,
    properties: *const u64,
    size: usize,
    alignment: cl_uint,
    error: *mut cl_int,
) -> *mut c_void {
    allocate("clDeviceMemAllocINTEL", context, device, size, Residence::DevicePointer, || {
        extension!(
            vendor(),
            clDeviceMemAllocINTEL as clDeviceMemAllocINTEL_t,
            (context, device, properties, size, alignment, error)
        )
    })
}

fn clSharedMemAllocINTEL(
    context: cl_context,
    device: cl_device_id,
    properties: *const u64,
    size: usize,
    alignment: cl_uint,
    error: *mut cl_int,
) -> *mut c_void {
    allocate("clSharedMemAllocINTEL", context, device, size, HOST_VISIBLE, || {
        extension!(
            vendor(),
            clSharedMemAllocINTEL as clSharedMemAllocINTEL_t,
            (context, device, properties, size, alignment, error)
        )
    })
}

fn clMemFreeINTEL(context: cl_context, start: *mut c_void) -> cl_int {
    forget_block("clMemFreeINTEL", start);
    extension!(vendor(), clMemFreeINTEL as clMemFreeINTEL_t, (context, start))
}

fn clMemBlockingFreeINTEL(context: cl_context, start: *mut c_void) -> cl_int {
    forget_block("clMemBlockingFreeINTEL", start);
    extension!(vendor(), clMemBlockingFreeINTEL as clMemBlockingFreeINTEL_t, (context, start))
}

fn clSetKernelArgMemPointerINTEL(kernel: cl_kernel, index: cl_uint, value: *const c_void) -> cl_int {
    let status =
        extension!(vendor(), clSetKernelArgMemPointerINTEL as clSetKernelArgMemPointerINTEL_t, (kernel, index, value));
    keep(status, kernel, index, || Given::Pointer(value.addr()))
}

fn clEnqueueMemcpyINTEL(
    queue: cl_command_queue,
    blocks: cl_bool,
    to: In<u8>,
    from: In<u8>,
    size: usize,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    record_copy(Enqueue::new("clEnqueueMemcpyINTEL", queue, waits, events, event), to, from, size, |event| {
        extension!(
            vendor(),
            clEnqueueMemcpyINTEL as clEnqueueMemcpyINTEL_t,
            (queue, blocks, to.to_c(), from.to_c(), size, waits, events.to_c(), event)
        )
    })
}

fn clEnqueueMemFillINTEL(
    queue: cl_command_queue,
    start: *mut c_void,
    pattern: In<u8>,
    length: usize,
    size: usize,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    let describe = |tracker: &Tracker| tracker.pattern_fill(start, pattern, length, size);
    Enqueue::new("clEnqueueMemFillINTEL", queue, waits, events, event).run(describe, |event| {
        extension!(
            vendor(),
            clEnqueueMemFillINTEL as clEnqueueMemFillINTEL_t,
            (queue, start, pattern.to_c(), length, size, waits, events.to_c(), event)
        )
    })
}

fn clEnqueueMemsetINTEL(
    queue: cl_command_queue,
    start: *mut c_void,
    value: cl_int,
    size: usize,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    let describe = |tracker: &Tracker| tracker.block_fill(start, &[value as u8], size);
    Enqueue::new("clEnqueueMemsetINTEL", queue, waits, events, event).run(describe, |event| {
        extension!(
            vendor(),
            clEnqueueMemsetINTEL as clEnqueueMemsetINTEL_t,
            (queue, start, value, size, waits, events.to_c(), event)
        )
    })
}

fn clEnqueueMigrateMemINTEL(
    queue: cl_command_queue,
    start: *const c_void,
    size: usize,
    flags: cl_mem_migration_flags,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    let enqueue = Enqueue::new("clEnqueueMigrateMemINTEL", queue, waits, events, event);
    let forward = |event| {
        extension!(
            vendor(),
            clEnqueueMigrateMemINTEL as clEnqueueMigrateMemINTEL_t,
            (queue, start, size, flags, waits, events.to_c(), event)
        )
    };
    let discards = flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0;
    if discards { enqueue.run_unrecorded(forward) } else { enqueue.run_without_effect(forward) }
}

fn clEnqueueMemAdviseINTEL(
    queue: cl_command_queue,
    start: *const c_void,
    size: usize,
    advice: cl_mem_advice_intel,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    Enqueue::new("clEnqueueMemAdviseINTEL", queue, waits, events, event).run_without_effect(|event| {
        extension!(
            vendor(),
            clEnqueueMemAdviseINTEL as clEnqueueMemAdviseINTEL_t,
            (queue, start, size, advice, waits, events.to_c(), event)
        )
    })
}
