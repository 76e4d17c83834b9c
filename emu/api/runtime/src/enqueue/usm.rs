//! The commands of `cl_intel_unified_shared_memory`.

use super::buffer::fill_pattern;
use super::{Enqueue, migration};
use crate::job::{Action, Holds};
use crate::{HostPointer, Result, usm};
use opencl_sys::*;
use wavegrind_arguments::linear;
use wavegrind_command::Work;
use wavegrind_host_checks::BlockFamily;

impl Enqueue<'_> {
    pub fn usm_copy(&self, target: HostPointer, source: HostPointer, size: usize) -> Result<()> {
        usm::check_supported(&self.queue.device)?;
        self.copy_between(CL_COMMAND_MEMCPY_INTEL, target, source, size)
    }

    pub fn usm_fill(&self, start: HostPointer, (pattern, length): (HostPointer, usize), size: usize) -> Result<()> {
        self.fill_usm(start, fill_pattern(pattern, length, start.address(), size)?, size)
    }

    pub fn usm_set(&self, start: HostPointer, byte: u8, size: usize) -> Result<()> {
        self.fill_usm(start, vec![byte], size)
    }

    /// Only a hint, for which the specification refuses no pointer.
    pub fn usm_migrate(&self, start: HostPointer, size: usize, flags: cl_mem_migration_flags) -> Result<()> {
        usm::check_supported(&self.queue.device)?;
        let found = self.locate(start, linear(0, size.max(1))?)?;
        let work = match migration(found.iter().map(|(block, _)| block.id).collect(), flags)? {
            // A command can discard only whole blocks, and the rest of this one must stay.
            Work::Discard { memories, to_host } if found.as_ref().is_some_and(|(block, _)| size < block.size) => {
                Work::Migrate { memories, to_host }
            }
            work => work,
        };
        let action = if found.is_some() { work.into() } else { Action::Nothing };
        self.submit(CL_COMMAND_MIGRATEMEM_INTEL, action, Holds::of_blocks(found.map(|(block, _)| block)))
    }

    pub fn usm_advise(&self, start: HostPointer, size: usize, advice: cl_mem_advice_intel) -> Result<()> {
        usm::check_supported(&self.queue.device)?;
        ensure!(advice == 0, CL_INVALID_VALUE, "the advice is {advice:#x}, and the extension defines none");
        self.locate(start, linear(0, size.max(1))?)?;
        self.submit(CL_COMMAND_MEMADVISE_INTEL, Action::Nothing, Holds::default())
    }

    fn fill_usm(&self, start: HostPointer, pattern: Vec<u8>, size: usize) -> Result<()> {
        usm::check_supported(&self.queue.device)?;
        ensure!(!start.is_null(), CL_INVALID_VALUE, "the destination is NULL");
        self.fill_at(CL_COMMAND_MEMFILL_INTEL, BlockFamily::Usm, start, pattern, size)
    }
}
