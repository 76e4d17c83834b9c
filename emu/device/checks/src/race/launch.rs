//! The part of the race detector that all the threads of a launch share.

use super::group::GroupDetector;
use super::happens_before::SharedRelation;
use super::launch_info::LaunchInfo;
use super::races::Races;
use super::watched::{CleanLaunches, WatchedMemory};
use super::{KernelDetector, explain};
use crate::report::Verdict;
use crate::{Check, CheckOptions, LaunchCheck};
use parking_lot::Mutex;
use wavegrind_execution::Dispatch;

pub struct LaunchDetector<'a> {
    info: LaunchInfo<'a>,
    watched: WatchedMemory,
    /// Those of local memory, and then those of global memory.
    relations: Vec<SharedRelation>,
    /// What the group detectors that have finished have found.
    races: Mutex<Races>,
    clean_launches: &'a CleanLaunches,
}

impl<'a> LaunchDetector<'a> {
    /// `None` if nothing can race.
    pub(super) fn new(kernel: &'a KernelDetector, dispatch: &'a Dispatch<'a>, options: CheckOptions) -> Option<Self> {
        let KernelDetector { accesses, needs_history, clean_launches } = kernel;
        let lockstep = options.lockstep.min(dispatch.width());
        let watched = WatchedMemory::choose(dispatch, accesses, clean_launches, lockstep);
        if watched.buffers.is_empty() && watched.local_arrays.is_empty() {
            return None;
        }
        let synchronisation = &accesses.synchronisation;
        let shortcuts = dispatch.analysis().shortcuts;
        let needed = synchronisation.relations.iter().filter(|relation| watched.has_any(relation.memory));
        let share = |&relation| SharedRelation::new(relation, synchronisation, shortcuts, dispatch.width(), lockstep);
        Some(Self {
            info: LaunchInfo::new(
                dispatch,
                CheckOptions { lockstep, ..options },
                accesses,
                needs_history,
                watched.has_aliases,
            ),
            relations: needed.map(share).collect(),
            watched,
            races: Mutex::default(),
            clean_launches,
        })
    }
}

impl LaunchCheck for LaunchDetector<'_> {
    fn for_group(&self) -> Box<dyn Check + '_> {
        Box::new(GroupDetector::new(&self.info, &self.watched, &self.relations, &self.races))
    }

    fn conclude(&self, verdict: &mut Verdict) {
        let dispatch = self.info.dispatch;
        let has_run_whole = dispatch.chosen_groups() == (0..dispatch.group_count()) && !dispatch.is_halted();
        if has_run_whole {
            self.watched.remember_clean_buffers(self.clean_launches);
        }
        explain::report(&self.info, &self.races.lock(), verdict);
    }
}
