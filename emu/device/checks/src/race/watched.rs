//! Chooses the memory that needs a history in one launch: all that analysis cannot prove free of races.

use super::history::{BufferHistory, Ledger};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::sync::Arc;
use wavegrind_analysis::Shortcut;
use wavegrind_analysis::sharing::{Accesses, Alias, LaunchFacts, LaunchKey, Repetition, Rivals};
use wavegrind_execution::{Allocation, Backing, CHUNK, Dispatch, Event};
use wavegrind_ir::{Space, fence, lanes_of};

pub struct WatchedMemory {
    pub buffers: Vec<WatchedBuffer>,
    pub local_arrays: Vec<WatchedArray>,
    /// Whether two of the launch's allocations, watched or not, are the same memory.
    pub has_aliases: bool,
}

impl WatchedMemory {
    pub fn choose(dispatch: &Dispatch, accesses: &Accesses, clean_launches: &CleanLaunches, lockstep: usize) -> Self {
        let pointer_to = &|address| dispatch.pointer_to(address);
        let facts = LaunchFacts { grid: dispatch.grid(), params: dispatch.params(), pointer_to, targets: &[] };
        let facts = LaunchFacts { targets: &accesses.targets(facts), ..facts };
        let memories = shared_memories(dispatch.allocations());
        let has_aliases = memories.iter().any(|aliases| aliases.len() > 1);
        let mut buffers = Vec::new();
        let mut local_arrays = Vec::new();
        for aliases in memories.into_iter().filter(|aliases| accesses.prove_race_free(facts, aliases).is_none()) {
            let repetition = accesses.repetition(facts, &aliases);
            let allocation = aliases[0].allocation;
            let Backing::Storage(storage, _) = &dispatch.allocations()[allocation].backing else {
                local_arrays.push(WatchedArray { allocation, repetition });
                continue;
            };
            let key = (repetition != Repetition::None)
                .then(|| CleanLaunch { key: accesses.launch_key(facts, &aliases), lockstep });
            if key.as_ref().is_some_and(|key| clean_launches.contains(key)) {
                continue;
            }
            let history = new_history(dispatch, accesses, facts, &aliases, storage.size(), repetition);
            let rivals = accesses.rivals(facts, &aliases);
            // With rivals, some accesses are left out of the history, so it cannot show that no byte is shared.
            let key = key.filter(|_| rivals.is_empty() || repetition == Repetition::Alike);
            buffers.push(WatchedBuffer { aliases, history, rivals, repetition, key });
        }
        Self { buffers, local_arrays, has_aliases }
    }

    /// Whether any memory is watched that a fence with this flag covers.
    pub fn has_any(&self, flag: u32) -> bool {
        if flag == fence::LOCAL { !self.local_arrays.is_empty() } else { !self.buffers.is_empty() }
    }

    /// After a launch that has run whole, notes the buffers that the next one like it need not watch.
    pub fn remember_clean_buffers(&self, clean_launches: &CleanLaunches) {
        for WatchedBuffer { history, repetition, key, .. } in &self.buffers {
            if let Some(key) = key
                && !history.has_had_conflict()
                && (*repetition == Repetition::Alike || history.is_exclusive())
            {
                clean_launches.insert(key);
            }
        }
    }
}

/// An empty history for a buffer of `size` bytes, in the most compact form that is sound for it.
fn new_history(
    dispatch: &Dispatch,
    accesses: &Accesses,
    facts: LaunchFacts,
    aliases: &[Alias],
    size: usize,
    repetition: Repetition,
) -> BufferHistory {
    let shortcuts = dispatch.analysis().shortcuts;
    // A work-item's image read can race with its own write, which claims would not notice.
    let mut allocations = aliases.iter().map(|alias| &dispatch.allocations()[alias.allocation]);
    let reads_image = allocations.any(|allocation| allocation.image.is_some() && allocation.usage.reads);
    let is_compact = shortcuts.allow(Shortcut::CompactHistory) && !reads_image;

    let is_synchronised = accesses.synchronisation.relations.iter().any(|relation| relation.memory != fence::LOCAL);
    // Each alias would have a log of its own, and the entries of two logs have no order.
    let may_have_ledger = shortcuts.allow(Shortcut::Ledger) && aliases.len() == 1 && !is_synchronised;
    let cell_bytes = may_have_ledger.then(|| accesses.granule(facts, aliases)).flatten();
    let ledger = cell_bytes.and_then(|cell_bytes| Ledger::new(size, cell_bytes));
    BufferHistory::new(size, ledger, is_compact, repetition == Repetition::Covered)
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

/// The launches in which a buffer whose accesses repeat had no conflict.
///
/// A forked child may find the lock held for ever, so no one waits for it.
#[derive(Default)]
pub struct CleanLaunches(Mutex<FxHashSet<CleanLaunch>>);

impl CleanLaunches {
    /// Enough for every pass of a large sort or transform. When it is full, it starts again.
    const CAPACITY: usize = 1024;

    fn contains(&self, key: &CleanLaunch) -> bool {
        self.0.try_lock().is_some_and(|known| known.contains(key))
    }

    fn insert(&self, key: &CleanLaunch) {
        if let Some(mut known) = self.0.try_lock() {
            if known.len() == Self::CAPACITY {
                known.clear();
            }
            known.insert(key.clone());
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct CleanLaunch {
    key: LaunchKey,
    lockstep: usize,
}
