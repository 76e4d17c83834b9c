//! The part of the race detector that a launch's groups share. It starts by finding the memory that needs watching.

use super::KernelDetector;
use super::group::GroupDetector;
use super::order::Releases;
use super::pages::BufferHistory;
use super::report::Races;
use super::stamp::Format;
use crate::report::{Names, Verdict};
use crate::{Check, LaunchCheck};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::Arc;
use wavegrind_analysis::Shortcut;
use wavegrind_analysis::sharing::{Accesses, Alias, LaunchFacts, LaunchKey, Repetition};
use wavegrind_execution::{Allocation, Backing, Dispatch};
use wavegrind_findings::Checks;
use wavegrind_ir::Space;

pub struct LaunchDetector<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub accesses: &'a Accesses,
    kernel: &'a KernelDetector,
    enabled: Checks,
    pub format: Format,
    pub buffers: Vec<WatchedBuffer>,
    pub local_arrays: Vec<WatchedArray>,
    pub releases: Releases,
    /// Of the groups that have finished.
    pub races: Mutex<Races>,
}

pub struct WatchedBuffer {
    pub aliases: SmallVec<[Alias; 1]>,
    pub history: BufferHistory,
    repetition: Repetition,
    /// If it has no conflict now, a later launch with this key need not watch it.
    key: Option<LaunchKey>,
}

pub struct WatchedArray {
    pub allocation: usize,
    pub repetition: Repetition,
}

impl<'a> LaunchDetector<'a> {
    /// `None` if nothing can race.
    pub(super) fn new(kernel: &'a KernelDetector, dispatch: &'a Dispatch<'a>, enabled: Checks) -> Option<Self> {
        let accesses = &kernel.accesses;
        let facts = LaunchFacts { grid: dispatch.grid(), params: dispatch.params() };
        let is_compact = dispatch.analysis().shortcuts.allow(Shortcut::CompactHistory);
        let mut buffers = Vec::new();
        let mut local_arrays = Vec::new();
        for aliases in shared_memories(dispatch.allocations()) {
            if accesses.prove_race_free(facts, &aliases).is_some() {
                continue;
            }
            let repetition = accesses.repetition(facts, &aliases);
            let allocation = aliases[0].allocation;
            let Backing::Storage(storage, _) = &dispatch.allocations()[allocation].backing else {
                local_arrays.push(WatchedArray { allocation, repetition });
                continue;
            };
            let key = (repetition != Repetition::None).then(|| accesses.launch_key(facts, &aliases));
            if !key.as_ref().is_some_and(|key| kernel.clean_launches.contains(key)) {
                buffers.push(WatchedBuffer {
                    aliases,
                    history: BufferHistory::new(storage.size(), is_compact),
                    repetition,
                    key,
                });
            }
        }
        if buffers.is_empty() && local_arrays.is_empty() {
            return None;
        }
        Some(Self {
            dispatch,
            accesses,
            kernel,
            enabled,
            format: Format::new(dispatch),
            buffers,
            local_arrays,
            releases: Releases::default(),
            races: Mutex::default(),
        })
    }

    fn remember_clean_buffers(&self) {
        for WatchedBuffer { history, repetition, key, .. } in &self.buffers {
            if let Some(key) = key
                && !history.has_had_conflict()
                && (*repetition == Repetition::Alike || history.is_exclusive())
            {
                self.kernel.clean_launches.insert(key);
            }
        }
    }
}

impl LaunchCheck for LaunchDetector<'_> {
    fn for_group(&self) -> Box<dyn Check + '_> {
        Box::new(GroupDetector::new(self))
    }

    fn conclude(&self, verdict: &mut Verdict) {
        let has_run_whole =
            self.dispatch.chosen_groups() == (0..self.dispatch.group_count()) && !self.dispatch.is_halted();
        if has_run_whole {
            self.remember_clean_buffers();
        }
        self.races.lock().report(Names(self.dispatch), self.accesses, self.enabled, verdict);
    }
}

/// The allocations that work-items share, grouped by the memory behind them. Those that the kernel never uses are left out.
fn shared_memories(allocations: &[Allocation]) -> Vec<SmallVec<[Alias; 1]>> {
    let mut memories = Vec::new();
    let mut in_storages = Vec::new();
    for (number, allocation) in allocations.iter().enumerate() {
        let &Allocation { root, space, size, readable, writable, usage, .. } = allocation;
        let alias = Alias { allocation: number, root, space, start: allocation.start(), size, readable, writable };
        match &allocation.backing {
            _ if space == Space::Private || !(usage.reads || usage.writes) => {}
            Backing::Local(_) => memories.push([alias].into()),
            Backing::Storage(storage, _) => in_storages.push((Arc::as_ptr(storage), alias)),
            Backing::None | Backing::Private(_) => {}
        }
    }
    in_storages.sort_by_key(|&(storage, _)| storage);
    let by_storage = in_storages.chunk_by(|(one, _), (other, _)| one == other);
    memories.extend(by_storage.map(|aliases| aliases.iter().map(|&(_, alias)| alias).collect()));
    memories
}
