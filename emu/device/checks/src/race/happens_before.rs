//! One happens-before relation, as one group's work-items know it.
//!
//! A clock says which accesses happen before a work-item's next: those of a group, a wavefront or a work-item from
//! before an epoch. A release leaves the work-item's clock on its word, and an acquire joins what it finds there.
//!
//! A *thread* is a work-item or, under `--lockstep`, an aligned run of lanes.

mod locations;
mod thread;

use super::clock::{JoinCache, VectorClock};
use super::stamp::Accessor;
use locations::{AtomicLocation, AtomicLocations, Scopes, WavefrontId};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;
use thread::{Reach, Release, ThreadClocks};
use wavegrind_analysis::sharing::{AtomicSite, FenceSite, Reading, Relation, Synchronisation};
use wavegrind_analysis::{Shortcut, Shortcuts};
use wavegrind_ir::{AtomicOp, MAX_GROUP_SIZE, MemoryOrder, MemoryScope, fence};

/// What a relation's groups share.
pub struct SharedRelation {
    pub relation: Relation,
    shortcuts: Shortcuts,
    width: usize,
    lanes_per_thread: usize,
    /// The scopes at which anything acquires, and those at which a fence does.
    acquiring_scopes: Scopes,
    fence_scopes: Scopes,
    has_stores: bool,
    /// Group barriers with a narrow scope count too.
    has_sub_group_barriers: bool,
    global_locations: Mutex<AtomicLocations>,
}

impl SharedRelation {
    pub fn new(
        relation: Relation,
        synchronisation: &Synchronisation,
        shortcuts: Shortcuts,
        width: usize,
        lanes_per_thread: usize,
    ) -> Self {
        let Synchronisation { atomics, fences, .. } = synchronisation;
        let acquiring_fences =
            fences.iter().filter(|site| site.fence.order.acquires() && site.may_cover(relation.memory));
        let fence_scopes = Scopes::from_iter(acquiring_fences.map(|site| site.scope(relation.reading)));
        Self {
            relation,
            shortcuts,
            width,
            lanes_per_thread,
            acquiring_scopes: atomics.iter().map(|site| site.atomic.scope).chain(fence_scopes.iter()).collect(),
            fence_scopes,
            has_stores: atomics.iter().any(|site| site.atomic.op == AtomicOp::Store),
            has_sub_group_barriers: fences
                .iter()
                .any(|site| site.gathers.is_some_and(|gathers| gathers.min(site.fence.scope) < MemoryScope::WorkGroup)),
            global_locations: Mutex::default(),
        }
    }
}

/// The release sequences that a thread heads on a word. Its own stores continue them.
struct ReleaseHeads {
    generation: u64,
    releases: SmallVec<[Release; 1]>,
}

/// Some lanes' passing of a fence.
#[derive(Clone, Copy, PartialEq)]
struct PassedFence {
    order: MemoryOrder,
    reach: Reach,
    wavefront: usize,
    lanes: u64,
}

/// One lane's atomic.
#[derive(Clone, Copy, PartialEq)]
pub struct LaneAtomic {
    pub item: usize,
    pub address: u64,
    /// False for a compare-and-swap that fails.
    pub succeeds: bool,
}

/// An atomic on one word, which a loop may be spinning on.
struct RepeatableAtomic {
    site: u32,
    lanes: Vec<LaneAtomic>,
    /// Those of the word, before it.
    generation: u64,
    releases: u64,
}

pub struct HappensBefore<'a> {
    shared: &'a SharedRelation,
    group: u64,
    items: usize,
    /// What all its threads know.
    group_clock: VectorClock,
    /// What its barriers have released, as a release fence for the whole device. One for each value of `is_bridge`.
    barrier_releases: [Option<Release>; 2],
    /// Empty until one of them differs from the rest.
    threads: Vec<ThreadClocks>,
    local_locations: AtomicLocations,
    /// By thread, and by whether the word is local and its address.
    heads: FxHashMap<(usize, bool, u64), ReleaseHeads>,
    join_cache: JoinCache,
    /// The latest atomic, if no fence or barrier has followed it.
    last_atomic: Option<RepeatableAtomic>,
    /// With the epoch of its last repetition, if nothing else has synchronised since. Of a run of like fences, only the first
    /// acquires anything, and the last releases all that the others do.
    last_fence: Option<(PassedFence, Option<u64>)>,
}

impl<'a> HappensBefore<'a> {
    pub fn new(shared: &'a SharedRelation) -> Self {
        Self {
            shared,
            group: 0,
            items: 0,
            group_clock: VectorClock::default(),
            barrier_releases: Default::default(),
            threads: Vec::new(),
            local_locations: AtomicLocations::default(),
            heads: FxHashMap::default(),
            join_cache: JoinCache::default(),
            last_fence: None,
            last_atomic: None,
        }
    }

    pub fn begin_group(&mut self, group: u64, items: usize) {
        self.group = group;
        self.items = items;
        self.group_clock = VectorClock::default();
        self.barrier_releases = Default::default();
        self.threads.clear();
        self.local_locations.clear();
        self.heads.clear();
        self.last_fence = None;
        self.last_atomic = None;
    }

    pub fn reading(&self) -> Reading {
        self.shared.relation.reading
    }

    /// Whether an access happens before the next of one of this group's work-items.
    pub fn orders(&self, earlier: Accessor, item: usize) -> bool {
        self.orders_wavefront(earlier, item)
            || self.knows(item, thread_key(earlier.group, self.thread_of(earlier.item)), earlier.epoch)
    }

    /// Whether that is so for all that the access's wavefront did in its epoch.
    #[inline]
    pub fn orders_wavefront(&self, earlier: Accessor, item: usize) -> bool {
        let Accessor { group, epoch, .. } = earlier;
        // No work-item knows more of its own group's barriers than the group does.
        let by_group = if group == self.group {
            epoch < self.group_clock.get(group_key(group))
        } else {
            self.knows(item, group_key(group), epoch)
        };
        let wavefront = earlier.item >> self.shared.width.ilog2();
        by_group || (self.shared.has_sub_group_barriers && self.knows(item, wavefront_key(group, wavefront), epoch))
    }

    #[inline]
    fn knows(&self, item: usize, key: u64, epoch: u64) -> bool {
        epoch < self.group_clock.get(key) || self.own_clock(item).is_some_and(|clock| epoch < clock.get(key))
    }

    /// Whether two of this group's work-items surely know the same of other groups.
    pub fn have_same_clock(&self, one: usize, other: usize) -> bool {
        self.own_clock(one).zip(self.own_clock(other)).is_none_or(|(one, other)| one.is(other))
    }

    fn own_clock(&self, item: usize) -> Option<&VectorClock> {
        self.threads.get(self.thread_of(item)).map(|thread| &thread.clock)
    }

    fn require_threads(&mut self) {
        self.threads.resize_with(self.items.div_ceil(self.shared.lanes_per_thread), ThreadClocks::default);
    }

    fn threads_of(&self, wavefront: usize) -> Range<usize> {
        let SharedRelation { width, lanes_per_thread, .. } = *self.shared;
        wavefront * width / lanes_per_thread..((wavefront + 1) * width).min(self.items).div_ceil(lanes_per_thread)
    }

    /// Some lanes make an atomic, in order. `epoch` is the one that begins after it.
    pub fn atomic(&mut self, site: &AtomicSite, is_local: bool, lanes: &[LaneAtomic], epoch: u64) {
        let last_atomic = self.last_atomic.take();
        self.flush_repeats();
        self.require_threads();
        let shared = self.shared;
        let mut local_locations = std::mem::take(&mut self.local_locations);
        let mut global_locations = (!is_local).then(|| shared.global_locations.lock());
        let locations = global_locations.as_deref_mut().unwrap_or(&mut local_locations);
        let (generation, releases) =
            locations.get(&lanes[0].address).map_or((0, 0), |location| (location.generation, location.releases));
        // Doing the same again, a spin finds nothing but others' new releases, and has only its old fences to release.
        let repeated =
            last_atomic.filter(|last| last.site == site.site && last.generation == generation && last.lanes == lanes);
        let may_release =
            site.writes() && (repeated.is_none() || site.has_release_order() || site.atomic.op == AtomicOp::Store);
        let may_acquire =
            site.can_acquire && (may_release || repeated.as_ref().is_none_or(|last| last.releases != releases));
        if shared.shortcuts.allow(Shortcut::RepeatedSpin) && lanes.iter().all(|lane| lane.address == lanes[0].address) {
            let lanes = repeated.map_or_else(|| lanes.to_vec(), |last| last.lanes);
            self.last_atomic = Some(RepeatableAtomic { site: site.site, lanes, generation, releases });
        }
        // Lanes that only read one word all find the same there.
        for lanes in lanes.chunk_by(|one, next| !site.writes() && one.address == next.address) {
            if may_acquire && let Some(location) = locations.get_mut(&lanes[0].address) {
                self.read(site, is_local, lanes, location);
            }
            if may_release && lanes[0].succeeds {
                self.write(site, is_local, lanes[0], locations, epoch);
            }
        }
        self.local_locations = local_locations;
    }

    fn wavefront_id(&self, item: usize) -> WavefrontId {
        WavefrontId { group: self.group, wavefront: item >> self.shared.width.ilog2() }
    }

    /// Whether a word lies in the other kind of memory than this relation's.
    fn needs_bridge(&self, is_local: bool) -> bool {
        is_local != (self.shared.relation.memory == fence::LOCAL)
    }

    fn thread_of(&self, item: usize) -> usize {
        item >> self.shared.lanes_per_thread.ilog2()
    }

    fn read(&mut self, site: &AtomicSite, is_local: bool, lanes: &[LaneAtomic], location: &mut AtomicLocation) {
        let SharedRelation { acquiring_scopes, fence_scopes, lanes_per_thread, .. } = *self.shared;
        let wavefront_id = self.wavefront_id(lanes[0].item);
        let is_bridge = self.needs_bridge(is_local);
        let order = if lanes[0].succeeds { site.atomic.order } else { site.atomic.failure_order };
        let is_implied = self.reading() == Reading::ImpliedAcquire && site.implies_acquire();
        let threads = || lanes.iter().map(|lane| lane.item >> lanes_per_thread.ilog2());
        if is_implied || (order.acquires() && (!is_bridge || order == MemoryOrder::SequentiallyConsistent)) {
            let clock = location.acquire(wavefront_id, site.atomic.scope, acquiring_scopes);
            threads().for_each(|number| self.join_cache.join(&mut self.threads[number].clock, &clock));
        }
        for scope in fence_scopes.iter() {
            let clock = location.acquire(wavefront_id, scope, acquiring_scopes);
            threads()
                .for_each(|number| self.threads[number].see(Reach { scope, is_bridge }, &clock, &mut self.join_cache));
        }
    }

    fn write(
        &mut self,
        site: &AtomicSite,
        is_local: bool,
        lane: LaneAtomic,
        locations: &mut AtomicLocations,
        epoch: u64,
    ) {
        let number = self.thread_of(lane.item);
        let thread = &self.threads[number];
        let needs_bridge = self.needs_bridge(is_local);
        let can_pass = |release: &Release| release.reach.is_bridge || !needs_bridge;

        let own = site.has_release_order().then(|| {
            let is_bridge = site.atomic.order == MemoryOrder::SequentiallyConsistent;
            thread.release(
                Reach { scope: site.atomic.scope, is_bridge },
                &self.group_clock,
                thread_key(self.group, number),
                epoch,
            )
        });
        let own = own.filter(can_pass);
        let mut fences = thread
            .fences
            .iter()
            .chain(self.barrier_releases.iter().flatten())
            .filter(|fence| can_pass(fence))
            .peekable();
        if fences.peek().is_none() && own.is_none() && !locations.contains_key(&lane.address) {
            return;
        }

        let location = locations.entry(lane.address).or_default();
        let heads = if self.heads.is_empty() { None } else { self.heads.remove(&(number, is_local, lane.address)) };
        let mut headed = heads
            .filter(|heads| heads.generation == location.generation)
            .map_or_else(SmallVec::new, |heads| heads.releases);
        let is_store = site.atomic.op == AtomicOp::Store;
        if is_store {
            location.end_release_sequences();
        }
        let continued = headed.iter().filter(|_| is_store);
        let wavefront_id = self.wavefront_id(lane.item);
        for release in fences.chain(continued).chain(&own) {
            location.release(wavefront_id, release.clone(), self.shared.acquiring_scopes);
        }
        if let Some(own) = own.filter(|_| self.shared.has_stores) {
            headed.retain(|older| older.reach.scope != own.reach.scope);
            headed.push(own);
        }
        if !headed.is_empty() {
            self.heads.insert(
                (number, is_local, lane.address),
                ReleaseHeads { generation: location.generation, releases: headed },
            );
        }
    }

    /// `None` if a fence does not cover this relation's memory.
    fn reach(&self, site: &FenceSite, flags: u32) -> Option<Reach> {
        const BOTH: u32 = fence::LOCAL | fence::GLOBAL;
        // OpenCL 1.2 has no rule against a flag in local memory for data in global memory.
        let is_bridge = flags & BOTH == BOTH || site.fence.is_legacy;
        (flags & self.shared.relation.memory != 0).then(|| Reach { scope: site.scope(self.reading()), is_bridge })
    }

    /// Some lanes of a wavefront pass a fence, which begins `epoch`.
    #[inline]
    pub fn fence(&mut self, site: &FenceSite, flags: u32, wavefront: usize, lanes: u64, epoch: u64) {
        let Some(reach) = self.reach(site, flags) else { return };
        let passed = PassedFence { order: site.fence.order, reach, wavefront, lanes };
        match &mut self.last_fence {
            Some((last, repeated_at)) if *last == passed => *repeated_at = Some(epoch),
            _ => {
                self.flush_repeats();
                self.pass_fence(passed, epoch);
                self.last_fence = self.shared.shortcuts.allow(Shortcut::RepeatedFence).then_some((passed, None));
            }
        }
    }

    /// It comes before anything else that synchronises.
    fn flush_repeats(&mut self) {
        self.last_atomic = None;
        if let Some((passed, Some(epoch))) = self.last_fence.take() {
            self.pass_fence(passed, epoch);
        }
    }

    fn pass_fence(&mut self, PassedFence { order, reach, wavefront, mut lanes }: PassedFence, epoch: u64) {
        self.require_threads();
        let SharedRelation { width, lanes_per_thread, .. } = *self.shared;
        while lanes != 0 {
            let first_lane = lanes.trailing_zeros() as usize & !(lanes_per_thread - 1);
            lanes &= u64::MAX.unbounded_shl((first_lane + lanes_per_thread) as u32);
            let number = self.thread_of(wavefront * width + first_lane);
            let thread = &mut self.threads[number];
            if order.acquires() {
                thread.acquire_fence(reach, &mut self.join_cache);
            }
            if order.releases() {
                thread.release_fence(reach, &self.group_clock, thread_key(self.group, number), epoch);
            }
        }
    }

    /// A wavefront passes a barrier that is one for its own lanes, and a fence for its scope.
    pub fn sub_group_barrier(&mut self, site: &FenceSite, flags: u32, wavefront: usize, epoch: u64) {
        self.flush_repeats();
        let Some(reach) = self.reach(site, flags) else { return };
        if reach.scope == MemoryScope::WorkItem && self.shared.relation.memory != fence::LOCAL {
            return;
        }
        self.require_threads();
        let mut clock = VectorClock::default();
        let threads = self.threads_of(wavefront);
        for thread in &mut self.threads[threads.clone()] {
            thread.acquire_fence(reach, &mut self.join_cache);
            clock.join(&thread.clock);
        }
        clock.raise(wavefront_key(self.group, wavefront), epoch);
        for number in threads {
            let thread = &mut self.threads[number];
            thread.clock = clock.clone();
            thread.release_fence(reach, &self.group_clock, thread_key(self.group, number), epoch);
        }
    }

    /// The group passes a barrier, which begins `epoch`.
    pub fn group_barrier(&mut self, site: &FenceSite, flags: u32, epoch: u64) {
        self.flush_repeats();
        self.share_fences(self.reach(site, flags));
        let is_local = self.shared.relation.memory == fence::LOCAL;
        let Some(reach) = self.reach(site, flags).filter(|reach| reach.scope >= MemoryScope::WorkGroup || is_local)
        else {
            let wavefronts = 0..self.items.div_ceil(self.shared.width);
            return wavefronts.for_each(|wavefront| self.sub_group_barrier(site, flags, wavefront, epoch));
        };
        for thread in &mut self.threads {
            thread.acquire_fence(reach, &mut self.join_cache);
            self.group_clock.join(&std::mem::take(&mut thread.clock));
        }
        let key = group_key(self.group);
        self.group_clock.raise(key, epoch);
        if reach.scope == MemoryScope::Device {
            let clocks = [self.group_clock.clone(), VectorClock::default()];
            self.barrier_releases[usize::from(reach.is_bridge)] = Some(Release { reach, clocks, key, epoch });
        }
    }

    /// A barrier stands for the release fences before it, even if its own flags and scope fall short of theirs.
    fn share_fences(&mut self, barrier: Option<Reach>) {
        let falls_short_of =
            |fence: Reach| barrier.is_none_or(|own| own.scope < fence.scope || (fence.is_bridge && !own.is_bridge));
        let is_acquire_implied = self.reading() == Reading::ImpliedAcquire;
        for thread in &mut self.threads {
            let fences = thread.unshared_fences().iter().filter(|fence| fence.reach.scope >= MemoryScope::WorkGroup);
            for fence in fences.filter(|fence| falls_short_of(fence.reach)) {
                let clock = fence.clock();
                self.group_clock.join(&clock);
                if fence.reach.scope == MemoryScope::Device {
                    let shared = &mut self.barrier_releases[usize::from(fence.reach.is_bridge)];
                    shared.get_or_insert_with(|| fence.clone()).clocks[0].join(&clock);
                }
            }
            if is_acquire_implied {
                self.group_clock.join(&thread.clock);
            }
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
