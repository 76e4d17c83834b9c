//! Mapping memory objects. A mapping is the object's own memory, except for that of an image with `--strict`.

use super::{Enqueue, ImageArea};
use crate::job::Holds;
use crate::mapped_region::MappedRegion;
use crate::platform::platform;
use crate::{HostPointer, Memory, Result};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_arguments::{MapFlags, linear};
use wavegrind_command::{Mapping, MemoryId, Rect, Work};
use wavegrind_host_checks::PaddedRows;
use wavegrind_image::ImageKind;
use wavegrind_session::current;

pub struct MappedImage {
    pub start: *mut u8,
    pub row_pitch: usize,
    /// 0 for a 1D or 2D image.
    pub slice_pitch: usize,
}

pub(super) fn mapping(memory: MemoryId, rect: Rect, flags: cl_map_flags) -> Result<Mapping> {
    let given = MapFlags::from_bits_retain(flags);
    let is_valid = given == MapFlags::WRITE_INVALIDATE_REGION || (MapFlags::READ | MapFlags::WRITE).contains(given);
    ensure!(
        is_valid,
        CL_INVALID_VALUE,
        "the map flags are {flags:#x}: use CL_MAP_READ, CL_MAP_WRITE, both, or CL_MAP_WRITE_INVALIDATE_REGION alone"
    );
    Ok(given.mapping(memory, rect))
}

impl Enqueue<'_> {
    pub fn map_buffer(&self, buffer: Arc<Memory>, flags: cl_map_flags, offset: usize, size: usize) -> Result<*mut u8> {
        let rect = linear(offset, size)?;
        self.check_buffer(&buffer, &rect)?;
        self.map(CL_COMMAND_MAP_BUFFER, &buffer, rect, flags, None)
    }

    pub fn map_image(&self, area: ImageArea, flags: cl_map_flags) -> Result<MappedImage> {
        let rect = self.check_image(&area)?;
        let mapping = mapping(area.image.id, rect, flags)?;
        let layout = area.image.layout()?;
        let is_padded = current().config().strict && area.image.has_own_layout();
        let padded = is_padded.then(|| PaddedRows::new(rect.extent())).flatten();
        let rows = padded.as_ref().map(PaddedRows::rows);
        // The layers of a 1D array are the rectangle's rows.
        let between_slices =
            |rows: Rect| if layout.kind == ImageKind::D1Array { rows.row_pitch() } else { rows.slice_pitch() };
        let pitch = area.image.slice_pitch().map_or(0, |own| rows.map_or(own, between_slices));
        let slice_pitch = platform().machine.mapped_slice_pitch(self.queue.device.id, mapping, pitch)?;
        let start = self.map(CL_COMMAND_MAP_IMAGE, &area.image, rect, flags, padded)?;
        Ok(MappedImage { start, row_pitch: rows.map_or(layout.row_pitch, |rows| rows.row_pitch()), slice_pitch })
    }

    pub fn unmap(&self, memory: Arc<Memory>, pointer: HostPointer) -> Result<()> {
        self.check_memory(&memory)?;
        let region = memory.mappings.lock().close(pointer.address()).ok_or_else(|| {
            error!(CL_INVALID_VALUE, "the pointer is not from a map of this object, or is already unmapped")
        })?;
        *memory.last_unmapped.lock() = region.padded.is_some().then(|| region.clone());
        let work = Work::Unmap(region.mapping);
        self.submit(CL_COMMAND_UNMAP_MEM_OBJECT, work, Holds { region: Some(region), ..Holds::of_memories([memory]) })
    }

    fn map(
        &self,
        command: cl_command_type,
        memory: &Arc<Memory>,
        rect: Rect,
        flags: cl_map_flags,
        padded: Option<PaddedRows>,
    ) -> Result<*mut u8> {
        let mapping = mapping(memory.id, rect, flags)?;
        memory.flags.check_not_external()?;
        if mapping.reads {
            memory.flags.check_host_reads()?;
        }
        if mapping.writes {
            memory.flags.check_host_writes()?;
        }
        let own = platform().machine.host_pointer(memory.id)?.wrapping_add(rect.span().start);
        let start = padded.as_ref().map_or(own, PaddedRows::start);
        let invalidates = flags == CL_MAP_WRITE_INVALIDATE_REGION;
        let region = Arc::new(MappedRegion::new(mapping, self.call.origin(), invalidates, padded));
        if mapping.writes {
            memory
                .mappings
                .lock()
                .near(own.addr()..own.addr() + rect.span().len())
                .for_each(|open| open.compare(&region));
        }
        self.submit(
            command,
            Work::Map(mapping),
            Holds { region: Some(region.clone()), ..Holds::of_memories([memory.clone()]) },
        )?;
        memory.mappings.lock().open(start.addr(), region);
        Ok(start)
    }
}
