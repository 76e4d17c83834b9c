//! The part of the race detector that follows one group at a time.

use super::barriers::Barriers;
use super::classify::{Classifier, ClassifierState};
use super::happens_before::{HappensBefore, LaneAtomic, SharedRelation};
use super::history::{GroupLog, LocalHistory};
use super::launch_info::LaunchInfo;
use super::memory_kind::MemoryKind;
use super::races::Races;
use super::stamp::SiteKey;
use super::watched::{WatchedBuffer, WatchedMemory};
use crate::{Check, Context};
use parking_lot::Mutex;
use smallvec::SmallVec;
use wavegrind_analysis::Shortcut;
use wavegrind_analysis::sharing::{AtomicSite, FenceSite, Repetition};
use wavegrind_execution::{Call, Error, Event};
use wavegrind_ir::{AtomicOp, Fence, MAX_LANES, MemoryOrder, MemoryScope, Op, Service, fence, lanes_of};

/// About how long it takes to record one wavefront's access, and to take a close look at one lane.
const ACCESS_NANOSECONDS: u64 = 100;
const LANE_NANOSECONDS: u64 = 50;

pub struct GroupDetector<'a> {
    launch: &'a LaunchInfo<'a>,
    barriers: Barriers,
    /// Those of local memory come first.
    relations: Vec<HappensBefore<'a>>,
    local_relations: usize,
    /// By allocation.
    histories: Vec<History<'a>>,
    /// The local arrays that all groups use alike, and in which the first has had no conflict so far.
    repeating: Vec<(usize, Repetition)>,
    races: Races,
    /// Where `races` go when it finishes.
    launch_races: &'a Mutex<Races>,
}

enum History<'a> {
    Unwatched,
    Local(Box<LocalHistory>),
    Buffer {
        buffer: &'a WatchedBuffer,
        log: GroupLog,
        /// How far into the buffer the allocation starts.
        start: usize,
        memory: MemoryKind,
    },
}

impl<'a> GroupDetector<'a> {
    pub fn new(
        launch: &'a LaunchInfo<'a>,
        watched: &'a WatchedMemory,
        relations: &'a [SharedRelation],
        launch_races: &'a Mutex<Races>,
    ) -> Self {
        let allocations = launch.dispatch.allocations();
        let mut histories = Vec::from_iter(allocations.iter().map(|_| History::Unwatched));
        for buffer in &watched.buffers {
            for alias in &buffer.aliases {
                let memory = MemoryKind::of(&allocations[alias.allocation]);
                histories[alias.allocation] =
                    History::Buffer { buffer, log: GroupLog::default(), start: alias.start, memory };
            }
        }
        let is_compact = launch.dispatch.analysis().shortcuts.allow(Shortcut::CompactHistory);
        for array in &watched.local_arrays {
            let size = allocations[array.allocation].size as usize;
            let history = LocalHistory::new(size, is_compact, array.repetition == Repetition::Covered);
            histories[array.allocation] = History::Local(Box::new(history));
        }
        let repeating = watched.local_arrays.iter().filter(|array| array.repetition != Repetition::None);
        Self {
            launch,
            barriers: Barriers::new(launch.format),
            relations: relations.iter().map(HappensBefore::new).collect(),
            local_relations: relations.partition_point(|shared| shared.relation.memory == fence::LOCAL),
            histories,
            repeating: repeating.map(|array| (array.allocation, array.repetition)).collect(),
            races: Races::default(),
            launch_races,
        }
    }

    fn unwatch(&mut self, cx: &Context, allocation: usize) {
        self.histories[allocation] = History::Unwatched;
        cx.unwatch(allocation);
    }

    /// A whole group has had no conflict in these arrays, so no other will.
    fn unwatch_repeating_arrays(&mut self, cx: &Context) {
        for (allocation, repetition) in std::mem::take(&mut self.repeating) {
            let is_exclusive = matches!(&self.histories[allocation], History::Local(history) if history.is_exclusive());
            if repetition == Repetition::Alike || is_exclusive {
                self.unwatch(cx, allocation);
            }
        }
    }

    /// Starts a new epoch.
    fn tick(&mut self, cx: &Context) -> u64 {
        self.barriers.tick().unwrap_or_else(|| {
            cx.group.fail(Error::Refused(
                "a work-group passes more barriers and fences than the race check can count".into(),
            ));
            self.barriers.epoch()
        })
    }

    /// Enters an access in its memory's history, and looks at the conflicts that it meets there.
    fn record(&mut self, cx: &Context, event: &Event) {
        let footprint = event.footprint();
        let history = &mut self.histories[footprint.allocation];
        let (local_relations, global_relations) = self.relations.split_at(self.local_relations);
        let (memory, relations) = match history {
            History::Unwatched => return,
            History::Buffer { buffer, start, .. } if !buffer.may_have_rival(event, *start) => return,
            History::Local(_) => (MemoryKind::Local, local_relations),
            History::Buffer { memory: MemoryKind::Image, .. } => (MemoryKind::Image, &[][..]),
            History::Buffer { .. } => (MemoryKind::Global, global_relations),
        };
        let site_key = SiteKey::new(event.call().site_number(), event.kind().writes());
        // No one work-item makes a copy, unless the group has no other.
        let is_by_group = self.launch.accesses.semantics(site_key.site()).is_copy && cx.group.item_count() > 1;
        let wavefront = if is_by_group { cx.group.wavefronts().len() } else { cx.group.running() };
        let mut classifier = Classifier {
            launch: self.launch,
            barriers: &self.barriers,
            relations,
            races: &mut self.races,
            event,
            memory,
            wavefront,
            site_key,
            stamper: self.barriers.stamper(memory, wavefront, site_key),
            state: ClassifierState::default(),
        };
        let lanes = classifier.lanes_to_record();
        let mut recorded = Ok(());
        match history {
            History::Unwatched => {}
            History::Buffer { buffer, log, start, .. } => {
                recorded = buffer.history.record(log, *start, lanes, &mut classifier)
            }
            History::Local(history) => history.record(lanes, &mut classifier),
        }
        cx.group.add_effort(ACCESS_NANOSECONDS + LANE_NANOSECONDS * classifier.state.examined_lanes);
        if classifier.state.has_conflict {
            self.repeating.retain(|&(allocation, _)| allocation != footprint.allocation);
        }
        if let Err(error) = recorded {
            self.unwatch(cx, footprint.allocation);
            cx.group.fail(error.into());
        }
    }

    /// Tells each relation of an atomic. Its own access lies in the present epoch.
    fn synchronise(&mut self, cx: &Context, event: &Event, site: &AtomicSite) {
        let footprint = event.footprint();
        let allocation = &cx.group.dispatch().allocations()[footprint.allocation];
        let successes =
            if site.atomic.op == AtomicOp::CompareExchange { successful_swaps(event) } else { footprint.mask };
        let lanes = SmallVec::<[_; MAX_LANES]>::from_iter(lanes_of(footprint.mask).map(|lane| LaneAtomic {
            item: cx.group.item(lane),
            address: allocation.address + footprint.offset(lane) as u64,
            succeeds: successes >> lane & 1 != 0,
        }));
        for relation in &mut self.relations {
            relation.atomic(site, allocation.is_local(), &lanes, self.barriers.epoch() + 1);
        }
        cx.group.add_effort(LANE_NANOSECONDS * lanes.len() as u64);
    }

    /// Lets the call's lanes read their own earlier writes to images, if the flags name those.
    fn pass_image_fence(&mut self, cx: &Context, call: Call, flags: u32) {
        if flags & fence::IMAGE != 0 {
            self.barriers.pass_image_fence(lanes_of(call.mask()).map(|lane| cx.group.item(lane)));
        }
    }

    fn pass_group_barrier(&mut self, cx: &Context, call: Call, site: &FenceSite, flags: u32) {
        let epoch = self.tick(cx);
        self.barriers.pass_group_barrier(flags, site.fence.scope, call.origin());
        if flags & fence::IMAGE != 0 && site.fence.scope < MemoryScope::WorkGroup {
            self.barriers.pass_image_fence(0..cx.group.item_count());
        }
        self.relations.iter_mut().for_each(|relation| relation.group_barrier(site, flags, epoch));
    }
}

impl Check for GroupDetector<'_> {
    fn attach(&mut self, cx: &mut Context) {
        let watched = self.histories.iter().enumerate().filter(|(_, history)| !matches!(history, History::Unwatched));
        watched.for_each(|(allocation, _)| cx.watch(allocation));
        cx.follow_groups();
        if !self.relations.is_empty() {
            let atomics = self.launch.accesses.synchronisation.atomics.iter();
            cx.watch_in_order(atomics.filter(|site| self.launch.synchronises(site)).map(|site| site.site));
        }
    }

    fn begin_group(&mut self, cx: &mut Context) {
        let group = cx.group;
        self.barriers.begin_group(group.number(), group.wavefronts().len());
        self.relations.iter_mut().for_each(|relation| relation.begin_group(group.number(), group.item_count()));
        if self.barriers.groups_begun() == 2 {
            self.unwatch_repeating_arrays(cx);
        }
    }

    fn access(&mut self, cx: &mut Context, event: &Event) {
        if self.relations.is_empty() {
            return self.record(cx, event);
        }
        let launch = self.launch;
        let number = event.call().site_number();
        let atomic = launch.accesses.synchronisation.atomic(number).filter(|site| launch.synchronises(site));
        if launch.needs_history(number) {
            self.record(cx, event);
        }
        // What an atomic acquires does not order its own access, which could as well have come before the release.
        if let Some(site) = atomic {
            self.synchronise(cx, event, site);
        }
        if atomic.is_some_and(AtomicSite::has_release_order) {
            self.tick(cx);
        }
    }

    fn call(&mut self, cx: &mut Context, call: Call) {
        let implied_barrier = || {
            let fence = Fence { order: MemoryOrder::AcquireRelease, scope: MemoryScope::WorkGroup, is_legacy: false };
            FenceSite { site: call.site_number(), fence, flags: None, gathers: Some(MemoryScope::WorkGroup) }
        };
        match call.op() {
            // As on the cards, where the wait is a barrier.
            Some(Op::Service(Service::WaitEvent)) => {
                return self.pass_group_barrier(cx, call, &implied_barrier(), fence::LOCAL | fence::GLOBAL);
            }
            Some(Op::Service(Service::Collective(..))) => {
                return self.pass_group_barrier(cx, call, &implied_barrier(), 0);
            }
            _ => {}
        }
        let Some(site) = self.launch.accesses.synchronisation.fence(call.site_number()) else { return };
        let flags = call.first_arg(0) as u32;
        let wavefront = cx.group.running();
        match site.gathers {
            Some(MemoryScope::WorkGroup) => self.pass_group_barrier(cx, call, site, flags),
            Some(_) => {
                let epoch = self.tick(cx);
                self.barriers.pass_sub_group_barrier(wavefront, flags, site.fence.scope);
                self.pass_image_fence(cx, call, flags);
                self.relations
                    .iter_mut()
                    .for_each(|relation| relation.sub_group_barrier(site, flags, wavefront, epoch));
            }
            None if self.relations.is_empty() && flags & fence::IMAGE == 0 => {}
            None => {
                let epoch = self.tick(cx);
                self.pass_image_fence(cx, call, flags);
                self.relations
                    .iter_mut()
                    .for_each(|relation| relation.fence(site, flags, wavefront, call.mask(), epoch));
            }
        }
    }

    fn finish(&mut self) {
        self.launch_races.lock().absorb(&self.races);
    }
}

/// The lanes whose compare-and-swap is about to succeed. They take their turns in order.
fn successful_swaps(event: &Event) -> u64 {
    let footprint = event.footprint();
    let call = event.call();
    let mut swapped = SmallVec::<[(usize, u64); 8]>::new();
    let mut successes = 0;
    for lane in lanes_of(footprint.mask) {
        let offset = footprint.offset(lane);
        let in_memory = || (0..event.bytes()).rev().fold(0, |bits, at| bits << 8 | u64::from(event.old_byte(lane, at)));
        let held = swapped.iter().rfind(|&&(at, _)| at == offset).map_or_else(in_memory, |&(_, value)| value);
        if held == call.arg(0).get(lane) {
            swapped.push((offset, call.arg(1).get(lane)));
            successes |= 1 << lane;
        }
    }
    successes
}
