//! One happens-before relation, as one group's work-items know it.
//!
//! A clock says which accesses happen before a work-item's next: those of a group, a wavefront or a work-item from
//! before an epoch. A release leaves the work-item's clock on its word, and an acquire joins what it finds there.
//!
//! A *thread* is a work-item or, under `--lockstep`, an aligned run of lanes.

mod words;

pub use words::Words;

use super::clock::{Clock, LastJoin};
use super::stamp::Accessor;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;
use wavegrind_analysis::sharing::{AtomicSite, FenceSite, Reading, Relation, Synchronisation};
use wavegrind_ir::{AtomicOp, MAX_GROUP_SIZE, MemoryOrder, MemoryScope, fence};
use words::{Position, SCOPES, Word};

/// What a relation's groups share.
pub struct Shared {
    pub relation: Relation,
    width: usize,
    lanes_per_thread: usize,
    /// A bit for each scope at which anything acquires, and for each at which a fence does.
    acquiring_scopes: u8,
    fence_scopes: u8,
    has_stores: bool,
    global_words: Mutex<Words>,
}

impl Shared {
    pub fn new(relation: Relation, synchronisation: &Synchronisation, width: usize, lanes_per_thread: usize) -> Self {
        let Synchronisation { atomics, fences, .. } = synchronisation;
        let bit = |scope: MemoryScope| 1 << scope as u8;
        let acquiring_fences =
            fences.iter().filter(|site| site.fence.order.acquires() && site.may_cover(relation.memory));
        let fence_scopes = acquiring_fences.fold(0, |bits, site| bits | bit(site.scope(relation.reading)));
        Self {
            relation,
            width,
            lanes_per_thread,
            acquiring_scopes: atomics.iter().fold(fence_scopes, |bits, site| bits | bit(site.atomic.scope)),
            fence_scopes,
            has_stores: atomics.iter().any(|site| site.atomic.op == AtomicOp::Store),
            global_words: Mutex::default(),
        }
    }
}

/// A clock that can pass through atomics. It stays in one kind of memory unless both ends *bridge* the two: they are
/// sequentially consistent, or fences for both.
#[derive(Clone)]
struct Message {
    scope: MemoryScope,
    is_bridge: bool,
    clock: Clock,
}

/// A thread's latest release fence of one kind. Its own entry is only added to the clock when that is published.
struct ReleaseFence {
    message: Message,
    /// What its group knew.
    group_clock: Clock,
    epoch: u64,
}

#[derive(Default)]
struct Thread {
    /// What it knows, besides what its whole group does.
    clock: Clock,
    /// What its relaxed reads have seen, for an acquire fence of each scope.
    seen: SmallVec<[Message; 1]>,
    fences: SmallVec<[ReleaseFence; 1]>,
}

/// The release sequences that a thread heads on a word. Its own stores continue them.
struct Heads {
    generation: u64,
    messages: SmallVec<[Message; 1]>,
}

/// One lane's atomic.
#[derive(Clone, Copy)]
pub struct LaneAtomic {
    pub item: usize,
    pub address: u64,
    /// False for a compare-and-swap that fails.
    pub succeeds: bool,
}

pub struct HappensBefore<'a> {
    shared: &'a Shared,
    group: u64,
    items: usize,
    /// What all its threads know.
    group_clock: Clock,
    /// The latest barrier, as a release fence for the whole device. One for each value of `is_bridge`.
    barrier_releases: [Option<Message>; 2],
    /// Empty until one of them differs from the rest.
    threads: Vec<Thread>,
    local_words: Words,
    /// By thread, and by whether the word is local and its address.
    heads: FxHashMap<(usize, bool, u64), Heads>,
    last_join: LastJoin,
}

impl<'a> HappensBefore<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        Self {
            shared,
            group: 0,
            items: 0,
            group_clock: Clock::default(),
            barrier_releases: Default::default(),
            threads: Vec::new(),
            local_words: Words::default(),
            heads: FxHashMap::default(),
            last_join: LastJoin::default(),
        }
    }

    pub fn begin_group(&mut self, group: u64, items: usize) {
        self.group = group;
        self.items = items;
        self.group_clock = Clock::default();
        self.barrier_releases = Default::default();
        self.threads.clear();
        self.local_words.clear();
        self.heads.clear();
    }

    pub fn reading(&self) -> Reading {
        self.shared.relation.reading
    }

    /// Whether an access happens before the next of one of this group's work-items.
    pub fn orders(&self, earlier: Accessor, item: usize) -> bool {
        let Shared { width, lanes_per_thread, .. } = *self.shared;
        let keys = [
            group_key(earlier.group),
            wavefront_key(earlier.group, earlier.item / width),
            thread_key(earlier.group, earlier.item / lanes_per_thread),
        ];
        let covers = |clock: &Clock| !clock.is_empty() && keys.iter().any(|&key| earlier.epoch < clock.get(key));
        self.threads.get(item / lanes_per_thread).is_some_and(|thread| covers(&thread.clock))
            || covers(&self.group_clock)
    }

    fn require_threads(&mut self) {
        self.threads.resize_with(self.items.div_ceil(self.shared.lanes_per_thread), Thread::default);
    }

    fn threads_of(&self, wavefront: usize) -> Range<usize> {
        let Shared { width, lanes_per_thread, .. } = *self.shared;
        wavefront * width / lanes_per_thread..((wavefront + 1) * width).min(self.items).div_ceil(lanes_per_thread)
    }

    /// Some lanes make an atomic, in order. `epoch` is the one that begins after it.
    pub fn atomic(&mut self, site: &AtomicSite, is_local: bool, lanes: &[LaneAtomic], epoch: u64) {
        self.require_threads();
        let shared = self.shared;
        let mut local_words = std::mem::take(&mut self.local_words);
        let mut global_words = (!is_local).then(|| shared.global_words.lock());
        let words = global_words.as_deref_mut().unwrap_or(&mut local_words);
        for &lane in lanes {
            if site.can_acquire
                && let Some(word) = words.get(&lane.address)
            {
                self.read(site, is_local, lane, word);
            }
            if site.writes() && lane.succeeds {
                self.write(site, is_local, lane, words, epoch);
            }
        }
        self.local_words = local_words;
    }

    fn position(&self, item: usize) -> Position {
        Position { group: self.group, wavefront: item / self.shared.width }
    }

    /// Whether a word lies in the other kind of memory than this relation's.
    fn needs_bridge(&self, is_local: bool) -> bool {
        is_local != (self.shared.relation.memory == fence::LOCAL)
    }

    fn read(&mut self, site: &AtomicSite, is_local: bool, lane: LaneAtomic, word: &Word) {
        let position = self.position(lane.item);
        let is_bridge = self.needs_bridge(is_local);
        let order = if lane.succeeds { site.atomic.order } else { site.atomic.failure_order };
        let is_implied = self.reading() == Reading::ImpliedAcquire && site.implies_acquire();
        let thread = &mut self.threads[lane.item / self.shared.lanes_per_thread];
        if is_implied || (order.acquires() && (!is_bridge || order == MemoryOrder::SequentiallyConsistent)) {
            word.released_to(position, site.atomic.scope)
                .for_each(|clock| self.last_join.join(&mut thread.clock, clock.clone()));
        }
        for scope in SCOPES.into_iter().filter(|&scope| self.shared.fence_scopes >> scope as u8 & 1 != 0) {
            let index =
                thread.seen.iter().position(|seen| (seen.scope, seen.is_bridge) == (scope, is_bridge)).unwrap_or_else(
                    || {
                        thread.seen.push(Message { scope, is_bridge, clock: Clock::default() });
                        thread.seen.len() - 1
                    },
                );
            word.released_to(position, scope).for_each(|clock| thread.seen[index].clock.join(clock));
        }
    }

    fn write(&mut self, site: &AtomicSite, is_local: bool, lane: LaneAtomic, words: &mut Words, epoch: u64) {
        let number = lane.item / self.shared.lanes_per_thread;
        let thread = &self.threads[number];
        let needs_bridge = self.needs_bridge(is_local);
        let can_pass = |message: &Message| message.is_bridge || !needs_bridge;

        let own = site.has_release_order().then(|| {
            let is_bridge = site.atomic.order == MemoryOrder::SequentiallyConsistent;
            let message = Message { scope: site.atomic.scope, is_bridge, clock: thread.clock.clone() };
            self.published(number, &ReleaseFence { message, group_clock: self.group_clock.clone(), epoch })
        });
        let own = own.filter(can_pass);
        let by_fences =
            thread.fences.iter().filter(|fence| can_pass(&fence.message)).map(|fence| self.published(number, fence));
        let by_barriers = self.barrier_releases.iter().flatten().filter(|message| can_pass(message)).cloned();
        let mut messages: SmallVec<[Message; 2]> = by_fences.chain(by_barriers).collect();
        if messages.is_empty() && own.is_none() && !words.contains_key(&lane.address) {
            return;
        }

        let word = words.entry(lane.address).or_default();
        let heads =
            self.heads.remove(&(number, is_local, lane.address)).filter(|heads| heads.generation == word.generation);
        let mut headed = heads.map_or_else(SmallVec::new, |heads| heads.messages);
        if site.atomic.op == AtomicOp::Store {
            word.end_release_sequences();
            messages.extend(headed.iter().cloned());
        }
        let is_wanted = |scope| self.shared.acquiring_scopes >> scope as u8 & 1 != 0;
        for message in messages.iter().chain(&own) {
            word.release(self.position(lane.item), message.scope, &message.clock, is_wanted);
        }
        if let Some(own) = own.filter(|_| self.shared.has_stores) {
            headed.retain(|older| older.scope != own.scope);
            headed.push(own);
        }
        if !headed.is_empty() {
            self.heads
                .insert((number, is_local, lane.address), Heads { generation: word.generation, messages: headed });
        }
    }

    /// All that happened before a thread's release fence.
    fn published(&self, thread: usize, fence: &ReleaseFence) -> Message {
        let mut message = fence.message.clone();
        message.clock.join(&fence.group_clock);
        message.clock.raise(thread_key(self.group, thread), fence.epoch);
        message
    }

    /// The scope of a fence and whether it bridges, if it covers this relation's memory.
    fn reach(&self, site: &FenceSite, flags: u32) -> Option<(MemoryScope, bool)> {
        const BOTH: u32 = fence::LOCAL | fence::GLOBAL;
        // OpenCL 1.2 has no rule against a flag in local memory for data in global memory.
        let is_bridge = flags & BOTH == BOTH || site.fence.is_legacy;
        (flags & self.shared.relation.memory != 0).then(|| (site.scope(self.reading()), is_bridge))
    }

    /// Some lanes of a wavefront pass a fence, which begins `epoch`.
    pub fn fence(&mut self, site: &FenceSite, flags: u32, wavefront: usize, lanes: u64, epoch: u64) {
        let Some((scope, is_bridge)) = self.reach(site, flags) else { return };
        self.require_threads();
        let Shared { width, lanes_per_thread, .. } = *self.shared;
        let mut rest = lanes;
        while rest != 0 {
            let first_lane = rest.trailing_zeros() as usize & !(lanes_per_thread - 1);
            rest &= u64::MAX.unbounded_shl((first_lane + lanes_per_thread) as u32);
            let thread = &mut self.threads[(wavefront * width + first_lane) >> lanes_per_thread.ilog2()];
            if site.fence.order.acquires() {
                thread.acquire(scope, is_bridge, &mut self.last_join);
            }
            if site.fence.order.releases() {
                thread.release(scope, is_bridge, &self.group_clock, epoch);
            }
        }
    }

    /// A wavefront passes a barrier that is one for its own lanes, and a fence for its scope.
    pub fn sub_group_barrier(&mut self, site: &FenceSite, flags: u32, wavefront: usize, epoch: u64) {
        let Some((scope, is_bridge)) = self.reach(site, flags) else { return };
        if scope == MemoryScope::WorkItem && self.shared.relation.memory != fence::LOCAL {
            return;
        }
        self.require_threads();
        let mut clock = Clock::default();
        let threads = self.threads_of(wavefront);
        for thread in &mut self.threads[threads.clone()] {
            thread.acquire(scope, is_bridge, &mut self.last_join);
            clock.join(&thread.clock);
        }
        clock.raise(wavefront_key(self.group, wavefront), epoch);
        for thread in &mut self.threads[threads] {
            thread.clock = clock.clone();
            thread.release(scope, is_bridge, &self.group_clock, epoch);
        }
    }

    /// The group passes a barrier, which begins `epoch`.
    pub fn group_barrier(&mut self, site: &FenceSite, flags: u32, epoch: u64) {
        let is_local = self.shared.relation.memory == fence::LOCAL;
        let Some((scope, is_bridge)) =
            self.reach(site, flags).filter(|&(scope, _)| scope >= MemoryScope::WorkGroup || is_local)
        else {
            self.share_fences();
            let wavefronts = 0..self.items.div_ceil(self.shared.width);
            return wavefronts.for_each(|wavefront| self.sub_group_barrier(site, flags, wavefront, epoch));
        };
        for thread in &mut self.threads {
            thread.acquire(scope, is_bridge, &mut self.last_join);
            self.group_clock.join(&std::mem::take(&mut thread.clock));
        }
        self.group_clock.raise(group_key(self.group), epoch);
        if scope == MemoryScope::Device {
            self.barrier_releases[usize::from(is_bridge)] =
                Some(Message { scope, is_bridge, clock: self.group_clock.clone() });
        }
    }

    /// At a barrier that does not order this memory by itself, the group still learns what fences have released to it.
    fn share_fences(&mut self) {
        let mut clock = self.group_clock.clone();
        for (number, thread) in self.threads.iter().enumerate() {
            for fence in thread.fences.iter().filter(|fence| fence.message.scope >= MemoryScope::WorkGroup) {
                // It has been shared before if the group knows of its own epoch.
                if self.group_clock.get(thread_key(self.group, number)) < fence.epoch {
                    clock.join(&self.published(number, fence).clock);
                }
            }
            if self.reading() == Reading::ImpliedAcquire {
                clock.join(&thread.clock);
            }
        }
        self.group_clock = clock;
    }
}

impl Thread {
    #[inline]
    fn acquire(&mut self, scope: MemoryScope, is_bridge: bool, last_join: &mut LastJoin) {
        for seen in self.seen.iter_mut().filter(|seen| seen.scope == scope && (is_bridge || !seen.is_bridge)) {
            last_join.join(&mut self.clock, std::mem::take(&mut seen.clock));
        }
    }

    #[inline]
    fn release(&mut self, scope: MemoryScope, is_bridge: bool, group_clock: &Clock, epoch: u64) {
        let is_alike = |older: &&mut ReleaseFence| (older.message.scope, older.message.is_bridge) == (scope, is_bridge);
        if let Some(fence) = self.fences.iter_mut().find(is_alike) {
            fence.message.clock.assign(&self.clock);
            fence.group_clock.assign(group_clock);
            fence.epoch = epoch;
        } else {
            let message = Message { scope, is_bridge, clock: self.clock.clone() };
            self.fences.push(ReleaseFence { message, group_clock: group_clock.clone(), epoch });
        }
    }
}

/// A clock has a key for each group, followed by those of its wavefronts and of its threads.
const KEYS_PER_GROUP: u64 = 4 * MAX_GROUP_SIZE;

fn group_key(group: u64) -> u64 {
    group.wrapping_mul(KEYS_PER_GROUP)
}

fn wavefront_key(group: u64, wavefront: usize) -> u64 {
    group_key(group) + MAX_GROUP_SIZE + wavefront as u64
}

fn thread_key(group: u64, thread: usize) -> u64 {
    group_key(group) + 2 * MAX_GROUP_SIZE + thread as u64
}
