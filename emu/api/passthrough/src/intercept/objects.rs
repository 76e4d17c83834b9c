//! The calls that make queues, user events and memory objects.

use super::recorder::Recorder;
use super::{layer, record, vendor};
use crate::api::{Coded, handles};
use crate::images;
use crate::raw::{get, list, put};
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::null_mut;
use wavegrind_command::{Access, Allocation, Command, Form, MemoryId, Rect, Residence, Transfer, View};
use wavegrind_image::ImageLayout;
use wavegrind_trace::{Step, now};

/// Makes an object, and lets `follow` record it as a step.
fn make(
    call: &str,
    error: *mut cl_int,
    forward: impl FnOnce() -> Coded<*mut c_void>,
    follow: impl FnOnce(&mut Recorder, *mut c_void) -> Option<Step>,
) -> *mut c_void {
    let (start, made) = (now(), forward());
    let status = made.err().unwrap_or(CL_SUCCESS);
    record(|recorder| {
        recorder.writer.call(call, status, start);
        let step = Step { call: call.into(), time: start..now(), ..follow(recorder, made.ok()?)? };
        recorder.writer.step(&step);
        Some(())
    });
    put(error, status);
    made.unwrap_or(null_mut())
}

/// A trace holds the device's times, which only a profiling queue tells.
fn profiling() -> cl_command_queue_properties {
    if layer().recorder.is_some() { CL_QUEUE_PROFILING_ENABLE } else { 0 }
}

pub extern "C" fn clCreateCommandQueue(
    context: cl_context,
    device: cl_device_id,
    properties: cl_command_queue_properties,
    error: *mut cl_int,
) -> cl_command_queue {
    cl!(vendor(), clCreateCommandQueue(context, device, properties | profiling(), error))
}

pub extern "C" fn clCreateCommandQueueWithProperties(
    context: cl_context,
    device: cl_device_id,
    given: *const cl_queue_properties,
    error: *mut cl_int,
) -> cl_command_queue {
    if profiling() == 0 {
        return cl!(vendor(), clCreateCommandQueueWithProperties(context, device, given, error));
    }
    let pair = |at: *const u64| Some([get(at).filter(|&name| name != 0)?, get(at.wrapping_add(1))?]);
    let mut pairs = Vec::from_iter((0..).map_while(|index| pair(given.wrapping_add(2 * index))));
    match pairs.iter_mut().find(|[name, _]| *name == u64::from(CL_QUEUE_PROPERTIES)) {
        Some([_, flags]) => *flags |= profiling(),
        None => pairs.push([CL_QUEUE_PROPERTIES.into(), profiling()]),
    }
    pairs.push([0, 0]);
    cl!(vendor(), clCreateCommandQueueWithProperties(context, device, pairs.as_flattened().as_ptr(), error))
}

pub extern "C" fn clCreateUserEvent(context: cl_context, error: *mut cl_int) -> cl_event {
    let event = cl!(vendor(), clCreateUserEvent(context, error));
    record(|recorder| (!event.is_null()).then(|| recorder.user_events.insert(event)));
    event
}

pub extern "C" fn clSetUserEventStatus(event: cl_event, status: cl_int) -> cl_int {
    let result = cl!(vendor(), clSetUserEventStatus(event, status));
    record(|recorder| (result == CL_SUCCESS).then(|| recorder.user_events.remove(&event)));
    result
}

fn access(flags: cl_mem_flags) -> Access {
    match flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) {
        CL_MEM_READ_ONLY => Access::ReadOnly,
        CL_MEM_WRITE_ONLY => Access::WriteOnly,
        _ => Access::ReadWrite,
    }
}

/// What every call that allocates is given.
#[derive(Clone, Copy)]
struct Request {
    context: cl_context,
    flags: cl_mem_flags,
    host: *mut c_void,
}

impl Recorder {
    fn buffer(&mut self, handle: cl_mem, request: Request, size: usize) -> Option<Step> {
        let whole = Rect::linear(0, size).ok()?;
        self.allocation(handle, request, None, Transfer::new(Form::Linear, whole, whole))
    }

    fn image(
        &mut self,
        handle: cl_mem,
        request: Request,
        format: cl_image_format,
        shape: cl_image_desc,
    ) -> Option<Step> {
        let layout = images::layout(format, &shape)?;
        if !shape.buffer.is_null() {
            let row_pitch = shape.image_row_pitch.max(layout.row_pitch);
            let layout = ImageLayout { row_pitch, slice_pitch: row_pitch * layout.size[1], ..layout };
            return self.view(handle, shape.buffer, 0..layout.bytes(), Some(layout));
        }
        let inside = images::rect(&layout, [0; 3], layout.size)?;
        let outside = images::host_rect(&layout, &inside, [shape.image_row_pitch, shape.image_slice_pitch])?;
        self.allocation(handle, request, Some(layout), Transfer::new(Form::Image, outside, inside))
    }

    /// `contents` fills the whole object, if the request has any.
    fn allocation(
        &mut self,
        handle: cl_mem,
        request: Request,
        image: Option<ImageLayout>,
        contents: Transfer,
    ) -> Option<Step> {
        let (Request { context, flags, host }, api) = (request, self.api);
        let residence = match flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR) {
            CL_MEM_USE_HOST_PTR => Residence::Host { page_offset: host.addr() % 4096 },
            CL_MEM_ALLOC_HOST_PTR => Residence::Pinned,
            _ => Residence::Device,
        };
        let in_context = handles(info!(api, clGetContextInfo(context, CL_CONTEXT_DEVICES)));
        let devices = in_context.iter().map(|&device| self.device_id(device)).collect();
        let (memory, size) = (MemoryId(self.new_id()), contents.target.span().end);
        let contents = (flags & CL_MEM_COPY_HOST_PTR != 0).then_some(contents);
        let allocation = Allocation { memory, devices, size, access: access(flags), residence, image, contents };
        let mut step = Step::new("", Command::Allocate(allocation));
        self.adopt(handle, memory, &step.command)?;
        if contents.is_none() && flags & CL_MEM_USE_HOST_PTR == 0 {
            self.fresh.insert(memory);
        }
        if let Some(contents) = contents {
            step.host_before =
                Some(self.writer.store_rect(list(host.cast::<u8>(), contents.source.span().end), contents.source));
            match self.fetch_new(context, *in_context.first()?, memory) {
                Ok(patch) => step.effects.push(patch),
                Err(_) => _ = self.unsure.insert(memory),
            }
        }
        Some(step)
    }

    /// A new object's bytes. The program may have no queue yet.
    fn fetch_new(&self, context: cl_context, device: cl_device_id, memory: MemoryId) -> Coded<wavegrind_trace::Patch> {
        let root = self.objects.get(memory).map_err(|_| CL_INVALID_MEM_OBJECT)?;
        let queue = create!(self.api, clCreateCommandQueue(context, device, 0))?;
        let patch = self.fetch(queue, root, root.whole());
        cl!(self.api, clReleaseCommandQueue(queue));
        patch
    }

    fn view(
        &mut self,
        handle: cl_mem,
        parent: cl_mem,
        bytes: std::ops::Range<usize>,
        image: Option<ImageLayout>,
    ) -> Option<Step> {
        // The driver knows what it inherits from its parent.
        let flags = info!(self.api, clGetMemObjectInfo(handle, CL_MEM_FLAGS)).ok()?;
        let access = access(u64::from_ne_bytes(flags.try_into().ok()?));
        let (parent, memory) = (self.object(parent)?.0, MemoryId(self.new_id()));
        let command = Command::View(View { memory, parent, offset: bytes.start, size: bytes.len(), access, image });
        self.adopt(handle, memory, &command)?;
        Some(Step::new("", command))
    }
}

pub extern "C" fn clCreateBuffer(
    context: cl_context,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
    error: *mut cl_int,
) -> cl_mem {
    let forward = || create!(vendor(), clCreateBuffer(context, flags, size, host));
    make("clCreateBuffer", error, forward, |recorder, new| recorder.buffer(new, Request { context, flags, host }, size))
}

pub extern "C" fn clCreateBufferWithProperties(
    context: cl_context,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
    error: *mut cl_int,
) -> cl_mem {
    let forward = || create!(vendor(), clCreateBufferWithProperties(context, properties, flags, size, host));
    let request = Request { context, flags, host };
    make("clCreateBufferWithProperties", error, forward, |recorder, new| recorder.buffer(new, request, size))
}

pub extern "C" fn clCreateSubBuffer(
    parent: cl_mem,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: *const c_void,
    error: *mut cl_int,
) -> cl_mem {
    let forward = || create!(vendor(), clCreateSubBuffer(parent, flags, kind, region));
    make("clCreateSubBuffer", error, forward, |recorder, new| {
        let cl_buffer_region { origin, size } = get(region.cast())?;
        recorder.view(new, parent, origin..origin + size, None)
    })
}

pub extern "C" fn clCreateImage(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    shape: *const cl_image_desc,
    host: *mut c_void,
    error: *mut cl_int,
) -> cl_mem {
    let forward = || create!(vendor(), clCreateImage(context, flags, format, shape, host));
    let request = Request { context, flags, host };
    make("clCreateImage", error, forward, |recorder, new| recorder.image(new, request, get(format)?, get(shape)?))
}

pub extern "C" fn clCreateImageWithProperties(
    context: cl_context,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    shape: *const cl_image_desc,
    host: *mut c_void,
    error: *mut cl_int,
) -> cl_mem {
    let forward = || create!(vendor(), clCreateImageWithProperties(context, properties, flags, format, shape, host));
    make("clCreateImageWithProperties", error, forward, |recorder, new| {
        recorder.image(new, Request { context, flags, host }, get(format)?, get(shape)?)
    })
}

fn old_shape(image_type: cl_mem_object_type, size: [usize; 3], pitches: [usize; 2]) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width: size[0],
        image_height: size[1],
        image_depth: size[2],
        image_array_size: 1,
        image_row_pitch: pitches[0],
        image_slice_pitch: pitches[1],
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

pub extern "C" fn clCreateImage2D(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    width: usize,
    height: usize,
    row: usize,
    host: *mut c_void,
    error: *mut cl_int,
) -> cl_mem {
    let forward = || create!(vendor(), clCreateImage2D(context, flags, format, width, height, row, host));
    let (request, shape) =
        (Request { context, flags, host }, old_shape(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row, 0]));
    make("clCreateImage2D", error, forward, |recorder, new| recorder.image(new, request, get(format)?, shape))
}

pub extern "C" fn clCreateImage3D(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    width: usize,
    height: usize,
    depth: usize,
    row: usize,
    slice: usize,
    host: *mut c_void,
    error: *mut cl_int,
) -> cl_mem {
    let forward = || create!(vendor(), clCreateImage3D(context, flags, format, width, height, depth, row, slice, host));
    let shape = old_shape(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row, slice]);
    let request = Request { context, flags, host };
    make("clCreateImage3D", error, forward, |recorder, new| recorder.image(new, request, get(format)?, shape))
}
