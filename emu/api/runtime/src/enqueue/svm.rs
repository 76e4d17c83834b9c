//! Commands on shared virtual memory.

use super::buffer::fill_pattern;
use super::map::mapping;
use super::{Enqueue, migration};
use crate::job::{Action, Holds};
use crate::svm::Block;
use crate::{Handle, HostPointer, Object, Queue, Result};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_arguments::linear;
use wavegrind_command::{Form, Rect, Transfer, Work};

fn holding(blocks: impl IntoIterator<Item = Arc<Block>>) -> Holds {
    Holds { blocks: blocks.into_iter().collect(), ..Holds::default() }
}

impl Enqueue<'_> {
    pub fn svm_free(&self, pointers: Vec<HostPointer>) -> Result<()> {
        let named = pointers.iter().filter(|pointer| !pointer.is_null());
        let freed = named.map(|&start| Ok(self.in_svm(start, 1)?.0)).collect::<Result<_>>()?;
        self.check_svm()?;
        let context = self.queue.context.clone();
        // A pointer that the program has freed meanwhile needs nothing more.
        let free = move || pointers.into_iter().for_each(|pointer| drop(context.svm.remove(pointer)));
        self.submit(CL_COMMAND_SVM_FREE, Action::Host(Box::new(free)), Holds { freed, ..Holds::default() })
    }

    /// Leaves the freeing to a callback.
    pub fn svm_free_by(&self, callback: impl FnOnce(Handle<Queue>) + Send + 'static) -> Result<()> {
        self.check_svm()?;
        let queue = self.queue.handle().linger();
        self.submit(CL_COMMAND_SVM_FREE, Action::Host(Box::new(move || callback(queue))), Holds::default())
    }

    /// Either side may be ordinary host memory.
    pub fn svm_copy(&self, target: HostPointer, source: HostPointer, size: usize) -> Result<()> {
        self.check_svm()?;
        ensure!(!target.is_null() && !source.is_null(), CL_INVALID_VALUE, "the source or the destination is NULL");
        let distance = target.address().abs_diff(source.address());
        ensure!(distance >= size, CL_MEM_COPY_OVERLAP, "{size} bytes are copied between pointers {distance} apart");
        if size == 0 {
            return self.submit(CL_COMMAND_SVM_MEMCPY, Action::Nothing, Holds::default());
        }
        let from = self.locate(source, size)?;
        let to = self.locate(target, size)?;
        let whole = linear(0, size)?;
        let rect = |side: &Option<(_, Rect)>| side.as_ref().map_or(whole, |(_, rect)| *rect);
        let transfer = Transfer::new(Form::Svm, rect(&from), rect(&to));
        let action = match (&from, &to) {
            (Some((from, _)), Some((to, _))) => Work::Copy { source: from.id, target: to.id, transfer }.into(),
            (Some((from, _)), None) => Action::Device(Work::Read { source: from.id, transfer }, target),
            (None, Some((to, _))) => Action::Device(Work::Write { target: to.id, transfer }, source),
            (None, None) => Action::HostCopy { source, target, rect: whole },
        };
        self.submit(CL_COMMAND_SVM_MEMCPY, action, holding(from.into_iter().chain(to).map(|(block, _)| block)))
    }

    pub fn svm_fill(&self, start: HostPointer, (pattern, length): (HostPointer, usize), size: usize) -> Result<()> {
        let pattern = fill_pattern(pattern, length, start.address(), size)?;
        if size == 0 {
            return self.submit(CL_COMMAND_SVM_MEMFILL, Action::Nothing, Holds::default());
        }
        let (block, rect) = self.in_svm(start, size)?;
        let work = Work::Fill { target: block.id, rect, pattern, color: None };
        self.submit(CL_COMMAND_SVM_MEMFILL, work, holding([block]))
    }

    pub fn svm_map(&self, start: HostPointer, size: usize, flags: cl_map_flags) -> Result<()> {
        let (block, rect) = self.in_svm(start, size)?;
        let mapping = mapping(block.id, rect, flags)?;
        self.submit(CL_COMMAND_SVM_MAP, Work::Map(mapping), holding([block.clone()]))?;
        block.mappings.lock().open(start.address(), mapping);
        Ok(())
    }

    pub fn svm_unmap(&self, start: HostPointer) -> Result<()> {
        let (block, _) = self.in_svm(start, 1)?;
        let mapping = block.mappings.lock().close(start.address());
        // The specification has no error for memory that is not mapped.
        let action = mapping.map_or(Action::Nothing, |mapping| Work::Unmap(mapping).into());
        self.submit(CL_COMMAND_SVM_UNMAP, action, holding([block]))
    }

    /// A size that is 0 or missing stands for the pointer's whole block.
    pub fn svm_migrate(&self, pointers: &[HostPointer], sizes: &[usize], flags: cl_mem_migration_flags) -> Result<()> {
        ensure!(!pointers.is_empty(), CL_INVALID_VALUE, "the list of pointers is empty");
        let size = |index| sizes.get(index).map_or(1, |&size: &usize| size.max(1));
        let blocks = pointers.iter().enumerate().map(|(index, &start)| Ok(self.in_svm(start, size(index))?.0));
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        let work = migration(blocks.iter().map(|block| block.id).collect(), flags)?;
        self.submit(CL_COMMAND_SVM_MIGRATE_MEM, work, holding(blocks))
    }

    fn check_svm(&self) -> Result<()> {
        let profile = self.queue.device.profile();
        ensure!(profile.has_svm(), CL_INVALID_OPERATION, "{} has no SVM", profile.id);
        Ok(())
    }

    /// `None` if the bytes start outside every block.
    fn locate(&self, start: HostPointer, size: usize) -> Result<Option<(Arc<Block>, Rect)>> {
        let found = self.queue.context.svm.find(start.address()).filter(|(block, offset)| *offset < block.size);
        let Some((block, offset)) = found else { return Ok(None) };
        let rect = linear(offset, size)?;
        let span = rect.span();
        let size = block.size;
        ensure!(span.end <= size, CL_INVALID_VALUE, "bytes {span:?} pass the end of the {size}-byte SVM block");
        Ok(Some((block, rect)))
    }

    fn in_svm(&self, start: HostPointer, size: usize) -> Result<(Arc<Block>, Rect)> {
        self.check_svm()?;
        let found = self.locate(start, size)?;
        found.ok_or_else(|| error!(CL_INVALID_VALUE, "the pointer is not in an SVM block of the queue's context"))
    }
}
