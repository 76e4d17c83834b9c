//! Takes a machine's memory back to an earlier step, so that its programs need not be built again.

use crate::{Result, Stage};
use std::collections::BTreeSet;
use wavegrind_command::{Command, MemoryId};
use wavegrind_machine as device;
use wavegrind_trace::{Patch, Step, Trace};

impl Stage {
    /// It has been through its process's steps before `reached`, and is to be as before `index`. Returns whether that
    /// can be done: it cannot if objects have been made or freed since, or program-scope variables may have changed.
    pub(crate) fn rewind(&self, trace: &Trace, process: usize, index: usize, reached: usize) -> Result<bool> {
        let mut changed = BTreeSet::new();
        for later in trace.lineage(process, index..reached + 1) {
            let step = trace.step(later)?;
            changed.extend(step.host_writes.iter().map(|patch| patch.memory));
            if later == reached {
                break;
            } else if step.work().is_none() || self.has_variables(&step) {
                return Ok(false);
            }
            changed.extend(step.effects.iter().map(|patch| patch.memory));
        }
        let earlier = Vec::from_iter(trace.lineage(process, 0..index));
        changed.into_iter().try_for_each(|memory| self.restore(trace, &earlier, memory))?;
        Ok(true)
    }

    /// Gives an allocation the contents that some steps have left in it.
    fn restore(&self, trace: &Trace, steps: &[usize], memory: MemoryId) -> Result<()> {
        let storage = self.machine.region(memory)?.storage;
        let mut writers = Vec::new();
        for &index in steps.iter().rev() {
            let mut step = trace.step(index)?;
            step.host_writes.retain(|patch| patch.memory == memory);
            step.effects.retain(|patch| patch.memory == memory);
            let is_whole = step.effects.iter().any(|patch: &Patch| patch.range() == (0..storage.size()));
            let is_first = matches!(&step.command, Command::Allocate(new) if new.memory == memory);
            if is_first && !is_whole {
                storage.fill(0..storage.size(), &[0]);
                storage.undefine(0..storage.size()).map_err(device::Error::from)?;
            }
            writers.extend(Some(step).filter(|step: &Step| step.host_writes.len() + step.effects.len() > 0));
            if is_first || is_whole {
                break;
            }
        }
        for step in writers.iter().rev() {
            step.host_writes.iter().try_for_each(|patch| self.overwrite(patch))?;
            self.adopt(step)?;
        }
        Ok(())
    }
}
