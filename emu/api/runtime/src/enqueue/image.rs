//! Reading, writing, copying and filling images.

use super::Enqueue;
use crate::job::Holds;
use crate::{HostPointer, Memory, Result};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_arguments::image::{self, TexelBox};
use wavegrind_command::{Form, Rect, Transfer};

/// A box of texels in an image.
pub struct ImageArea {
    pub image: Arc<Memory>,
    pub texels: TexelBox,
}

fn transfer(source: Rect, target: Rect) -> Transfer {
    Transfer::new(Form::Image, source, target)
}

/// Where the texels of `rect` lie in the host's memory.
fn host_rect(memory: &Memory, rect: &Rect, pitches: [usize; 2]) -> Result<Rect> {
    let allows_slices = memory.slice_pitch().is_some();
    ensure!(allows_slices || pitches[1] == 0, CL_INVALID_VALUE, "the slice pitch of a 1D or 2D image must be 0");
    Ok(image::host_rect(memory.layout()?.kind, rect, pitches)?)
}

impl Enqueue<'_> {
    pub fn read_image(&self, area: ImageArea, pitches: [usize; 2], host: HostPointer) -> Result<()> {
        let rect = self.check_image(&area)?;
        let transfer = transfer(rect, host_rect(&area.image, &rect, pitches)?);
        self.read(CL_COMMAND_READ_IMAGE, area.image, transfer, host)
    }

    pub fn write_image(&self, area: ImageArea, pitches: [usize; 2], host: HostPointer) -> Result<()> {
        let rect = self.check_image(&area)?;
        let transfer = transfer(host_rect(&area.image, &rect, pitches)?, rect);
        self.write(CL_COMMAND_WRITE_IMAGE, area.image, transfer, host)
    }

    pub fn copy_image(&self, source: ImageArea, target: ImageArea) -> Result<()> {
        let from = source.image.layout()?.format;
        let to = target.image.layout()?.format;
        ensure!(from == to, CL_IMAGE_FORMAT_MISMATCH, "the source's format is {from:?}, and the destination's {to:?}");
        let transfer = transfer(self.check_image(&source)?, self.check_image(&target)?);
        self.copy(CL_COMMAND_COPY_IMAGE, source.image, target.image, transfer)
    }

    pub fn copy_image_to_buffer(&self, source: ImageArea, buffer: Arc<Memory>, offset: usize) -> Result<()> {
        let (texels, bytes) = self.check_image_and_buffer(&source, &buffer, offset)?;
        self.copy(CL_COMMAND_COPY_IMAGE_TO_BUFFER, source.image, buffer, transfer(texels, bytes))
    }

    pub fn copy_buffer_to_image(&self, buffer: Arc<Memory>, offset: usize, target: ImageArea) -> Result<()> {
        let (texels, bytes) = self.check_image_and_buffer(&target, &buffer, offset)?;
        self.copy(CL_COMMAND_COPY_BUFFER_TO_IMAGE, buffer, target.image, transfer(bytes, texels))
    }

    pub fn fill_image(&self, area: ImageArea, color: [u32; 4]) -> Result<()> {
        let rect = self.check_image(&area)?;
        let work = image::fill(area.image.id, area.image.layout()?.format, rect, color);
        self.submit(CL_COMMAND_FILL_IMAGE, work, Holds::of_memories([area.image]))
    }

    pub(super) fn check_image(&self, area: &ImageArea) -> Result<Rect> {
        let layout = area.image.layout()?;
        self.check_memory(&area.image)?;
        Ok(area.texels.rect(&layout)?)
    }

    /// The texels, and their packed copy in the buffer.
    fn check_image_and_buffer(&self, area: &ImageArea, buffer: &Memory, offset: usize) -> Result<(Rect, Rect)> {
        let texels = self.check_image(area)?;
        let bytes = image::buffer_rect(&texels, offset)?;
        self.check_buffer(buffer, &bytes)?;
        Ok((texels, bytes))
    }
}
