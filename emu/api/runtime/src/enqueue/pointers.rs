//! Copies and fills whose memory is named by pointers.

use super::Enqueue;
use crate::heap::{Block, BlockKind};
use crate::job::{Action, Holds};
use crate::{HostPointer, Result};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_arguments::linear;
use wavegrind_command::{Form, Rect, Transfer, Work};
use wavegrind_host_checks::BlockFamily;

/// Some bytes of a block.
pub(super) type Part = (Arc<Block>, Rect);

impl Enqueue<'_> {
    /// Either side may be a block of any kind, or ordinary host memory.
    pub(super) fn copy_between(
        &self,
        command_type: cl_command_type,
        target: HostPointer,
        source: HostPointer,
        size: usize,
    ) -> Result<()> {
        ensure!(!target.is_null() && !source.is_null(), CL_INVALID_VALUE, "the source or the destination is NULL");
        if size == 0 {
            return self.submit(command_type, Action::Nothing, Holds::default());
        }
        let whole = linear(0, size)?;
        // Blocks may be neighbours, so an overrun of one is looked for first.
        let from = self.locate(source, whole)?;
        let to = self.locate(target, whole)?;
        let distance = target.address().abs_diff(source.address());
        ensure!(distance >= size, CL_MEM_COPY_OVERLAP, "{size} bytes are copied between pointers {distance} apart");
        let rect = |side: &Option<Part>| side.as_ref().map_or(whole, |(_, rect)| *rect);
        let transfer = Transfer::new(Form::Svm, rect(&from), rect(&to));
        let action = match (&from, &to) {
            (Some((from, _)), Some((to, _))) => Work::Copy { source: from.id, target: to.id, transfer }.into(),
            (Some((from, _)), None) => Action::Device(Work::Read { source: from.id, transfer }, target),
            (None, Some((to, _))) => Action::Device(Work::Write { target: to.id, transfer }, source),
            (None, None) => Action::HostCopy { source, target, rect: whole },
        };
        self.submit(command_type, action, Holds::of_blocks(from.into_iter().chain(to).map(|(block, _)| block)))
    }

    pub(super) fn fill_at(
        &self,
        command_type: cl_command_type,
        family: BlockFamily,
        start: HostPointer,
        pattern: Vec<u8>,
        size: usize,
    ) -> Result<()> {
        if size == 0 {
            return self.submit(command_type, Action::Nothing, Holds::default());
        }
        let (block, rect) = self.in_block(family, start, size)?;
        self.submit(
            command_type,
            Work::Fill { target: block.id, rect, pattern, color: None },
            Holds::of_blocks([block]),
        )
    }

    /// `rect` counts from the pointer. `None` if that is the host's ordinary memory.
    pub(super) fn locate(&self, pointer: HostPointer, rect: Rect) -> Result<Option<Part>> {
        let heap = &self.queue.context.heap;
        let address = pointer.address();
        // Just past an SVM block, other memory may begin.
        let is_its_own = |block: &Block| block.contains(address) || block.has_margins();
        let Some((block, offset)) = heap.find(address).filter(|(block, _)| is_its_own(block)) else {
            return heap.find_freed(address).map_or(Ok(None), |freed| Err(freed.error()));
        };
        let size = block.size;
        let family = block.kind.family();
        let noun = if family == BlockFamily::Usm { self.call.api.block } else { family.noun() };
        let refuse = |message: String| match family {
            BlockFamily::Svm => error!(CL_INVALID_VALUE, "{message}"),
            BlockFamily::Usm => error!(CL_INVALID_VALUE, "{message}").out_of_bounds(),
        };
        if address < block.start {
            return Err(refuse(format!(
                "the pointer is {} bytes before the {size}-byte {noun}",
                block.start - address
            )));
        }
        let rect = rect.shifted(offset)?;
        let span = rect.span();
        if span.end > size {
            return Err(refuse(format!("bytes {span:?} pass the end of the {size}-byte {noun}")));
        }
        Ok(Some((block, rect)))
    }

    /// As [`Self::locate`], for the host's side of a read or a write, which can be any other block's own bytes.
    pub(super) fn locate_on_device(&self, pointer: HostPointer, rect: Rect) -> Result<Option<Part>> {
        let found = self.queue.context.heap.find(pointer.address());
        if found.is_some_and(|(block, _)| block.kind.family() == BlockFamily::Svm) {
            return Ok(None);
        }
        Ok(self.locate(pointer, rect)?.filter(|(block, _)| block.kind == BlockKind::Device))
    }

    /// `family` is the one that the call is meant for.
    pub(super) fn in_block(&self, family: BlockFamily, start: HostPointer, size: usize) -> Result<Part> {
        let block = if family == BlockFamily::Svm { "an SVM block" } else { "a USM block" };
        let found = self.locate(start, linear(0, size)?)?;
        found.ok_or_else(|| error!(CL_INVALID_VALUE, "the pointer is not in {block} of the queue's context"))
    }
}
