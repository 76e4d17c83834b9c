//! The calls that make queues, user events and memory objects.

use super::recording::Recording;
use super::tracker::Tracker;
use super::{layer, record, recording, vendor};
use crate::api::{Coded, handle, handles, number, words};
use crate::images;
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::null_mut;
use wavegrind_arguments::image::{host_rect, plain_description, whole_rect};
use wavegrind_arguments::{In, MemFlags, Out, ToC};
use wavegrind_command::{Allocation, Command, Form, MemoryId, Rect, Transfer, View};
use wavegrind_image::ImageLayout;
use wavegrind_trace::{Patch, Step, now};

/// Makes an object, and lets `follow` record it as a step.
fn make(
    call: &str,
    error: Out<cl_int>,
    forward: impl FnOnce() -> Coded<*mut c_void>,
    follow: impl FnOnce(&mut Tracker, *mut c_void) -> Option<Step>,
) -> *mut c_void {
    let start = now();
    let made = forward();
    let status = made.err().unwrap_or(CL_SUCCESS);
    recording(|recording| {
        let mut step = {
            let mut tracker = recording.lock();
            tracker.writer.call(call, status, start);
            follow(&mut tracker, made.ok()?)?
        };
        if let Command::Allocate(Allocation { memory, contents: Some(_), .. }) = step.command {
            let patch = first_contents(recording, memory);
            recording.lock().unsure.extend(patch.is_none().then_some(memory));
            step.effects.extend(patch);
        }
        recording.lock().writer.step(&Step { call: call.into(), time: start..now(), ..step });
        Some(())
    });
    error.set(status);
    made.unwrap_or(null_mut())
}

/// A new object's bytes, which no other thread can reach yet.
fn first_contents(recording: &Recording, memory: MemoryId) -> Option<Patch> {
    let api = vendor();
    let root = recording.lock().root(memory, None)?;
    let writer = recording.lock().writer.clone();
    let context = handle(info!(api, clGetMemObjectInfo(root.memory.handle, CL_MEM_CONTEXT)))?;
    let device = *handles(info!(api, clGetContextInfo(context, CL_CONTEXT_DEVICES))).first()?;
    api.with_queue(context, device, |queue| root.fetch(api, queue, root.object.whole(), &writer)).ok()
}

/// A trace holds the device's times, which only a profiling queue tells.
fn profiling() -> cl_command_queue_properties {
    if layer().recording.is_some() { CL_QUEUE_PROFILING_ENABLE } else { 0 }
}

pub fn clCreateCommandQueue(
    context: cl_context,
    device: cl_device_id,
    properties: cl_command_queue_properties,
    error: Out<cl_int>,
) -> cl_command_queue {
    cl!(vendor(), clCreateCommandQueue(context, device, properties | profiling(), error.to_c()))
}

pub fn clCreateCommandQueueWithProperties(
    context: cl_context,
    device: cl_device_id,
    given: In<cl_queue_properties>,
    error: Out<cl_int>,
) -> cl_command_queue {
    if profiling() == 0 {
        return cl!(vendor(), clCreateCommandQueueWithProperties(context, device, given.to_c(), error.to_c()));
    }
    let mut pairs = given.properties().unwrap_or_default();
    match pairs.iter_mut().find(|[name, _]| *name == u64::from(CL_QUEUE_PROPERTIES)) {
        Some([_, flags]) => *flags |= profiling(),
        None => pairs.push([CL_QUEUE_PROPERTIES.into(), profiling()]),
    }
    pairs.push([0, 0]);
    cl!(vendor(), clCreateCommandQueueWithProperties(context, device, pairs.as_flattened().as_ptr(), error.to_c()))
}

pub fn clCreateUserEvent(context: cl_context, error: Out<cl_int>) -> cl_event {
    let event = cl!(vendor(), clCreateUserEvent(context, error.to_c()));
    record(|tracker| (!event.is_null()).then(|| tracker.user_events.insert(event)));
    event
}

pub fn clSetUserEventStatus(event: cl_event, status: cl_int) -> cl_int {
    let result = cl!(vendor(), clSetUserEventStatus(event, status));
    record(|tracker| {
        (result == CL_SUCCESS).then(|| tracker.user_events.remove(&event))?;
        tracker.is_gated &= !tracker.user_events.is_empty();
        Some(())
    });
    result
}

pub fn clCreateSampler(
    context: cl_context,
    is_normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    error: Out<cl_int>,
) -> cl_sampler {
    note_sampler(cl!(vendor(), clCreateSampler(context, is_normalized, addressing, filter, error.to_c())))
}

pub fn clCreateSamplerWithProperties(
    context: cl_context,
    properties: *const cl_sampler_properties,
    error: Out<cl_int>,
) -> cl_sampler {
    note_sampler(cl!(vendor(), clCreateSamplerWithProperties(context, properties, error.to_c())))
}

fn note_sampler(sampler: cl_sampler) -> cl_sampler {
    record(|tracker| (!sampler.is_null()).then(|| tracker.samplers.insert(sampler)));
    sampler
}

/// What every call that allocates is given.
#[derive(Clone, Copy)]
struct Request {
    context: cl_context,
    flags: cl_mem_flags,
    host: In<u8>,
}

impl Tracker {
    fn buffer(&mut self, handle: cl_mem, request: Request, size: usize) -> Option<Step> {
        let is_lent = request.flags & CL_MEM_USE_HOST_PTR != 0;
        if let Some((block, rect)) = self.block_part(request.host.address(), size).filter(|_| is_lent) {
            return self.view(handle, block, rect.span(), None);
        }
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
            // For a pitch of 0, ROCm pads the rows to its alignment.
            let pitch = words(info!(self.api, clGetImageInfo(handle, CL_IMAGE_ROW_PITCH))).pop();
            let pitch = pitch.filter(|_| layout.dimensions() > 1).unwrap_or(shape.image_row_pitch);
            let row_pitch = pitch.max(layout.row_pitch);
            let layout = ImageLayout { row_pitch, slice_pitch: row_pitch * layout.size[1], ..layout };
            return self.view(handle, self.object(shape.buffer)?.0, 0..layout.bytes(), Some(layout));
        }
        let inside = whole_rect(&layout).ok()?;
        let outside = host_rect(layout.kind, &inside, [shape.image_row_pitch, shape.image_slice_pitch]).ok()?;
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
        let Request { context, flags, host } = request;
        let flags = MemFlags::from_bits_retain(flags);
        let residence = flags.residence(host.address());
        let in_context = handles(info!(self.api, clGetContextInfo(context, CL_CONTEXT_DEVICES)));
        let devices = in_context.iter().map(|&device| self.device_id(device)).collect();
        let memory = MemoryId(self.new_id());
        let size = contents.target.span().end;
        let contents = flags.contains(MemFlags::COPY_HOST_PTR).then_some(contents);
        let allocation = Allocation { memory, devices, size, access: flags.access(), residence, image, contents };
        let mut step = Step::new("", Command::Allocate(allocation));
        self.adopt(handle, memory, &step.command)?;
        if contents.is_none() && !flags.contains(MemFlags::USE_HOST_PTR) {
            self.fresh.insert(memory);
        }
        if let Some(contents) = contents {
            step.host_before = Some(self.writer.store_rect(host.slice(0..contents.source.span().end), contents.source));
        }
        Some(step)
    }

    fn view(
        &mut self,
        handle: cl_mem,
        parent: MemoryId,
        bytes: std::ops::Range<usize>,
        image: Option<ImageLayout>,
    ) -> Option<Step> {
        // The driver knows what it inherits from its parent.
        let flags = info!(self.api, clGetMemObjectInfo(handle, CL_MEM_FLAGS)).ok()?;
        let access = MemFlags::from_bits_retain(number(&flags)?).access();
        let memory = MemoryId(self.new_id());
        let command = Command::View(View { memory, parent, offset: bytes.start, size: bytes.len(), access, image });
        self.adopt(handle, memory, &command)?;
        Some(Step::new("", command))
    }
}

pub fn clCreateBuffer(
    context: cl_context,
    flags: cl_mem_flags,
    size: usize,
    host: In<u8>,
    error: Out<cl_int>,
) -> cl_mem {
    let forward = || create!(vendor(), clCreateBuffer(context, flags, size, host.to_c()));
    make("clCreateBuffer", error, forward, |tracker, new| tracker.buffer(new, Request { context, flags, host }, size))
}

pub fn clCreateBufferWithProperties(
    context: cl_context,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    size: usize,
    host: In<u8>,
    error: Out<cl_int>,
) -> cl_mem {
    let forward = || create!(vendor(), clCreateBufferWithProperties(context, properties, flags, size, host.to_c()));
    let request = Request { context, flags, host };
    make("clCreateBufferWithProperties", error, forward, |tracker, new| tracker.buffer(new, request, size))
}

pub fn clCreateSubBuffer(
    parent: cl_mem,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<cl_buffer_region>,
    error: Out<cl_int>,
) -> cl_mem {
    let forward = || create!(vendor(), clCreateSubBuffer(parent, flags, kind, region.to_c()));
    make("clCreateSubBuffer", error, forward, |tracker, new| {
        let cl_buffer_region { origin, size } = region.get(0)?;
        tracker.view(new, tracker.object(parent)?.0, origin..origin + size, None)
    })
}

pub fn clCreateImage(
    context: cl_context,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    shape: In<cl_image_desc>,
    host: In<u8>,
    error: Out<cl_int>,
) -> cl_mem {
    let forward = || create!(vendor(), clCreateImage(context, flags, format.to_c(), shape.to_c(), host.to_c()));
    let request = Request { context, flags, host };
    make("clCreateImage", error, forward, |tracker, new| tracker.image(new, request, format.get(0)?, shape.get(0)?))
}

pub fn clCreateImageWithProperties(
    context: cl_context,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    shape: In<cl_image_desc>,
    host: In<u8>,
    error: Out<cl_int>,
) -> cl_mem {
    let forward = || {
        create!(
            vendor(),
            clCreateImageWithProperties(context, properties, flags, format.to_c(), shape.to_c(), host.to_c())
        )
    };
    make("clCreateImageWithProperties", error, forward, |tracker, new| {
        tracker.image(new, Request { context, flags, host }, format.get(0)?, shape.get(0)?)
    })
}

pub fn clCreateImage2D(
    context: cl_context,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row: usize,
    host: In<u8>,
    error: Out<cl_int>,
) -> cl_mem {
    let forward = || create!(vendor(), clCreateImage2D(context, flags, format.to_c(), width, height, row, host.to_c()));
    let shape = plain_description(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row, 0]);
    let request = Request { context, flags, host };
    make("clCreateImage2D", error, forward, |tracker, new| tracker.image(new, request, format.get(0)?, shape))
}

pub fn clCreateImage3D(
    context: cl_context,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row: usize,
    slice: usize,
    host: In<u8>,
    error: Out<cl_int>,
) -> cl_mem {
    let forward = || {
        create!(vendor(), clCreateImage3D(context, flags, format.to_c(), width, height, depth, row, slice, host.to_c()))
    };
    let shape = plain_description(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row, slice]);
    let request = Request { context, flags, host };
    make("clCreateImage3D", error, forward, |tracker, new| tracker.image(new, request, format.get(0)?, shape))
}
