//! Buffers, and what all memory objects share.

use crate::entry::{create, destructor, enqueue, objects, query, release, retain, status};
use opencl_sys::*;
use wavegrind_arguments::{In, Notify, Out, UserData};
use wavegrind_runtime::{Context, Event, Handle, HostPointer, Memory, MemoryRequest, Queue, ensure};

pub fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateBuffer", code, |call| {
        Memory::buffer(call, MemoryRequest { context: context.get()?, flags, host, properties: None }, size)
    })
}

pub fn clCreateBufferWithProperties(
    context: Handle<Context>,
    properties: In<u64>,
    flags: cl_mem_flags,
    size: usize,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateBufferWithProperties", code, |call| {
        let request = MemoryRequest { context: context.get()?, flags, host, properties: properties.properties() };
        call.note_new_function();
        Memory::buffer(call, request, size)
    })
}

pub fn clCreateSubBuffer(
    buffer: Handle<Memory>,
    flags: cl_mem_flags,
    create_type: cl_buffer_create_type,
    region: In<cl_buffer_region>,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateSubBuffer", code, |call| {
        let buffer = buffer.get()?;
        let is_region = create_type == CL_BUFFER_CREATE_TYPE_REGION;
        ensure!(is_region, CL_INVALID_VALUE, "{create_type:#x} is not CL_BUFFER_CREATE_TYPE_REGION");
        let region = region.value("buffer_create_info")?;
        buffer.sub_buffer(call, flags, region.origin, region.size)
    })
}

pub fn clRetainMemObject(memory: Handle<Memory>) -> cl_int {
    retain("clRetainMemObject", memory)
}

pub fn clReleaseMemObject(memory: Handle<Memory>) -> cl_int {
    release("clReleaseMemObject", memory)
}

pub fn clGetMemObjectInfo(
    memory: Handle<Memory>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetMemObjectInfo", (room, value, size), || memory.get()?.info(name))
}

pub fn clSetMemObjectDestructorCallback(memory: Handle<Memory>, callback: Notify, data: UserData) -> cl_int {
    status("clSetMemObjectDestructorCallback", |_| {
        memory.get()?.on_destroy(destructor(callback, data)?);
        Ok(())
    })
}

pub fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
    code: Out<cl_int>,
) -> *mut u8 {
    let mut start = std::ptr::null_mut();
    code.set(enqueue("clEnqueueMapBuffer", queue, (count, wait_list, event), |command| {
        start = command.blocking(blocking).map_buffer(buffer.get()?, flags, offset, size)?;
        Ok(())
    }));
    start
}

pub fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    pointer: HostPointer,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueUnmapMemObject", queue, (count, wait_list, event), |command| {
        command.unmap(memory.get()?, pointer)
    })
}

pub fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    length: cl_uint,
    memories: In<Handle<Memory>>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueMigrateMemObjects", queue, (count, wait_list, event), |command| {
        command.migrate(objects(memories, length, "mem_objects")?, flags)
    })
}
