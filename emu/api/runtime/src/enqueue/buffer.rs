//! Reading, writing, copying and filling buffers, and the steps that images share with them.

use super::Enqueue;
use crate::job::{Action, Holds};
use crate::{HostPointer, Memory, Result};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_arguments::{Area, MAX_PATTERN, linear};
use wavegrind_command::{Rect, Transfer, Work};

fn checked_transfer(area: Area) -> Result<Transfer> {
    let transfer = area.transfer()?;
    for (rect, name) in [(transfer.source, "source"), (transfer.target, "destination")] {
        let row = rect.row_pitch();
        let slice = rect.slice_pitch();
        ensure!(
            slice.is_multiple_of(row),
            CL_INVALID_VALUE,
            "in the {name}, the slice pitch, {slice}, is not a multiple of the row pitch, {row}"
        );
    }
    Ok(transfer)
}

/// Picks between the command types of the linear and the rectangular call.
fn either(area: Area, linear: cl_command_type, rect: cl_command_type) -> cl_command_type {
    if matches!(area, Area::Linear { .. }) { linear } else { rect }
}

/// The pattern of a fill that covers `size` bytes from `offset`.
pub(super) fn fill_pattern(pattern: HostPointer, length: usize, offset: usize, size: usize) -> Result<Vec<u8>> {
    ensure!(!pattern.is_null(), CL_INVALID_VALUE, "the pattern is NULL");
    let is_valid = length.is_power_of_two() && length <= MAX_PATTERN;
    ensure!(is_valid, CL_INVALID_VALUE, "the pattern's size is {length}, not a power of two up to {MAX_PATTERN}");
    let is_aligned = offset.is_multiple_of(length) && size.is_multiple_of(length);
    ensure!(
        is_aligned,
        CL_INVALID_VALUE,
        "the start and the size, {size}, must be multiples of the pattern's, {length}"
    );
    Ok(pattern.bytes(length).into())
}

impl Enqueue<'_> {
    pub fn read_buffer(&self, buffer: Arc<Memory>, area: Area, host: HostPointer) -> Result<()> {
        let transfer = checked_transfer(area)?;
        self.check_buffer(&buffer, &transfer.source)?;
        self.read(either(area, CL_COMMAND_READ_BUFFER, CL_COMMAND_READ_BUFFER_RECT), buffer, transfer, host)
    }

    pub fn write_buffer(&self, buffer: Arc<Memory>, area: Area, host: HostPointer) -> Result<()> {
        let transfer = checked_transfer(area)?;
        self.check_buffer(&buffer, &transfer.target)?;
        self.write(either(area, CL_COMMAND_WRITE_BUFFER, CL_COMMAND_WRITE_BUFFER_RECT), buffer, transfer, host)
    }

    pub fn copy_buffer(&self, source: Arc<Memory>, target: Arc<Memory>, area: Area) -> Result<()> {
        let transfer = checked_transfer(area)?;
        self.check_buffer(&source, &transfer.source)?;
        self.check_buffer(&target, &transfer.target)?;
        let from = transfer.source;
        let to = transfer.target;
        if source.id == target.id && from.row_pitch() != to.row_pitch() && from.slice_pitch() != to.slice_pitch() {
            let error = error!(CL_INVALID_VALUE, "a copy within one buffer needs the same pitches on both sides");
            return Err(error.note("AMD's runtime accepts this, and other drivers do not"));
        }
        self.copy(either(area, CL_COMMAND_COPY_BUFFER, CL_COMMAND_COPY_BUFFER_RECT), source, target, transfer)
    }

    pub fn fill_buffer(
        &self,
        buffer: Arc<Memory>,
        (pattern, length): (HostPointer, usize),
        offset: usize,
        size: usize,
    ) -> Result<()> {
        let pattern = fill_pattern(pattern, length, offset, size)?;
        let rect = linear(offset, size)?;
        self.check_buffer(&buffer, &rect)?;
        let work = Work::Fill { target: buffer.id, rect, pattern, color: None };
        self.submit(CL_COMMAND_FILL_BUFFER, work, Holds::of_memories([buffer]))
    }

    pub(super) fn check_buffer(&self, buffer: &Memory, rect: &Rect) -> Result<()> {
        buffer.check_is_buffer()?;
        self.check_memory(buffer)?;
        let span = rect.span();
        let size = buffer.size;
        ensure!(span.end <= size, CL_INVALID_VALUE, "bytes {span:?} pass the end of the {size}-byte buffer");
        Ok(())
    }

    pub(super) fn read(
        &self,
        command_type: cl_command_type,
        source: Arc<Memory>,
        transfer: Transfer,
        host: HostPointer,
    ) -> Result<()> {
        source.flags.check_host_reads()?;
        ensure!(!host.is_null(), CL_INVALID_VALUE, "the host pointer is NULL");
        if let Some((block, rect)) = self.locate_on_device(host, transfer.target)? {
            let work =
                Work::Copy { source: source.id, target: block.id, transfer: Transfer { target: rect, ..transfer } };
            return self.submit(command_type, work, Holds { blocks: vec![block], ..Holds::of_memories([source]) });
        }
        self.submit(
            command_type,
            Action::Device(Work::Read { source: source.id, transfer: host.side_of(transfer) }, host),
            Holds::of_memories([source]),
        )
    }

    pub(super) fn write(
        &self,
        command_type: cl_command_type,
        target: Arc<Memory>,
        transfer: Transfer,
        host: HostPointer,
    ) -> Result<()> {
        target.flags.check_host_writes()?;
        ensure!(!host.is_null(), CL_INVALID_VALUE, "the host pointer is NULL");
        if let Some((block, rect)) = self.locate_on_device(host, transfer.source)? {
            let work =
                Work::Copy { source: block.id, target: target.id, transfer: Transfer { source: rect, ..transfer } };
            return self.submit(command_type, work, Holds { blocks: vec![block], ..Holds::of_memories([target]) });
        }
        self.submit(
            command_type,
            Action::Device(Work::Write { target: target.id, transfer: host.side_of(transfer) }, host),
            Holds::of_memories([target]),
        )
    }

    pub(super) fn copy(
        &self,
        command_type: cl_command_type,
        source: Arc<Memory>,
        target: Arc<Memory>,
        transfer: Transfer,
    ) -> Result<()> {
        source.flags.check_not_external()?;
        let (source_root, from) = source.root();
        let (target_root, to) = target.root();
        if source_root == target_root
            && let Some(byte) = transfer.source.shifted(from)?.first_overlap(&transfer.target.shifted(to)?)
        {
            return Err(error!(CL_MEM_COPY_OVERLAP, "the source and the destination overlap at byte {byte}"));
        }
        let work = Work::Copy { source: source.id, target: target.id, transfer };
        self.submit(command_type, work, Holds::of_memories([source, target]))
    }
}
