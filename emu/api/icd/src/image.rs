//! Images and samplers.

use crate::entry::{create, enqueue, list, query, release, retain, status};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_arguments::image::{TexelBox, plain_description};
use wavegrind_arguments::{In, Out};
use wavegrind_runtime::{
    Call, Context, Event, Handle, HostPointer, ImageArea, Memory, MemoryRequest, Queue, Result, Sampler, ensure, error,
    image_formats,
};

fn make(
    call: &Call,
    request: MemoryRequest,
    format: In<cl_image_format>,
    description: Option<cl_image_desc>,
) -> Result<Arc<Memory>> {
    let format = format.get(0).ok_or_else(|| error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "image_format is NULL"))?;
    let description = description.ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "image_desc is NULL"))?;
    Memory::image(call, request, format, description)
}

fn area(image: Handle<Memory>, origin: In<[usize; 3]>, region: In<[usize; 3]>) -> Result<ImageArea> {
    Ok(ImageArea { image: image.get()?, texels: TexelBox::new(origin, region)? })
}

pub fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateImage", code, |call| {
        let request = MemoryRequest { context: context.get()?, flags, host, properties: None };
        make(call, request, format, description.get(0))
    })
}

pub fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: In<u64>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateImageWithProperties", code, |call| {
        let request = MemoryRequest { context: context.get()?, flags, host, properties: properties.properties() };
        call.note_new_function();
        make(call, request, format, description.get(0))
    })
}

pub fn clCreateImage2D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateImage2D", code, |call| {
        let request = MemoryRequest { context: context.get()?, flags, host, properties: None };
        make(call, request, format, Some(plain_description(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row_pitch, 0])))
    })
}

pub fn clCreateImage3D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
    code: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateImage3D", code, |call| {
        let request = MemoryRequest { context: context.get()?, flags, host, properties: None };
        make(
            call,
            request,
            format,
            Some(plain_description(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row_pitch, slice_pitch])),
        )
    })
}

pub fn clGetSupportedImageFormats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    object_type: cl_mem_object_type,
    room: cl_uint,
    formats: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> cl_int {
    status("clGetSupportedImageFormats", |_| {
        list(&image_formats(&*context.get()?, flags, object_type)?, room, formats, count)
    })
}

pub fn clGetImageInfo(image: Handle<Memory>, name: cl_uint, room: usize, value: Out<u8>, size: Out<usize>) -> cl_int {
    query("clGetImageInfo", (room, value, size), || image.get()?.image_info(name))
}

pub fn clEnqueueReadImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueReadImage", queue, (count, wait_list, event), |command| {
        command.blocking(blocking).read_image(area(image, origin, region)?, [row_pitch, slice_pitch], host)
    })
}

pub fn clEnqueueWriteImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueWriteImage", queue, (count, wait_list, event), |command| {
        command.blocking(blocking).write_image(area(image, origin, region)?, [row_pitch, slice_pitch], host)
    })
}

pub fn clEnqueueCopyImage(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: In<[usize; 3]>,
    target_origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueCopyImage", queue, (count, wait_list, event), |command| {
        command.copy_image(area(source, source_origin, region)?, area(target, target_origin, region)?)
    })
}

pub fn clEnqueueCopyImageToBuffer(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    buffer: Handle<Memory>,
    origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    offset: usize,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueCopyImageToBuffer", queue, (count, wait_list, event), |command| {
        command.copy_image_to_buffer(area(image, origin, region)?, buffer.get()?, offset)
    })
}

pub fn clEnqueueCopyBufferToImage(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    image: Handle<Memory>,
    offset: usize,
    origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueCopyBufferToImage", queue, (count, wait_list, event), |command| {
        command.copy_buffer_to_image(buffer.get()?, offset, area(image, origin, region)?)
    })
}

pub fn clEnqueueFillImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    color: In<[u32; 4]>,
    origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueFillImage", queue, (count, wait_list, event), |command| {
        command.fill_image(area(image, origin, region)?, color.value("fill_color")?)
    })
}

pub fn clEnqueueMapImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: In<[usize; 3]>,
    region: In<[usize; 3]>,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
    code: Out<cl_int>,
) -> *mut u8 {
    let mut start = std::ptr::null_mut();
    code.set(enqueue("clEnqueueMapImage", queue, (count, wait_list, event), |command| {
        let area = area(image, origin, region)?;
        ensure!(!row_pitch.is_null(), CL_INVALID_VALUE, "image_row_pitch is NULL");
        let lacks_room = slice_pitch.is_null() && area.image.slice_pitch().is_some();
        ensure!(!lacks_room, CL_INVALID_VALUE, "image_slice_pitch is NULL for a 3D image or an array");
        let mapped = command.blocking(blocking).map_image(area, flags)?;
        row_pitch.set(mapped.row_pitch);
        slice_pitch.set(mapped.slice_pitch);
        start = mapped.start;
        Ok(())
    }));
    start
}

pub fn clCreateSampler(
    context: Handle<Context>,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    code: Out<cl_int>,
) -> Handle<Sampler> {
    create("clCreateSampler", code, |call| Sampler::new(call, context.get()?, [normalized, addressing, filter]))
}

pub fn clCreateSamplerWithProperties(
    context: Handle<Context>,
    properties: In<u64>,
    code: Out<cl_int>,
) -> Handle<Sampler> {
    create("clCreateSamplerWithProperties", code, |call| {
        Sampler::with_properties(call, context.get()?, properties.properties())
    })
}

pub fn clRetainSampler(sampler: Handle<Sampler>) -> cl_int {
    retain("clRetainSampler", sampler)
}

pub fn clReleaseSampler(sampler: Handle<Sampler>) -> cl_int {
    release("clReleaseSampler", sampler)
}

pub fn clGetSamplerInfo(
    sampler: Handle<Sampler>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetSamplerInfo", (room, value, size), || sampler.get()?.info(name))
}
