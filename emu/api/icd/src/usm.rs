//! `cl_intel_unified_shared_memory`.

use crate::entry::{enqueue, query, status};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_arguments::{In, Out};
use wavegrind_runtime::{BlockKind, Call, Context, Device, Event, Handle, HostPointer, Kernel, Queue, Result};

/// The properties, size, alignment and error code of an allocation.
type Request = (In<u64>, usize, cl_uint, Out<cl_int>);

fn allocate(
    name: &'static str,
    kind: BlockKind,
    context: Handle<Context>,
    device: impl FnOnce() -> Result<Option<Arc<Device>>>,
    (properties, size, alignment, code): Request,
) -> *mut u8 {
    let result = Call::run(name, |call| {
        context.get()?.usm_allocate(call, kind, device()?, properties.properties(), size, alignment)
    });
    code.set(result.err().unwrap_or(CL_SUCCESS));
    result.unwrap_or_default()
}

pub fn clHostMemAllocINTEL(
    context: Handle<Context>,
    properties: In<u64>,
    size: usize,
    alignment: cl_uint,
    code: Out<cl_int>,
) -> *mut u8 {
    allocate("clHostMemAllocINTEL", BlockKind::Host, context, || Ok(None), (properties, size, alignment, code))
}

pub fn clDeviceMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<u64>,
    size: usize,
    alignment: cl_uint,
    code: Out<cl_int>,
) -> *mut u8 {
    let request = (properties, size, alignment, code);
    allocate("clDeviceMemAllocINTEL", BlockKind::Device, context, || device.get().map(Some), request)
}

pub fn clSharedMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<u64>,
    size: usize,
    alignment: cl_uint,
    code: Out<cl_int>,
) -> *mut u8 {
    let request = (properties, size, alignment, code);
    allocate("clSharedMemAllocINTEL", BlockKind::Shared, context, || device.optional(), request)
}

pub fn clMemFreeINTEL(context: Handle<Context>, pointer: HostPointer) -> cl_int {
    status("clMemFreeINTEL", |call| context.get()?.usm_free(call, pointer, false))
}

pub fn clMemBlockingFreeINTEL(context: Handle<Context>, pointer: HostPointer) -> cl_int {
    status("clMemBlockingFreeINTEL", |call| context.get()?.usm_free(call, pointer, true))
}

pub fn clGetMemAllocInfoINTEL(
    context: Handle<Context>,
    pointer: HostPointer,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetMemAllocInfoINTEL", (room, value, size), || context.get()?.usm_info(pointer, name))
}

pub fn clSetKernelArgMemPointerINTEL(kernel: Handle<Kernel>, index: cl_uint, pointer: HostPointer) -> cl_int {
    status("clSetKernelArgMemPointerINTEL", |call| kernel.get()?.set_pointer_argument(call, index as usize, pointer))
}

pub fn clEnqueueMemcpyINTEL(
    queue: Handle<Queue>,
    blocking: cl_bool,
    target: HostPointer,
    source: HostPointer,
    size: usize,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueMemcpyINTEL", queue, (count, wait_list, event), |command| {
        command.blocking(blocking).usm_copy(target, source, size)
    })
}

pub fn clEnqueueMemFillINTEL(
    queue: Handle<Queue>,
    start: HostPointer,
    pattern: HostPointer,
    pattern_size: usize,
    size: usize,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueMemFillINTEL", queue, (count, wait_list, event), |command| {
        command.usm_fill(start, (pattern, pattern_size), size)
    })
}

pub fn clEnqueueMemsetINTEL(
    queue: Handle<Queue>,
    start: HostPointer,
    value: cl_int,
    size: usize,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueMemsetINTEL", queue, (count, wait_list, event), |command| {
        command.usm_set(start, value as u8, size)
    })
}

pub fn clEnqueueMigrateMemINTEL(
    queue: Handle<Queue>,
    start: HostPointer,
    size: usize,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueMigrateMemINTEL", queue, (count, wait_list, event), |command| {
        command.usm_migrate(start, size, flags)
    })
}

pub fn clEnqueueMemAdviseINTEL(
    queue: Handle<Queue>,
    start: HostPointer,
    size: usize,
    advice: cl_mem_advice_intel,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueMemAdviseINTEL", queue, (count, wait_list, event), |command| {
        command.usm_advise(start, size, advice)
    })
}
