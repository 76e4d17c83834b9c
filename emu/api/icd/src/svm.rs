//! Shared virtual memory.

use crate::entry::{enqueue, status};
use opencl_sys::*;
use wavegrind_arguments::{FreeNotify, In, Out, UserData};
use wavegrind_runtime::{Call, Context, Event, Handle, HostPointer, Queue};

pub fn clSVMAlloc(context: Handle<Context>, flags: cl_svm_mem_flags, size: usize, alignment: cl_uint) -> *mut u8 {
    Call::run("clSVMAlloc", |call| context.get()?.svm_allocate(call, flags, size, alignment)).unwrap_or_default()
}

pub fn clSVMFree(context: Handle<Context>, pointer: HostPointer) {
    status("clSVMFree", |call| context.get()?.svm_free(call, pointer));
}

pub fn clEnqueueSVMFree(
    queue: Handle<Queue>,
    length: cl_uint,
    pointers: In<HostPointer>,
    callback: FreeNotify,
    data: UserData,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueSVMFree", queue, (count, wait_list, event), |command| {
        let mut pointers = pointers.list(length, "svm_pointers")?;
        match callback {
            Some(callback) => {
                let free = move |queue: Handle<Queue>| callback.call(queue, &mut pointers, data);
                command.svm_free_by(wavegrind_threads::callback(free))
            }
            None => command.svm_free(pointers),
        }
    })
}

pub fn clEnqueueSVMMemcpy(
    queue: Handle<Queue>,
    blocking: cl_bool,
    target: HostPointer,
    source: HostPointer,
    size: usize,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueSVMMemcpy", queue, (count, wait_list, event), |command| {
        command.blocking(blocking).svm_copy(target, source, size)
    })
}

pub fn clEnqueueSVMMemFill(
    queue: Handle<Queue>,
    start: HostPointer,
    pattern: HostPointer,
    pattern_size: usize,
    size: usize,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueSVMMemFill", queue, (count, wait_list, event), |command| {
        command.svm_fill(start, (pattern, pattern_size), size)
    })
}

pub fn clEnqueueSVMMap(
    queue: Handle<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    start: HostPointer,
    size: usize,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueSVMMap", queue, (count, wait_list, event), |command| {
        command.blocking(blocking).svm_map(start, size, flags)
    })
}

pub fn clEnqueueSVMUnmap(
    queue: Handle<Queue>,
    start: HostPointer,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueSVMUnmap", queue, (count, wait_list, event), |command| command.svm_unmap(start))
}

pub fn clEnqueueSVMMigrateMem(
    queue: Handle<Queue>,
    length: cl_uint,
    pointers: In<HostPointer>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueSVMMigrateMem", queue, (count, wait_list, event), |command| {
        let sizes = sizes.values(length as usize).unwrap_or_default();
        command.svm_migrate(&pointers.list(length, "svm_pointers")?, &sizes, flags)
    })
}
