//! The calls on shared virtual memory.

use super::blocks::{NewBlock, forget_block, record_copy};
use super::enqueue::{Enqueue, HostView};
use super::tracker::Tracker;
use super::vendor;
use crate::memory::Memory;
use opencl_sys::*;
use std::ffi::c_void;
use wavegrind_arguments::{FreeNotify, In, MapFlags, MemFlags, Out, ToC, linear};
use wavegrind_command::{Residence, Work};
use wavegrind_trace::now;

pub fn clSVMAlloc(context: cl_context, flags: cl_svm_mem_flags, size: usize, alignment: cl_uint) -> *mut c_void {
    let began = now();
    let start = cl!(vendor(), clSVMAlloc(context, flags, size, alignment));
    let block = NewBlock {
        call: "clSVMAlloc",
        began,
        context,
        device: std::ptr::null_mut(),
        on_device: Memory::svm(start),
        size,
        access: MemFlags::from_bits_retain(flags).access(),
        residence: Residence::Shared { fine_grain: flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0 },
    };
    block.record();
    start
}

pub fn clSVMFree(context: cl_context, start: *mut c_void) {
    forget_block("clSVMFree", start);
    cl!(vendor(), clSVMFree(context, start));
}

pub fn clEnqueueSVMFree(
    queue: cl_command_queue,
    count: cl_uint,
    pointers: In<*mut c_void>,
    notify: FreeNotify,
    data: *mut c_void,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    let call = "clEnqueueSVMFree";
    pointers.values(count as usize).into_iter().flatten().for_each(|start| forget_block(call, start));
    Enqueue::new(call, queue, waits, events, event).run_without_effect(|event| {
        cl!(vendor(), clEnqueueSVMFree(queue, count, pointers.to_c(), notify.to_c(), data, waits, events.to_c(), event))
    })
}

pub fn clEnqueueSVMMemcpy(
    queue: cl_command_queue,
    blocks: cl_bool,
    to: In<u8>,
    from: In<u8>,
    size: usize,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    let enqueue = Enqueue::new("clEnqueueSVMMemcpy", queue, waits, events, event);
    let forward = |event| {
        cl!(vendor(), clEnqueueSVMMemcpy(queue, blocks, to.to_c(), from.to_c(), size, waits, events.to_c(), event))
    };
    record_copy(enqueue, to, from, size, forward)
}

pub fn clEnqueueSVMMemFill(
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
    Enqueue::new("clEnqueueSVMMemFill", queue, waits, events, event).run(describe, |event| {
        cl!(vendor(), clEnqueueSVMMemFill(queue, start, pattern.to_c(), length, size, waits, events.to_c(), event))
    })
}

pub fn clEnqueueSVMMap(
    queue: cl_command_queue,
    blocks: cl_bool,
    flags: cl_map_flags,
    start: In<u8>,
    size: usize,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    let describe = |tracker: &Tracker| {
        let (memory, rect) = tracker.block_part(start.address(), size)?;
        let view = HostView { start, rect: linear(0, size).ok()? };
        Some((Work::Map(MapFlags::from_bits_retain(flags).mapping(memory, rect)), Some(view)))
    };
    Enqueue::new("clEnqueueSVMMap", queue, waits, events, event).run(describe, |event| {
        cl!(vendor(), clEnqueueSVMMap(queue, blocks, flags, start.to_c(), size, waits, events.to_c(), event))
    })
}

pub fn clEnqueueSVMUnmap(
    queue: cl_command_queue,
    start: *mut c_void,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    let describe = |tracker: &Tracker| tracker.unmapping(tracker.block_at(start.addr())?.0, start);
    let forward = |event| cl!(vendor(), clEnqueueSVMUnmap(queue, start, waits, events.to_c(), event));
    Enqueue::new("clEnqueueSVMUnmap", queue, waits, events, event).run(describe, forward)
}
