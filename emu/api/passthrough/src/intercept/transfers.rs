//! The calls that move bytes, as commands.

use super::enqueue::{Described, Enqueue, HostView};
use super::tracker::Tracker;
use super::vendor;
use opencl_sys::*;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;
use wavegrind_arguments::image::{self, TexelBox};
use wavegrind_arguments::{Area, FromC, In, MAX_PATTERN, MapFlags, Out, Side, ToC, linear};
use wavegrind_command::{Form, HostMemory, Mapping, MemoryId, Rect, Transfer, Work};
use wavegrind_image::ImageLayout;

/// An origin or a region.
type Triple = In<[usize; 3]>;

/// A rectangle that lies within a memory object.
#[derive(Clone, Copy)]
struct Part {
    memory: MemoryId,
    rect: Rect,
    image: Option<ImageLayout>,
}

impl Part {
    /// The host's rectangle for it, by the API's pitches.
    fn on_host(self, pitches: [usize; 2]) -> Option<Rect> {
        match self.image {
            Some(layout) => image::host_rect(layout.kind, &self.rect, pitches).ok(),
            None => Rect::linear(0, self.rect.volume()).ok(),
        }
    }
}

impl Tracker {
    fn part(&self, handle: cl_mem, rect: Rect) -> Option<Part> {
        let (memory, object) = self.object(handle)?;
        (rect.span().end <= object.size).then_some(Part { memory, rect, image: object.image })
    }

    fn linear(&self, buffer: cl_mem, offset: usize, size: usize) -> Option<Part> {
        self.part(buffer, linear(offset, size).ok()?)
    }

    fn texels(&self, image: cl_mem, origin: Triple, region: Triple) -> Option<Part> {
        let layout = self.object(image)?.1.image?;
        self.part(image, TexelBox::new(origin, region).ok()?.rect(&layout).ok()?)
    }

    fn read(&self, source: cl_mem, transfer: Transfer, host: In<u8>) -> Described {
        let source = self.part(source, transfer.source)?.memory;
        let view = self.host_view(host, transfer.target)?;
        Some((Work::Read { source, transfer: with_host(transfer, host)? }, Some(view)))
    }

    fn write(&self, target: cl_mem, transfer: Transfer, host: In<u8>) -> Described {
        let target = self.part(target, transfer.target)?.memory;
        let view = self.host_view(host, transfer.source)?;
        Some((Work::Write { target, transfer: with_host(transfer, host)? }, Some(view)))
    }

    /// The end of the latest mapping of an object at this address.
    pub fn unmapping(&self, memory: MemoryId, start: *mut c_void) -> Described {
        let is_it =
            |(mapping, view): &&(Mapping, HostView)| mapping.memory == memory && view.start.address() == start.addr();
        self.mappings.iter().rfind(is_it).map(|&(mapping, view)| (Work::Unmap(mapping), Some(view)))
    }

    fn copy(&self, source: cl_mem, target: cl_mem, transfer: Transfer) -> Described {
        let source = self.part(source, transfer.source)?.memory;
        let target = self.part(target, transfer.target)?.memory;
        Some((Work::Copy { source, target, transfer }, None))
    }
}

pub fn with_host(transfer: Transfer, start: In<u8>) -> Option<Transfer> {
    let host = HostMemory { misalignment: (start.address() % 16) as u8, pinned: false };
    (!start.is_null()).then_some(Transfer { host, ..transfer })
}

/// Each entry gives a call's own arguments, and the command that they make.
macro_rules! hooks {
    ($($name:ident($($argument:ident: $ty:ty),* $(,)?) |$tracker:ident| $describe:block)*) => {$(
        pub fn $name(
            queue: cl_command_queue,
            $($argument: $ty,)*
            waits: cl_uint,
            events: In<cl_event>,
            event: Out<cl_event>,
        ) -> cl_int {
            Enqueue::new(stringify!($name), queue, waits, events, event).run(
                |$tracker| $describe,
                |event| cl!(vendor(), $name(queue, $($argument.to_c(),)* waits, events.to_c(), event)),
            )
        }
    )*};
}

hooks! {
    clEnqueueReadBuffer(buffer: cl_mem, blocks: cl_bool, offset: usize, size: usize, host: In<u8>) |tracker| {
        tracker.read(buffer, Area::Linear { source: offset, target: 0, size }.transfer().ok()?, host)
    }
    clEnqueueWriteBuffer(buffer: cl_mem, blocks: cl_bool, offset: usize, size: usize, host: In<u8>) |tracker| {
        tracker.write(buffer, Area::Linear { source: 0, target: offset, size }.transfer().ok()?, host)
    }
    clEnqueueCopyBuffer(source: cl_mem, target: cl_mem, from: usize, to: usize, size: usize) |tracker| {
        tracker.copy(source, target, Area::Linear { source: from, target: to, size }.transfer().ok()?)
    }
    clEnqueueFillBuffer(buffer: cl_mem, pattern: In<u8>, length: usize, offset: usize, size: usize) |tracker| {
        let Part { memory: target, rect, .. } = tracker.linear(buffer, offset, size)?;
        let pattern = (length <= MAX_PATTERN).then(|| pattern.slice(0..length).to_vec())?;
        Some((Work::Fill { target, rect, pattern, color: None }, None))
    }
    clEnqueueReadBufferRect(
        buffer: cl_mem, blocks: cl_bool, origin: Triple, host_origin: Triple, region: Triple,
        row: usize, slice: usize, host_row: usize, host_slice: usize, host: In<u8>,
    ) |tracker| {
        let source = Side::new(origin, row, slice);
        let target = Side::new(host_origin, host_row, host_slice);
        tracker.read(buffer, Area::Rect { source, target, region }.transfer().ok()?, host)
    }
    clEnqueueWriteBufferRect(
        buffer: cl_mem, blocks: cl_bool, origin: Triple, host_origin: Triple, region: Triple,
        row: usize, slice: usize, host_row: usize, host_slice: usize, host: In<u8>,
    ) |tracker| {
        let source = Side::new(host_origin, host_row, host_slice);
        let target = Side::new(origin, row, slice);
        tracker.write(buffer, Area::Rect { source, target, region }.transfer().ok()?, host)
    }
    clEnqueueCopyBufferRect(
        source_buffer: cl_mem, target_buffer: cl_mem, from: Triple, to: Triple, region: Triple,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize,
    ) |tracker| {
        let source = Side::new(from, from_row, from_slice);
        let target = Side::new(to, to_row, to_slice);
        tracker.copy(source_buffer, target_buffer, Area::Rect { source, target, region }.transfer().ok()?)
    }
    clEnqueueReadImage(
        image: cl_mem, blocks: cl_bool, origin: Triple, region: Triple, row: usize, slice: usize, host: In<u8>,
    ) |tracker| {
        let texels = tracker.texels(image, origin, region)?;
        tracker.read(image, Transfer::new(Form::Image, texels.rect, texels.on_host([row, slice])?), host)
    }
    clEnqueueWriteImage(
        image: cl_mem, blocks: cl_bool, origin: Triple, region: Triple, row: usize, slice: usize, host: In<u8>,
    ) |tracker| {
        let texels = tracker.texels(image, origin, region)?;
        tracker.write(image, Transfer::new(Form::Image, texels.on_host([row, slice])?, texels.rect), host)
    }
    clEnqueueCopyImage(source: cl_mem, target: cl_mem, from: Triple, to: Triple, region: Triple) |tracker| {
        let from = tracker.texels(source, from, region)?.rect;
        let to = tracker.texels(target, to, region)?.rect;
        tracker.copy(source, target, Transfer::new(Form::Image, from, to))
    }
    clEnqueueFillImage(image: cl_mem, color: In<[u32; 4]>, origin: Triple, region: Triple) |tracker| {
        let texels = tracker.texels(image, origin, region)?;
        Some((image::fill(texels.memory, texels.image?.format, texels.rect, color.get(0)?), None))
    }
    clEnqueueCopyImageToBuffer(image: cl_mem, buffer: cl_mem, origin: Triple, region: Triple, offset: usize) |tracker| {
        let texels = tracker.texels(image, origin, region)?.rect;
        tracker.copy(image, buffer, Transfer::new(Form::Image, texels, image::buffer_rect(&texels, offset).ok()?))
    }
    clEnqueueCopyBufferToImage(buffer: cl_mem, image: cl_mem, offset: usize, origin: Triple, region: Triple) |tracker| {
        let texels = tracker.texels(image, origin, region)?.rect;
        tracker.copy(buffer, image, Transfer::new(Form::Image, image::buffer_rect(&texels, offset).ok()?, texels))
    }
    clEnqueueUnmapMemObject(object: cl_mem, start: *mut c_void) |tracker| {
        tracker.unmapping(tracker.object(object)?.0, start)
    }
}

/// `forward` is given the places for the event and the error code, and returns the mapping with the API's pitches.
fn map(
    enqueue: Enqueue,
    (flags, error): (cl_map_flags, Out<cl_int>),
    locate: impl Fn(&Tracker) -> Option<Part>,
    forward: impl Fn(*mut cl_event, *mut cl_int) -> (*mut c_void, [usize; 2]),
) -> *mut c_void {
    let part = Cell::new(None);
    let mapped = Cell::new(null_mut());
    let describe = |tracker: &Tracker| {
        part.set(locate(tracker));
        let Part { memory, rect, .. } = part.get()?;
        Some((Work::Map(MapFlags::from_bits_retain(flags).mapping(memory, rect)), None))
    };
    let status = enqueue.run_mapping(describe, |_, event| {
        let mut status = CL_INVALID_OPERATION;
        let (start, pitches) = forward(event, &raw mut status);
        mapped.set(start);
        #[allow(unsafe_code)]
        // SAFETY: the driver has just mapped it, and the tracker forgets it at the unmap.
        let start = unsafe { In::from_c(start) };
        (status, part.get().and_then(|part| part.on_host(pitches)).map(|rect| HostView { start, rect }))
    });
    error.set(status);
    mapped.get()
}

pub fn clEnqueueMapBuffer(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocks: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
    error: Out<cl_int>,
) -> *mut c_void {
    let forward = |event, error| {
        (
            cl!(
                vendor(),
                clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size, waits, events.to_c(), event, error)
            ),
            [0, 0],
        )
    };
    let enqueue = Enqueue::new("clEnqueueMapBuffer", queue, waits, events, event);
    map(enqueue, (flags, error), |tracker| tracker.linear(buffer, offset, size), forward)
}

pub fn clEnqueueMapImage(
    queue: cl_command_queue,
    image: cl_mem,
    blocks: cl_bool,
    flags: cl_map_flags,
    origin: Triple,
    region: Triple,
    row: Out<usize>,
    slice: Out<usize>,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
    error: Out<cl_int>,
) -> *mut c_void {
    let forward = |event, error| {
        let [origin, region]: [*const usize; 2] = [origin, region].map(ToC::to_c);
        let start = cl!(
            vendor(),
            clEnqueueMapImage(
                queue,
                image,
                blocks,
                flags,
                origin,
                region,
                row.to_c(),
                slice.to_c(),
                waits,
                events.to_c(),
                event,
                error
            )
        );
        (start, [row, slice].map(|pitch| pitch.written().unwrap_or(0)))
    };
    let enqueue = Enqueue::new("clEnqueueMapImage", queue, waits, events, event);
    map(enqueue, (flags, error), |tracker| tracker.texels(image, origin, region), forward)
}
