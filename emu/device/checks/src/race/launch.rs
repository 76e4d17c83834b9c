//! The part of the race detector that a launch's groups share. It starts by finding the memory that needs watching.

use super::group::GroupDetector;
use super::ledger::Ledger;
use super::pages::BufferHistory;
use super::races::Races;
use super::stamp::{Format, Source};
use super::{CleanLaunch, KernelDetector, explain, happens_before};
use crate::report::Verdict;
use crate::{Check, LaunchCheck, Options};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;
use wavegrind_analysis::Shortcut;
use wavegrind_analysis::sharing::{Accesses, Alias, AtomicSite, Atomicity, LaunchFacts, Repetition, Rivals};
use wavegrind_execution::{Allocation, Backing, CHUNK, Dispatch, Event};
use wavegrind_findings::Checks;
use wavegrind_ir::{Inst, Op, Space, fence, lanes_of};

pub struct LaunchDetector<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub accesses: &'a Accesses,
    kernel: &'a KernelDetector,
    pub enabled: Checks,
    /// No more than a wavefront's width.
    pub lockstep: usize,
    pub has_memory_model: bool,
    pub estimates_counts: bool,
    /// Whether two of its allocations are the same memory.
    has_aliases: bool,
    pub format: Format,
    pub buffers: Vec<WatchedBuffer>,
    pub local_arrays: Vec<WatchedArray>,
    /// Those of local memory, and then those of global memory.
    pub relations: Vec<happens_before::Shared>,
    /// Of the groups that have finished.
    pub races: Mutex<Races>,
}

pub struct WatchedBuffer {
    pub aliases: SmallVec<[Alias; 1]>,
    pub history: BufferHistory,
    /// The sites whose accesses need a history only in some places.
    rivals: Vec<Rivals>,
    repetition: Repetition,
    /// If it has no conflict now, a later launch like this need not watch it.
    key: Option<CleanLaunch>,
}

impl WatchedBuffer {
    /// Whether an access may conflict with another work-item's. Its allocation starts this far into the buffer.
    #[inline]
    pub fn may_have_rival(&self, event: &Event, start: usize) -> bool {
        let site = event.call().site_number();
        let Some(rivals) = self.rivals.iter().find(|rivals| rivals.site == site) else { return true };
        let footprint = event.footprint();
        let index = footprint.index;
        let may_touch = |a: i32, b: i32| {
            let [a, b] = [a, b].map(|index| start as i64 + footprint.offset_at(index));
            rivals.may_touch(a.min(b)..a.max(b) + event.bytes() as i64)
        };
        let in_chunk = |(number, lanes): (usize, &[i32; CHUNK])| {
            let active = (footprint.mask >> (number * CHUNK)) as u16;
            let may_be_near = active != 0 && (!index.rows || may_touch(lanes[0], lanes[CHUNK - 1]));
            may_be_near && lanes_of(active.into()).any(|lane| may_touch(lanes[lane], lanes[lane]))
        };
        may_touch(index.min, index.max) && index.lanes.as_chunks().0.iter().enumerate().any(in_chunk)
    }
}

pub struct WatchedArray {
    pub allocation: usize,
    pub repetition: Repetition,
}

impl<'a> LaunchDetector<'a> {
    /// `None` if nothing can race.
    pub(super) fn new(kernel: &'a KernelDetector, dispatch: &'a Dispatch<'a>, options: Options) -> Option<Self> {
        let accesses = &kernel.accesses;
        let shortcuts = dispatch.analysis().shortcuts;
        let allocations = dispatch.allocations();
        let pointer_to = &|address| dispatch.pointer_to(address);
        let facts = LaunchFacts { grid: dispatch.grid(), params: dispatch.params(), pointer_to, targets: &[] };
        let facts = LaunchFacts { targets: &accesses.targets(facts), ..facts };
        let lockstep = options.lockstep.min(dispatch.width());
        let memories = shared_memories(allocations);
        let has_aliases = memories.iter().any(|aliases| aliases.len() > 1);
        let is_synchronised = accesses.synchronisation.relations.iter().any(|relation| relation.memory != fence::LOCAL);
        let mut buffers = Vec::new();
        let mut local_arrays = Vec::new();
        for aliases in memories.into_iter().filter(|aliases| accesses.prove_race_free(facts, aliases).is_none()) {
            let repetition = accesses.repetition(facts, &aliases);
            let allocation = aliases[0].allocation;
            let Backing::Storage(storage, _) = &allocations[allocation].backing else {
                local_arrays.push(WatchedArray { allocation, repetition });
                continue;
            };
            let key = (repetition != Repetition::None)
                .then(|| CleanLaunch { key: accesses.launch_key(facts, &aliases), lockstep });
            if key.as_ref().is_some_and(|key| kernel.clean_launches.contains(key)) {
                continue;
            }
            // A work-item's image read can race with its own write, so claims would not do.
            let reads_image = aliases
                .iter()
                .map(|alias| &allocations[alias.allocation])
                .any(|own| own.image.is_some() && own.usage.reads);
            let is_compact = shortcuts.allow(Shortcut::CompactHistory) && !reads_image;
            // Each alias would have a book of its own, and two books have no order.
            let may_have_ledger = shortcuts.allow(Shortcut::Ledger) && aliases.len() == 1 && !is_synchronised;
            let cell_bytes = may_have_ledger.then(|| accesses.granule(facts, &aliases)).flatten();
            let ledger = cell_bytes.and_then(|cell_bytes| Ledger::new(storage.size(), cell_bytes));
            let history = BufferHistory::new(storage.size(), ledger, is_compact, repetition == Repetition::Covered);
            let rivals = accesses.rivals(facts, &aliases);
            // Only the history of all accesses can show that none is shared.
            let key = key.filter(|_| rivals.is_empty() || repetition == Repetition::Alike);
            buffers.push(WatchedBuffer { aliases, history, rivals, repetition, key });
        }
        if buffers.is_empty() && local_arrays.is_empty() {
            return None;
        }
        let synchronisation = &accesses.synchronisation;
        let is_watched = |memory| if memory == fence::LOCAL { !local_arrays.is_empty() } else { !buffers.is_empty() };
        let relations = synchronisation.relations.iter().filter(|relation| is_watched(relation.memory));
        Some(Self {
            dispatch,
            accesses,
            kernel,
            enabled: options.enabled,
            lockstep,
            has_memory_model: dispatch.analysis().source().has_memory_model,
            estimates_counts: shortcuts.allow(Shortcut::KnownRace),
            has_aliases,
            format: Format::new(dispatch),
            relations: relations
                .map(|&relation| {
                    happens_before::Shared::new(relation, synchronisation, shortcuts, dispatch.width(), lockstep)
                })
                .collect(),
            buffers,
            local_arrays,
            races: Mutex::default(),
        })
    }

    #[inline]
    pub fn needs_history(&self, site: u32) -> bool {
        self.kernel.needs_history[site as usize]
    }

    /// Whether happens-before needs to hear of an atomic.
    pub fn synchronises(&self, site: &AtomicSite) -> bool {
        site.can_acquire || site.writes_acquired_memory || (self.has_aliases && site.writes())
    }

    /// Whether a source is a plain store, which has a value.
    #[inline]
    pub fn is_store(&self, source: Source) -> bool {
        source.writes()
            && source != Source::OVERWRITTEN
            && !matches!(self.accesses.semantics(source.site()).atomicity, Atomicity::Atomic { .. })
    }

    /// An access of this size, in ranges of each lane's bytes. A load has several if some of its components are never used.
    #[inline]
    pub fn parts(&self, source: Source, bytes: usize) -> impl Iterator<Item = (Range<usize>, Source)> + use<> {
        let mut unused =
            if source.writes() { 0 } else { u32::from(self.accesses.semantics(source.site()).unused_results) };
        let mut component_bytes = bytes;
        if unused != 0 {
            match &self.dispatch.analysis().prepared.sites[source.site() as usize].inst {
                Some(Inst { op: Op::Load(_), results, .. }) => component_bytes = bytes / results.len(),
                _ => unused = 0,
            }
        }
        let mut start = 0;
        std::iter::from_fn(move || {
            let is_unused = unused & 1 != 0;
            let components = if is_unused { unused.trailing_ones() } else { unused.trailing_zeros() };
            let part = start..bytes.min(start + components as usize * component_bytes);
            start = part.end;
            unused = unused.unbounded_shr(components);
            (!part.is_empty()).then(|| (part, if is_unused { source.unused() } else { source }))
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
        explain::report(self, &self.races.lock(), verdict);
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
