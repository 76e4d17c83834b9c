//! Each transfer, by the call that the program made: drivers' bugs lie on one route and not on another.

use super::Executor;
use crate::api::{Coded, check};
use crate::images;
use crate::memory::Memory;
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use wavegrind_arguments::image::host_rect;
use wavegrind_command::{Form, Mapping, Rect, Transfer, Work};

/// Calls an enqueue function on the executor's queue, with no events to wait for.
macro_rules! enqueue {
    ($executor:ident, $event:expr, $name:ident($($argument:expr),*)) => {
        check(cl!($executor.api, $name($executor.queue, $($argument,)* 0, null(), $event)))
    };
}

/// One side of a transfer, as the calls take it.
struct Side {
    origin: [usize; 3],
    region: [usize; 3],
    offset: usize,
    row: usize,
    slice: usize,
}

impl Side {
    fn bytes(rect: &Rect) -> Self {
        let origin = rect.origin();
        let region = rect.extent();
        let offset = rect.span().start;
        Self { origin, region, offset, row: rect.row_pitch(), slice: rect.slice_pitch() }
    }

    fn of(memory: Memory, rect: &Rect) -> Self {
        let [origin, region] =
            memory.image.map_or([rect.origin(), rect.extent()], |layout| images::area(&layout, rect));
        Self { origin, region, ..Self::bytes(rect) }
    }
}

/// A read or a write, which take the same arguments. `$inside` is the object's rectangle.
macro_rules! exchange {
    ($executor:ident, $event:ident, $memory:expr, $form:expr, $inside:expr, $outside:expr, $host:expr,
     [$linear:ident, $rect:ident, $image:ident]) => {{
        let memory: Memory = $memory;
        let host: *mut c_void = $host.as_mut_ptr().cast();
        let inner = Side::of(memory, $inside);
        let outer = Side::bytes($outside);
        let handle = memory.handle;
        let origin = inner.origin.as_ptr();
        let region = inner.region.as_ptr();
        match memory.image {
            Some(layout) => {
                let [row, slice] = images::host_pitches(&layout, $outside);
                enqueue!($executor, $event, $image(handle, CL_TRUE, origin, region, row, slice, host))
            }
            None if $form == Form::Rect => enqueue!(
                $executor,
                $event,
                $rect(
                    handle,
                    CL_TRUE,
                    origin,
                    outer.origin.as_ptr(),
                    region,
                    inner.row,
                    inner.slice,
                    outer.row,
                    outer.slice,
                    host
                )
            ),
            None => enqueue!($executor, $event, $linear(handle, CL_TRUE, inner.offset, outer.region[0], host)),
        }
    }};
}

impl Executor {
    pub(super) fn transfer(&self, work: &Work, host: &mut [u8], event: *mut cl_event) -> Coded<()> {
        match work {
            Work::Write { transfer, .. } | Work::Read { transfer, .. } | Work::Copy { transfer, .. }
                if transfer.source.extent() != transfer.target.extent() =>
            {
                Err(CL_INVALID_VALUE)
            }
            Work::Write { target, transfer: Transfer { form, source: outside, target: inside, .. } } => exchange!(
                self,
                event,
                self.memory(*target)?,
                *form,
                inside,
                outside,
                host,
                [clEnqueueWriteBuffer, clEnqueueWriteBufferRect, clEnqueueWriteImage]
            ),
            Work::Read { source, transfer: Transfer { form, source: inside, target: outside, .. } } => exchange!(
                self,
                event,
                self.memory(*source)?,
                *form,
                inside,
                outside,
                host,
                [clEnqueueReadBuffer, clEnqueueReadBufferRect, clEnqueueReadImage]
            ),
            Work::Copy { source, target, transfer } => {
                self.copy(self.memory(*source)?, self.memory(*target)?, transfer, event)
            }
            Work::Fill { target, rect, pattern, color } => {
                self.fill(self.memory(*target)?, rect, pattern, *color, event)
            }
            Work::Map(mapping) if mapping.reads => self.through_mapping(mapping, CL_MAP_READ, host, event),
            Work::Unmap(mapping) if mapping.writes => self.through_mapping(mapping, CL_MAP_WRITE, host, event),
            // Nothing else moves bytes.
            _ => Ok(()),
        }
    }

    fn copy(&self, source: Memory, target: Memory, transfer: &Transfer, event: *mut cl_event) -> Coded<()> {
        let from = Side::of(source, &transfer.source);
        let to = Side::of(target, &transfer.target);
        let a = source.handle;
        let b = target.handle;
        let start = from.origin.as_ptr();
        let end = to.origin.as_ptr();
        let region = from.region.as_ptr();
        match (source.image, target.image) {
            (Some(_), Some(_)) => enqueue!(self, event, clEnqueueCopyImage(a, b, start, end, region)),
            (Some(_), None) => enqueue!(self, event, clEnqueueCopyImageToBuffer(a, b, start, region, to.offset)),
            (None, Some(_)) => {
                enqueue!(self, event, clEnqueueCopyBufferToImage(a, b, from.offset, end, to.region.as_ptr()))
            }
            (None, None) if transfer.form == Form::Rect => enqueue!(
                self,
                event,
                clEnqueueCopyBufferRect(a, b, start, end, region, from.row, from.slice, to.row, to.slice)
            ),
            (None, None) => enqueue!(self, event, clEnqueueCopyBuffer(a, b, from.offset, to.offset, from.region[0])),
        }
    }

    fn fill(
        &self,
        target: Memory,
        rect: &Rect,
        pattern: &[u8],
        color: Option<[u32; 4]>,
        event: *mut cl_event,
    ) -> Coded<()> {
        let Side { origin, region, offset, .. } = Side::of(target, rect);
        let handle = target.handle;
        match color {
            Some(color) => {
                enqueue!(
                    self,
                    event,
                    clEnqueueFillImage(handle, color.as_ptr().cast(), origin.as_ptr(), region.as_ptr())
                )
            }
            None => {
                enqueue!(
                    self,
                    event,
                    clEnqueueFillBuffer(handle, pattern.as_ptr().cast(), pattern.len(), offset, region[0])
                )
            }
        }
    }

    fn through_mapping(
        &self,
        mapping: &Mapping,
        flags: cl_map_flags,
        host: &mut [u8],
        event: *mut cl_event,
    ) -> Coded<()> {
        let memory = self.memory(mapping.memory)?;
        let rect = mapping.rect;
        let queue = self.queue;
        let Side { origin, region, offset, .. } = Side::of(memory, &rect);
        let handle = memory.handle;
        let (start, mapped) = match memory.image {
            None => {
                let size = rect.span().len();
                let none = null_mut();
                let start =
                    create!(self.api, clEnqueueMapBuffer(queue, handle, CL_TRUE, flags, offset, size, 0, null(), none));
                (start?, Rect::new([0; 3], rect.extent(), [0, 0]).ok())
            }
            Some(layout) => {
                let mut pitches = [0, 0];
                let at = origin.as_ptr();
                let region = region.as_ptr();
                let [row, slice] = pitches.each_mut().map(std::ptr::from_mut);
                let start = create!(
                    self.api,
                    clEnqueueMapImage(queue, handle, CL_TRUE, flags, at, region, row, slice, 0, null(), null_mut())
                );
                (start?, host_rect(layout.kind, &rect, pitches).ok())
            }
        };
        for (own, theirs) in rect.rows().zip(mapped.ok_or(CL_MAP_FAILURE)?.rows()) {
            let own = host.get_mut(own.start - offset..own.end - offset).ok_or(CL_INVALID_VALUE)?;
            #[allow(unsafe_code)]
            // SAFETY: the driver has just mapped this row, for us alone.
            let theirs = unsafe { std::slice::from_raw_parts_mut(start.cast::<u8>().add(theirs.start), theirs.len()) };
            if flags == CL_MAP_READ { own.copy_from_slice(theirs) } else { theirs.copy_from_slice(own) }
        }
        enqueue!(self, event, clEnqueueUnmapMemObject(handle, start))
    }
}
