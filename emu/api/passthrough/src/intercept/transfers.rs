//! The calls that move bytes, as commands.

use super::enqueue::{Described, Enqueue, HostView};
use super::recorder::Recorder;
use super::vendor;
use crate::images;
use crate::raw::{get, list, put};
use opencl_sys::*;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;
use wavegrind_command::{Form, HostMemory, Mapping, MemoryId, Rect, Transfer, Work};
use wavegrind_image::ImageLayout;

/// The largest pattern that a fill may have.
const MAX_PATTERN: usize = 128;

/// Three sizes.
type Triple = *const usize;

/// A rectangle that lies within a memory object.
#[derive(Clone, Copy)]
struct Part {
    memory: MemoryId,
    rect: Rect,
    image: Option<ImageLayout>,
}

fn rect(origin: Triple, region: Triple, row: usize, slice: usize) -> Option<Rect> {
    Rect::new(get(origin.cast())?, get(region.cast())?, [row, slice]).ok()
}

impl Recorder {
    fn part(&self, handle: cl_mem, rect: Rect) -> Option<Part> {
        let (memory, object) = self.object(handle)?;
        (rect.span().end <= object.size).then_some(Part { memory, rect, image: object.image })
    }

    fn linear(&self, handle: cl_mem, offset: usize, size: usize) -> Option<Part> {
        self.part(handle, Rect::linear(offset, size).ok()?)
    }

    fn area(&self, handle: cl_mem, origin: Triple, region: Triple) -> Option<Part> {
        self.part(handle, images::rect(&self.object(handle)?.1.image?, get(origin.cast())?, get(region.cast())?)?)
    }

    /// The bytes of a buffer that hold an image's area, tightly packed.
    fn packed(&self, handle: cl_mem, offset: usize, area: Part) -> Option<Part> {
        self.part(handle, Rect::new([offset, 0, 0], area.rect.extent(), [0, 0]).ok()?)
    }
}

impl Part {
    /// The host's rectangle for it, by the API's pitches.
    fn on_host(self, pitches: [usize; 2]) -> Option<Rect> {
        match self.image {
            Some(layout) => images::host_rect(&layout, &self.rect, pitches),
            None => Rect::linear(0, self.rect.volume()).ok(),
        }
    }

    fn read(self, form: Form, rect: Rect, start: *const c_void) -> Described {
        let transfer = host_transfer(form, self.rect, rect, start)?;
        Some((Work::Read { source: self.memory, transfer }, Some(HostView { start, rect })))
    }

    fn write(self, form: Form, rect: Rect, start: *const c_void) -> Described {
        let transfer = host_transfer(form, rect, self.rect, start)?;
        Some((Work::Write { target: self.memory, transfer }, Some(HostView { start, rect })))
    }

    fn copy_to(self, form: Form, target: Self) -> Described {
        let transfer = Transfer::new(form, self.rect, target.rect);
        Some((Work::Copy { source: self.memory, target: target.memory, transfer }, None))
    }
}

fn host_transfer(form: Form, source: Rect, target: Rect, start: *const c_void) -> Option<Transfer> {
    let host = HostMemory { misalignment: (start.addr() % 16) as u8, pinned: false };
    (!start.is_null()).then_some(Transfer { form, source, target, host })
}

/// Each entry gives a call's own arguments, and the command that they make.
macro_rules! hooks {
    ($($name:ident($($argument:ident: $ty:ty),* $(,)?) |$recorder:ident| $describe:block)*) => {$(
        pub extern "C" fn $name(
            queue: cl_command_queue,
            $($argument: $ty,)*
            waits: cl_uint,
            events: *const cl_event,
            event: *mut cl_event,
        ) -> cl_int {
            Enqueue { call: stringify!($name), queue, event }.run(
                |$recorder| $describe,
                |event| cl!(vendor(), $name(queue, $($argument,)* waits, events, event)),
            )
        }
    )*};
}

hooks! {
    clEnqueueReadBuffer(buffer: cl_mem, blocks: cl_bool, offset: usize, size: usize, host: *mut c_void) |recorder| {
        recorder.linear(buffer, offset, size)?.read(Form::Linear, Rect::linear(0, size).ok()?, host)
    }
    clEnqueueWriteBuffer(buffer: cl_mem, blocks: cl_bool, offset: usize, size: usize, host: *const c_void) |recorder| {
        recorder.linear(buffer, offset, size)?.write(Form::Linear, Rect::linear(0, size).ok()?, host)
    }
    clEnqueueCopyBuffer(source: cl_mem, target: cl_mem, from: usize, to: usize, size: usize) |recorder| {
        recorder.linear(source, from, size)?.copy_to(Form::Linear, recorder.linear(target, to, size)?)
    }
    clEnqueueFillBuffer(buffer: cl_mem, pattern: *const c_void, length: usize, offset: usize, size: usize) |recorder| {
        let Part { memory: target, rect, .. } = recorder.linear(buffer, offset, size)?;
        let pattern = (length <= MAX_PATTERN).then(|| list(pattern.cast::<u8>(), length).to_vec())?;
        Some((Work::Fill { target, rect, pattern, color: None }, None))
    }
    clEnqueueReadBufferRect(
        buffer: cl_mem, blocks: cl_bool, origin: Triple, host_origin: Triple, region: Triple,
        row: usize, slice: usize, host_row: usize, host_slice: usize, host: *mut c_void,
    ) |recorder| {
        let outside = rect(host_origin, region, host_row, host_slice)?;
        recorder.part(buffer, rect(origin, region, row, slice)?)?.read(Form::Rect, outside, host)
    }
    clEnqueueWriteBufferRect(
        buffer: cl_mem, blocks: cl_bool, origin: Triple, host_origin: Triple, region: Triple,
        row: usize, slice: usize, host_row: usize, host_slice: usize, host: *const c_void,
    ) |recorder| {
        let outside = rect(host_origin, region, host_row, host_slice)?;
        recorder.part(buffer, rect(origin, region, row, slice)?)?.write(Form::Rect, outside, host)
    }
    clEnqueueCopyBufferRect(
        source: cl_mem, target: cl_mem, from: Triple, to: Triple, region: Triple,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize,
    ) |recorder| {
        let target = recorder.part(target, rect(to, region, to_row, to_slice)?)?;
        recorder.part(source, rect(from, region, from_row, from_slice)?)?.copy_to(Form::Rect, target)
    }
    clEnqueueReadImage(
        image: cl_mem, blocks: cl_bool, origin: Triple, region: Triple, row: usize, slice: usize, host: *mut c_void,
    ) |recorder| {
        let area = recorder.area(image, origin, region)?;
        area.read(Form::Image, area.on_host([row, slice])?, host)
    }
    clEnqueueWriteImage(
        image: cl_mem, blocks: cl_bool, origin: Triple, region: Triple, row: usize, slice: usize, host: *const c_void,
    ) |recorder| {
        let area = recorder.area(image, origin, region)?;
        area.write(Form::Image, area.on_host([row, slice])?, host)
    }
    clEnqueueCopyImage(source: cl_mem, target: cl_mem, from: Triple, to: Triple, region: Triple) |recorder| {
        recorder.area(source, from, region)?.copy_to(Form::Image, recorder.area(target, to, region)?)
    }
    clEnqueueFillImage(image: cl_mem, color: *const c_void, origin: Triple, region: Triple) |recorder| {
        let Part { memory: target, rect, image } = recorder.area(image, origin, region)?;
        let (format, color) = (image?.format, get(color.cast())?);
        let mut pattern = vec![0; format.bytes()];
        format.pack(color, &mut pattern);
        Some((Work::Fill { target, rect, pattern, color: Some(color) }, None))
    }
    clEnqueueCopyImageToBuffer(image: cl_mem, buffer: cl_mem, origin: Triple, region: Triple, offset: usize) |recorder| {
        let area = recorder.area(image, origin, region)?;
        area.copy_to(Form::Image, recorder.packed(buffer, offset, area)?)
    }
    clEnqueueCopyBufferToImage(buffer: cl_mem, image: cl_mem, offset: usize, origin: Triple, region: Triple) |recorder| {
        let area = recorder.area(image, origin, region)?;
        recorder.packed(buffer, offset, area)?.copy_to(Form::Image, area)
    }
    clEnqueueUnmapMemObject(object: cl_mem, start: *mut c_void) |recorder| {
        let (memory, _) = recorder.object(object)?;
        let is_it = |(mapping, view): &&(Mapping, HostView)| mapping.memory == memory && view.start == start;
        recorder.mappings.iter().rfind(is_it).map(|&(mapping, view)| (Work::Unmap(mapping), Some(view)))
    }
}

/// `forward` is given the places for the event and the error code, and returns the mapping with the API's pitches.
fn map(
    enqueue: Enqueue,
    (flags, error): (cl_map_flags, *mut cl_int),
    locate: impl FnOnce(&Recorder) -> Option<Part>,
    forward: impl Fn(*mut cl_event, *mut cl_int) -> (*mut c_void, [usize; 2]),
) -> *mut c_void {
    let (part, mapped) = (Cell::new(None), Cell::new(null_mut()));
    let describe = |recorder: &Recorder| {
        part.set(locate(recorder));
        let Part { memory, rect, .. } = part.get()?;
        // Drivers take no flags to mean both.
        let (reads, writes) = (flags == 0 || flags & CL_MAP_READ != 0, flags != CL_MAP_READ);
        Some((Work::Map(Mapping { memory, rect, reads, writes }), None))
    };
    let status = enqueue.run_mapping(describe, |_, event| {
        let mut status = CL_INVALID_OPERATION;
        let (start, pitches) = forward(event, &raw mut status);
        mapped.set(start);
        (status, part.get().and_then(|part| part.on_host(pitches)).map(|rect| HostView { start, rect }))
    });
    put(error, status);
    mapped.get()
}

pub extern "C" fn clEnqueueMapBuffer(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocks: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    waits: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
    error: *mut cl_int,
) -> *mut c_void {
    let forward = |event, error| {
        (
            cl!(vendor(), clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size, waits, events, event, error)),
            [0, 0],
        )
    };
    let enqueue = Enqueue { call: "clEnqueueMapBuffer", queue, event };
    map(enqueue, (flags, error), |recorder| recorder.linear(buffer, offset, size), forward)
}

pub extern "C" fn clEnqueueMapImage(
    queue: cl_command_queue,
    image: cl_mem,
    blocks: cl_bool,
    flags: cl_map_flags,
    origin: Triple,
    region: Triple,
    row: *mut usize,
    slice: *mut usize,
    waits: cl_uint,
    events: *const cl_event,
    event: *mut cl_event,
    error: *mut cl_int,
) -> *mut c_void {
    let forward = |event, error| {
        let start = cl!(
            vendor(),
            clEnqueueMapImage(queue, image, blocks, flags, origin, region, row, slice, waits, events, event, error)
        );
        (start, [row, slice].map(|pitch| get(pitch).unwrap_or(0)))
    };
    let enqueue = Enqueue { call: "clEnqueueMapImage", queue, event };
    map(enqueue, (flags, error), |recorder| recorder.area(image, origin, region), forward)
}
