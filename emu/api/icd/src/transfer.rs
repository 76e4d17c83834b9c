//! Reading, writing, copying and filling buffers.

use crate::entry::enqueue;
use opencl_sys::*;
use wavegrind_arguments::{Area, In, Out, Side};
use wavegrind_runtime::{Event, Handle, HostPointer, Memory, Queue};

pub fn clEnqueueReadBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: HostPointer,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueReadBuffer", queue, (count, wait_list, event), |command| {
        command.blocking(blocking).read_buffer(buffer.get()?, Area::Linear { source: offset, target: 0, size }, host)
    })
}

pub fn clEnqueueWriteBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: HostPointer,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueWriteBuffer", queue, (count, wait_list, event), |command| {
        command.blocking(blocking).write_buffer(buffer.get()?, Area::Linear { source: 0, target: offset, size }, host)
    })
}

pub fn clEnqueueCopyBuffer(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_offset: usize,
    target_offset: usize,
    size: usize,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueCopyBuffer", queue, (count, wait_list, event), |command| {
        let area = Area::Linear { source: source_offset, target: target_offset, size };
        command.copy_buffer(source.get()?, target.get()?, area)
    })
}

pub fn clEnqueueReadBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    buffer_origin: In<[usize; 3]>,
    host_origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: HostPointer,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueReadBufferRect", queue, (count, wait_list, event), |command| {
        let buffer = buffer.get()?;
        let source = Side::new(buffer_origin, buffer_row_pitch, buffer_slice_pitch);
        let target = Side::new(host_origin, host_row_pitch, host_slice_pitch);
        let area = Area::Rect { source, target, region };
        command.blocking(blocking).read_buffer(buffer, area, host)
    })
}

pub fn clEnqueueWriteBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    buffer_origin: In<[usize; 3]>,
    host_origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: HostPointer,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueWriteBufferRect", queue, (count, wait_list, event), |command| {
        let buffer = buffer.get()?;
        let source = Side::new(host_origin, host_row_pitch, host_slice_pitch);
        let target = Side::new(buffer_origin, buffer_row_pitch, buffer_slice_pitch);
        let area = Area::Rect { source, target, region };
        command.blocking(blocking).write_buffer(buffer, area, host)
    })
}

pub fn clEnqueueCopyBufferRect(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: In<[usize; 3]>,
    target_origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    source_row_pitch: usize,
    source_slice_pitch: usize,
    target_row_pitch: usize,
    target_slice_pitch: usize,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueCopyBufferRect", queue, (count, wait_list, event), |command| {
        let area = Area::Rect {
            source: Side::new(source_origin, source_row_pitch, source_slice_pitch),
            target: Side::new(target_origin, target_row_pitch, target_slice_pitch),
            region,
        };
        command.copy_buffer(source.get()?, target.get()?, area)
    })
}

pub fn clEnqueueFillBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    pattern: HostPointer,
    pattern_size: usize,
    offset: usize,
    size: usize,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueFillBuffer", queue, (count, wait_list, event), |command| {
        command.fill_buffer(buffer.get()?, (pattern, pattern_size), offset, size)
    })
}
