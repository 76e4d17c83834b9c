//! Commands on shared virtual memory.

use super::buffer::fill_pattern;
use super::map::mapping;
use super::{Enqueue, migration};
use crate::heap::Block;
use crate::job::{Action, Holds};
use crate::{Handle, HostPointer, Object, Queue, Result};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_command::{Rect, Work};
use wavegrind_host_checks::BlockFamily;

impl Enqueue<'_> {
    pub fn svm_free(&self, pointers: Vec<HostPointer>) -> Result<()> {
        let named = pointers.iter().filter(|pointer| !pointer.is_null());
        let freed = named.map(|&start| Ok(self.in_svm(start, 1)?.0)).collect::<Result<_>>()?;
        self.check_svm()?;
        let context = self.queue.context.clone();
        // A pointer that the program has freed meanwhile needs nothing more.
        let free = move || {
            let blocks = pointers.into_iter().filter_map(|start| context.heap.starting_at(start, BlockFamily::Svm));
            blocks.for_each(|block| context.heap.remove(&block));
        };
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
        self.copy_between(CL_COMMAND_SVM_MEMCPY, target, source, size)
    }

    pub fn svm_fill(&self, start: HostPointer, (pattern, length): (HostPointer, usize), size: usize) -> Result<()> {
        let pattern = fill_pattern(pattern, length, start.address(), size)?;
        self.check_svm()?;
        self.fill_at(CL_COMMAND_SVM_MEMFILL, BlockFamily::Svm, start, pattern, size)
    }

    pub fn svm_map(&self, start: HostPointer, size: usize, flags: cl_map_flags) -> Result<()> {
        let (block, rect) = self.in_svm(start, size)?;
        let mapping = mapping(block.id, rect, flags)?;
        self.submit(CL_COMMAND_SVM_MAP, Work::Map(mapping), Holds::of_blocks([block.clone()]))?;
        block.mappings.lock().open(start.address(), mapping);
        Ok(())
    }

    pub fn svm_unmap(&self, start: HostPointer) -> Result<()> {
        let (block, _) = self.in_svm(start, 1)?;
        let mapping = block.mappings.lock().close(start.address());
        // The specification has no error for memory that is not mapped.
        let action = mapping.map_or(Action::Nothing, |mapping| Work::Unmap(mapping).into());
        self.submit(CL_COMMAND_SVM_UNMAP, action, Holds::of_blocks([block]))
    }

    /// A size that is 0 or missing stands for the pointer's whole block.
    pub fn svm_migrate(&self, pointers: &[HostPointer], sizes: &[usize], flags: cl_mem_migration_flags) -> Result<()> {
        ensure!(!pointers.is_empty(), CL_INVALID_VALUE, "the list of pointers is empty");
        let size = |index| sizes.get(index).map_or(1, |&size: &usize| size.max(1));
        let blocks = pointers.iter().enumerate().map(|(index, &start)| Ok(self.in_svm(start, size(index))?.0));
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        let work = migration(blocks.iter().map(|block| block.id).collect(), flags)?;
        self.submit(CL_COMMAND_SVM_MIGRATE_MEM, work, Holds::of_blocks(blocks))
    }

    fn check_svm(&self) -> Result<()> {
        let profile = self.queue.device.profile();
        ensure!(profile.has_svm(), CL_INVALID_OPERATION, "{} has no SVM", profile.id);
        Ok(())
    }

    fn in_svm(&self, start: HostPointer, size: usize) -> Result<(Arc<Block>, Rect)> {
        self.check_svm()?;
        let (block, rect) = self.in_block(BlockFamily::Svm, start, size)?;
        ensure!(block.kind.family() == BlockFamily::Svm, CL_INVALID_VALUE, "the pointer is in a USM block, not in SVM");
        Ok((block, rect))
    }
}
