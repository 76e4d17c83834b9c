//! The part of the race detector that follows one group at a time.

use super::cells::Cells;
use super::classify::Classifier;
use super::launch::LaunchDetector;
use super::order::{self, GroupClock, Releases};
use super::pages::BufferHistory;
use super::report::Races;
use crate::{Check, Context};
use wavegrind_analysis::sharing::{Acquire, Repetition, Role, Semantics};
use wavegrind_execution::{Call, Event, Group};
use wavegrind_ir::{MemoryOrder, Op, Service, fence, lanes_of};

/// About how long it takes to record one wavefront's access, and to look at one conflict.
const ACCESS_NANOSECONDS: u64 = 100;
const CONFLICT_NANOSECONDS: u64 = 50;

pub struct GroupDetector<'a> {
    launch: &'a LaunchDetector<'a>,
    clock: GroupClock,
    /// By allocation.
    histories: Vec<History<'a>>,
    /// The local arrays that all groups use alike, and in which the first has had no conflict so far.
    repeating: Vec<(usize, Repetition)>,
    groups_begun: u64,
    races: Races,
}

enum History<'a> {
    Unwatched,
    /// The stamps of earlier groups stay, and count as ordered.
    Local(Box<Cells>),
    /// With how far into the buffer the allocation starts.
    Buffer(&'a BufferHistory, usize),
}

impl<'a> GroupDetector<'a> {
    pub fn new(launch: &'a LaunchDetector<'a>) -> Self {
        let allocations = launch.dispatch.allocations();
        let mut histories = Vec::from_iter(allocations.iter().map(|_| History::Unwatched));
        for buffer in &launch.buffers {
            buffer
                .aliases
                .iter()
                .for_each(|alias| histories[alias.allocation] = History::Buffer(&buffer.history, alias.start));
        }
        for array in &launch.local_arrays {
            histories[array.allocation] =
                History::Local(Box::new(Cells::new(allocations[array.allocation].size as usize)));
        }
        let repeating = launch.local_arrays.iter().filter(|array| array.repetition != Repetition::None);
        Self {
            launch,
            clock: GroupClock::new(launch.format),
            histories,
            repeating: repeating.map(|array| (array.allocation, array.repetition)).collect(),
            groups_begun: 0,
            races: Races::default(),
        }
    }

    fn unwatch(&mut self, cx: &Context, allocation: usize) {
        self.histories[allocation] = History::Unwatched;
        cx.unwatch(allocation);
    }

    /// A whole group has had no conflict in these arrays, so no other will.
    fn unwatch_repeating_arrays(&mut self, cx: &Context) {
        for (allocation, repetition) in std::mem::take(&mut self.repeating) {
            let is_exclusive = matches!(&self.histories[allocation], History::Local(cells) if cells.is_exclusive());
            if repetition == Repetition::Alike || is_exclusive {
                self.unwatch(cx, allocation);
            }
        }
    }

    /// Enters an access in its memory's history, and looks at the conflicts that it meets there.
    fn record(&mut self, cx: &Context, event: &Event, role: Role) {
        let footprint = event.footprint();
        let history = &mut self.histories[footprint.allocation];
        let space = match history {
            History::Unwatched => return,
            History::Local(_) => order::LOCAL,
            History::Buffer(..) => order::GLOBAL,
        };
        let wavefront = cx.group.running();
        let access = self.clock.stamper(space, wavefront, event.call().site_number(), role);
        let mut classifier =
            Classifier::new(self.launch, &mut self.clock, &mut self.races, event, space, wavefront, role);
        let lanes = classifier.lanes_to_record();
        let mut recorded = Ok(());
        match history {
            History::Unwatched => {}
            History::Buffer(history, start) => recorded = history.record(*start, lanes, &access, &mut classifier),
            History::Local(cells) => cells.record(footprint, lanes, event.bytes(), &access, &mut |conflict| {
                self.repeating.retain(|&(allocation, _)| allocation != footprint.allocation);
                classifier.classify(conflict)
            }),
        }
        cx.group.add_effort(ACCESS_NANOSECONDS + CONFLICT_NANOSECONDS * classifier.conflicts);
        if let Err(error) = recorded {
            self.unwatch(cx, footprint.allocation);
            cx.group.fail(error.into());
        }
    }

    /// An atomic, or what stands in for one, releases or acquires through its words.
    fn synchronise(&mut self, group: &Group, event: &Event, semantics: Semantics) {
        let footprint = event.footprint();
        let allocation = &group.dispatch().allocations()[footprint.allocation];
        // Every group has its local memory at the same address.
        let owner = if allocation.is_local() { group.number() } else { 0 };
        let offsets =
            lanes_of(footprint.mask).flat_map(|lane| (footprint.offset(lane)..).take(event.bytes()).step_by(4));
        let words = offsets.map(|offset| Releases::slot(owner, allocation.address + offset as u64));
        self.clock.synchronise(&self.launch.releases, group.running(), semantics, words);
    }
}

impl Check for GroupDetector<'_> {
    fn attach(&mut self, cx: &mut Context) {
        let watched = self.histories.iter().enumerate().filter(|(_, history)| !matches!(history, History::Unwatched));
        watched.for_each(|(allocation, _)| cx.watch(allocation));
        cx.follow_groups();
    }

    fn begin_group(&mut self, cx: &mut Context) {
        self.clock.begin(cx.group.number(), cx.group.wavefronts().len());
        self.groups_begun += 1;
        if self.groups_begun == 2 {
            self.unwatch_repeating_arrays(cx);
        }
    }

    fn access(&mut self, cx: &mut Context, event: &Event) {
        if let Some(Op::Service(_)) = event.call().op() {
            return self.record(cx, event, if event.kind().writes() { Role::Write } else { Role::Read });
        }
        let accesses = self.launch.accesses;
        let semantics = accesses.semantics(event.call().site_number());
        if let Some(role) = semantics.role {
            self.record(cx, event, role);
        }
        if accesses.synchronises && (semantics.publishes || semantics.acquires != Acquire::Never) {
            self.synchronise(cx.group, event, semantics);
        }
    }

    fn call(&mut self, cx: &mut Context, call: Call) {
        let Some(Op::Service(service)) = call.op() else { return };
        let releases = &self.launch.releases;
        let flags = || call.first_arg(0) as u32;
        match service {
            Service::Barrier => self.clock.barrier(releases, flags(), call.origin()),
            // As on the cards, where the wait is a barrier.
            Service::WaitEvent => self.clock.barrier(releases, fence::LOCAL | fence::GLOBAL, call.origin()),
            Service::Collective(..) => self.clock.barrier(releases, 0, call.origin()),
            Service::SubGroupBarrier => self.clock.sub_group_barrier(releases, cx.group.running(), flags()),
            Service::Fence(MemoryOrder::Relaxed, _) => {}
            Service::Fence(..) => self.clock.fence(releases, cx.group.running(), flags()),
            _ => {}
        }
    }

    fn finish(&mut self) {
        self.launch.races.lock().absorb(std::mem::take(&mut self.races));
    }
}
