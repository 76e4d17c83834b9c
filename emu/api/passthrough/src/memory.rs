//! Reading and setting a device's memory between commands, by the plainest calls that there are.

use crate::api::{Api, Coded, check, handle};
use crate::images;
use opencl_sys::*;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{null, null_mut};
use wavegrind_arguments::image::whole_rect;
use wavegrind_image::ImageLayout;
use wavegrind_trace::Object;

/// How far on each side of a transfer stray writes are looked for.
const MARGIN: usize = 1 << 16;

/// The part of an allocation to read back after a command has written some of it. An image is read whole.
pub fn surroundings(root: Object, written: &Range<usize>) -> Range<usize> {
    match root.image {
        Some(_) => root.whole(),
        None => root.in_root(written.start.saturating_sub(MARGIN)..written.end.saturating_add(MARGIN)),
    }
}

/// A buffer, an image, or a block of SVM or USM.
#[derive(Clone, Copy)]
pub struct Memory {
    /// For a block, its start.
    pub handle: cl_mem,
    pub image: Option<ImageLayout>,
    pub is_block: bool,
    is_usm: bool,
}

impl Memory {
    pub fn object(handle: cl_mem, image: Option<ImageLayout>) -> Self {
        Self { handle, image, is_block: false, is_usm: false }
    }

    pub fn svm(start: *mut c_void) -> Self {
        Self { handle: start, image: None, is_block: true, is_usm: false }
    }

    pub fn usm(start: *mut c_void) -> Self {
        Self { is_usm: true, ..Self::svm(start) }
    }
}

/// The arguments that stand for a whole image: origin, region and pitches.
fn whole(layout: &ImageLayout, bytes: usize) -> Coded<([usize; 3], [usize; 3], [usize; 2])> {
    let rect = whole_rect(layout).ok().filter(|rect| rect.span().end <= bytes);
    Ok(([0; 3], layout.size, images::host_pitches(layout, &rect.ok_or(CL_INVALID_VALUE)?)))
}

impl Api {
    /// Between a block and the host's memory.
    fn copy(
        &self,
        queue: cl_command_queue,
        block: Memory,
        to: *mut c_void,
        from: *const c_void,
        size: usize,
    ) -> cl_int {
        if !block.is_usm {
            return cl!(self, clEnqueueSVMMemcpy(queue, CL_TRUE, to, from, size, 0, null(), null_mut()));
        }
        extension!(
            self,
            clEnqueueMemcpyINTEL as clEnqueueMemcpyINTEL_t,
            (queue, CL_TRUE, to, from, size, 0, null(), null_mut())
        )
    }

    /// An image is read whole, and its padding is left as it is.
    pub fn read(&self, queue: cl_command_queue, memory: Memory, offset: usize, into: &mut [u8]) -> Coded<()> {
        let Memory { handle, image, is_block, .. } = memory;
        let size = into.len();
        let host = into.as_mut_ptr().cast();
        let status = match image.map(|layout| whole(&layout, size)).transpose()? {
            None if is_block => self.copy(queue, memory, host, handle.wrapping_byte_add(offset), size),
            None => cl!(self, clEnqueueReadBuffer(queue, handle, CL_TRUE, offset, size, host, 0, null(), null_mut())),
            Some((origin, region, [row, slice])) => {
                let at = origin.as_ptr();
                let region = region.as_ptr();
                cl!(
                    self,
                    clEnqueueReadImage(queue, handle, CL_TRUE, at, region, row, slice, host, 0, null(), null_mut())
                )
            }
        };
        check(status)
    }

    /// As [`Self::read`], for an object whose flags forbid the host to read it. An image's layout must be tight.
    pub fn read_copy(&self, queue: cl_command_queue, memory: Memory, offset: usize, into: &mut [u8]) -> Coded<()> {
        let context = handle(info!(self, clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT)));
        let context = context.ok_or(CL_INVALID_COMMAND_QUEUE)?;
        let size = into.len();
        let from = memory.handle;
        let copy = create!(self, clCreateBuffer(context, CL_MEM_READ_WRITE, size, null_mut()))?;
        let status = match memory.image {
            None => cl!(self, clEnqueueCopyBuffer(queue, from, copy, offset, 0, size, 0, null(), null_mut())),
            Some(layout) => {
                let origin = [0usize; 3];
                let region = layout.size.as_ptr();
                cl!(
                    self,
                    clEnqueueCopyImageToBuffer(queue, from, copy, origin.as_ptr(), region, 0, 0, null(), null_mut())
                )
            }
        };
        let copied = check(status).and(check(cl!(self, clFinish(queue))));
        let result = copied.and_then(|()| self.read(queue, Memory::object(copy, None), 0, into));
        cl!(self, clReleaseMemObject(copy));
        result
    }

    /// Fills an object of this size with zeros.
    pub fn clear(&self, queue: cl_command_queue, memory: Memory, size: usize) -> Coded<()> {
        // Only a fill can reach an object that the host may not write, and only OpenCL 1.2 has either.
        self.write(queue, memory, 0, &vec![0; size]).or_else(|code| {
            let zeros = [0_usize; 3];
            let zero = zeros.as_ptr();
            let status = match memory.image {
                None if memory.is_block => code,
                None => {
                    cl!(self, clEnqueueFillBuffer(queue, memory.handle, zero.cast(), 1, 0, size, 0, null(), null_mut()))
                }
                Some(layout) => {
                    let region = layout.size.as_ptr();
                    cl!(
                        self,
                        clEnqueueFillImage(queue, memory.handle, zero.cast(), zero, region, 0, null(), null_mut())
                    )
                }
            };
            check(status).and_then(|()| check(cl!(self, clFinish(queue))))
        })
    }

    /// An image is written whole.
    pub fn write(&self, queue: cl_command_queue, memory: Memory, offset: usize, bytes: &[u8]) -> Coded<()> {
        let Memory { handle, image, is_block, .. } = memory;
        let size = bytes.len();
        let host = bytes.as_ptr().cast();
        let status = match image.map(|layout| whole(&layout, size)).transpose()? {
            None if is_block => self.copy(queue, memory, handle.wrapping_byte_add(offset), host, size),
            None => cl!(self, clEnqueueWriteBuffer(queue, handle, CL_TRUE, offset, size, host, 0, null(), null_mut())),
            Some((origin, region, [row, slice])) => {
                let at = origin.as_ptr();
                let region = region.as_ptr();
                cl!(
                    self,
                    clEnqueueWriteImage(queue, handle, CL_TRUE, at, region, row, slice, host, 0, null(), null_mut())
                )
            }
        };
        check(status)
    }
}
