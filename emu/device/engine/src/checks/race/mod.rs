//! `data-race` and `wave-dependence`: two work-items touch one byte, at least one writes, they are
//! not both atomic, and nothing orders them.
//!
//! A barrier orders its own group in the spaces that it fences, and a sub-group barrier its
//! wavefront. An access is also ordered before another if a fence (or barrier) and then an atomic
//! write follow the first, and an atomic read of what was released precedes the second. A conflict
//! between two instructions of one wavefront is a `wave-dependence`; any other is a `data-race`.
//! Stores of one same value are silent, and so are the idioms in [`idioms`].
//!
//! Most accesses need no check: see [`survey`], [`affine`], [`repetition`] and [`precedent`]. The others leave a
//! [`stamp`] in the [`cells`] of local memory or the [`pages`] of a buffer, and [`verdict`] judges the
//! stamps that they meet.
//!
//! Blind spots, all of which hide races and invent none:
//! - Releases and acquires count for a whole wavefront. To acquire one release is to acquire all
//!   earlier ones, and a wavefront's first release stands for its later ones.
//! - A relaxed read-modify-write whose result is used acquires, as OpenCL 1.2 code expects. After it,
//!   the wavefront's plain accesses do not race with earlier atomics.
//! - Scopes matter only if the kernel has no release at all that reaches other groups.
//! - A byte remembers two accesses of each role, so a race can hide another on the same byte.
//! - Image reads, and accesses outside their allocation, are not seen.

mod affine;
mod cells;
mod claims;
mod idioms;
mod order;
mod pages;
mod precedent;
mod repetition;
mod report;
mod stamp;
mod stripe;
mod survey;
#[cfg(test)]
mod tests;
mod verdict;

pub use report::Sightings;
pub use survey::Survey;

use crate::access::Event;
use crate::allocation::{Backing, watch};
use crate::checks::hang::{FAULT_EFFORT, RACE_CHECK_EFFORT};
use crate::group::Group;
use crate::observer::Peek;
use crate::run::Run;
use crate::site::Call;
use cells::Cells;
use order::{Clock, Exchange};
use pages::Shadow;
use precedent::Circumstances;
use repetition::Repetition;
use stamp::{Format, Role, Roles};
use std::sync::Arc;
use verdict::{Judge, Stored};
use wavegrind_findings::Kind;
use wavegrind_ir::{MAX_LANES, Op, Service, Space, fence, lanes_of};

/// What a launch's groups share.
#[derive(Default)]
pub struct Detector {
    format: Format,
    /// By allocation, like the next. Empty if nothing can race.
    watches: Vec<u8>,
    /// A buffer's shadow, which its aliases share, and its offset in that.
    shadows: Vec<Option<(Arc<Shadow>, usize)>>,
    exchange: Exchange,
    on_trial: Vec<Trial>,
}

/// A buffer that may set a precedent.
struct Trial {
    circumstances: Circumstances,
    shadow: Arc<Shadow>,
    must_be_exclusive: bool,
}

impl Detector {
    pub fn new(run: &Run) -> Self {
        if !run.checks(Kind::DataRace) && !run.checks(Kind::WaveDependence) {
            return Self::default();
        }
        let (survey, count) = (&run.kernel.races, run.descriptions.len());
        let (mut watches, mut shadows, mut on_trial) = (vec![0; count], vec![None; count], Vec::new());
        for aliases in alias_sets(run).into_iter().filter(|aliases| may_race(run, aliases)) {
            if let Backing::Storage(storage, _) = &run.descriptions[aliases[0]].backing {
                let least = least_repetition(run, &aliases);
                let circumstances = (least != Repetition::None).then(|| Circumstances::new(run, &aliases));
                if circumstances.as_ref().is_some_and(|circumstances| survey.precedents.has(circumstances)) {
                    continue;
                }
                let shadow = Arc::new(Shadow::new(storage.size()));
                for &allocation in &aliases {
                    shadows[allocation] = Some((Arc::clone(&shadow), run.descriptions[allocation].start()));
                }
                let must_be_exclusive = least == Repetition::Covered;
                on_trial.extend(circumstances.map(|circumstances| Trial { circumstances, shadow, must_be_exclusive }));
            }
            aliases.into_iter().for_each(|allocation| watches[allocation] = watch::RACE);
        }
        if !watches.contains(&watch::RACE) {
            return Self::default();
        }
        if survey.synchronises {
            watches.iter_mut().for_each(|watchers| *watchers |= watch::SYNC);
        }
        Self { format: Format::new(run), watches, shadows, exchange: Exchange::default(), on_trial }
    }

    /// Call it once every group of the launch has finished.
    pub fn set_precedents(&self, survey: &Survey) {
        let is_clear = |trial: &&Trial| {
            !trial.shadow.has_had_conflict() && (!trial.must_be_exclusive || trial.shadow.is_exclusive())
        };
        self.on_trial.iter().filter(is_clear).for_each(|trial| survey.precedents.add(&trial.circumstances));
    }

    /// The watchers that an allocation needs.
    pub fn watch(&self, allocation: usize) -> u8 {
        self.watches.get(allocation).copied().unwrap_or(0)
    }

    fn is_idle(&self) -> bool {
        self.watches.is_empty()
    }
}

/// The allocations that the kernel uses and work-items share, grouped by the memory behind them.
fn alias_sets(run: &Run) -> Vec<Vec<usize>> {
    let (mut sets, mut buffers) = (Vec::new(), Vec::new());
    for (allocation, description) in run.descriptions.iter().enumerate() {
        match &description.backing {
            _ if description.space == Space::Private || description.usage == crate::Usage::default() => {}
            Backing::Local(_) => sets.push(vec![allocation]),
            Backing::Storage(storage, _) => buffers.push((Arc::as_ptr(storage), allocation)),
            _ => {}
        }
    }
    buffers.sort_unstable();
    sets.extend(buffers.chunk_by(|a, b| a.0 == b.0).map(|set| set.iter().map(|&(_, allocation)| allocation).collect()));
    sets
}

fn least_repetition(run: &Run, aliases: &[usize]) -> Repetition {
    let uses = aliases.iter().flat_map(|&allocation| run.kernel.races.uses_of(&run.descriptions[allocation]));
    uses.map(|used| used.repetition).min().unwrap_or(Repetition::Alike)
}

fn may_race(run: &Run, aliases: &[usize]) -> bool {
    let uses = |&allocation: &usize| run.kernel.races.uses_of(&run.descriptions[allocation]);
    let mut stored = aliases.iter().flat_map(uses).map(|used| used.fixed_value);
    let stores_one_value = stored.next().flatten().is_some_and(|first| stored.all(|value| value == Some(first)));
    aliases.iter().any(|&allocation| run.descriptions[allocation].usage.writes)
        && !(stores_one_value && aliases.len() == 1)
        && aliases.iter().flat_map(uses).map(|used| used.role).collect::<Roles>().conflict()
        && !affine::each_item_keeps_to_itself(run, aliases)
}

/// One group's part of the detector. It is reused for groups with higher numbers.
pub struct State {
    clock: Clock,
    /// By allocation. The stamps of earlier groups stay, and count as ordered.
    local: Vec<Cells>,
    /// The local allocations that all groups use alike and in which no conflict has been seen.
    on_trial: Vec<usize>,
    has_run: bool,
    /// The allocation and offset of each lane's latest store that came as an event of its own.
    lone_stores: [(usize, usize); MAX_LANES],
    pub sightings: Sightings,
}

impl State {
    pub fn new(run: &Run) -> Self {
        let watched = run.descriptions.iter().take(run.races.watches.len());
        let same_size = (0..3).all(|axis| run.grid.global[axis].is_multiple_of(run.grid.local[axis].into()));
        let repeats = |&allocation: &usize| {
            same_size
                && run.descriptions[allocation].space == Space::Local
                && least_repetition(run, &[allocation]) != Repetition::None
        };
        Self {
            clock: Clock::default(),
            on_trial: (0..watched.len()).filter(repeats).collect(),
            has_run: false,
            local: watched.map(|description| Cells::new(description.size as usize)).collect(),
            lone_stores: [(0, 0); MAX_LANES],
            sightings: Sightings::default(),
        }
    }
}

#[inline]
pub fn begin_group(group: &mut Group) {
    if group.run.races.is_idle() {
        return;
    }
    group.races.clock.begin(group.run, group.index, group.waves.len());
    if std::mem::replace(&mut group.races.has_run, true) {
        std::mem::take(&mut group.races.on_trial).into_iter().for_each(|allocation| end_trial(group, allocation));
    }
}

/// The first group has had no conflict in a local allocation.
fn end_trial(group: &mut Group, allocation: usize) {
    if least_repetition(group.run, &[allocation]) == Repetition::Alike || group.races.local[allocation].is_exclusive() {
        group.allocations[allocation].watch &= !watch::RACE;
    }
}

/// Sees a load, store or atomic before it takes effect.
#[inline]
pub fn observe(group: &mut Group, call: Call, event: &Event, watchers: u8) {
    let (run, bytes) = (group.run, call.site.access.geometry.bytes as usize);
    let conduct = run.kernel.races.conduct(call.site.number);
    if let Some(role) = conduct.role.filter(|_| watchers & watch::RACE != 0) {
        check(group, call, event, role, bytes, Stored::Operands);
    }
    if watchers & watch::SYNC != 0 {
        let address = group.allocations[event.allocation].address;
        // Every group has its local memory at the same address.
        let owner = if group.is_local(event.allocation) { group.index } else { 0 };
        let words = lanes_of(event.mask).flat_map(|lane| {
            (0..bytes).step_by(4).map(move |at| Exchange::slot(owner, address + (event.offset(lane) + at) as u64))
        });
        group.races.clock.synchronise(&run.races.exchange, group.wave, conduct, words);
    }
}

fn is_watched(group: &Group, allocation: usize) -> bool {
    group.allocations[allocation].watch & watch::RACE != 0
}

/// Sees one element of an async copy, given allocations and offsets that lie inside them.
pub fn observe_copy(group: &mut Group, leader: Call, to: (usize, i64), from: (usize, i64), bytes: usize) {
    let event = |(allocation, offset)| Event::of_lane(allocation, offset, leader.first_lane());
    if is_watched(group, from.0) {
        check(group, leader, &event(from), Role::Read, bytes, Stored::Bytes(&[]));
    }
    if is_watched(group, to.0) {
        let element = group.peek(from.0, from.1, bytes);
        check(group, leader, &event(to), Role::Write, bytes, Stored::Bytes(&element));
    }
}

/// Sees one lane's write to an image.
#[inline]
pub fn observe_texel(group: &mut Group, call: Call, event: &Event, texel: &[u8]) {
    let size = group.run.descriptions[event.allocation].size;
    if is_watched(group, event.allocation) && event.origin as u64 + texel.len() as u64 <= size {
        check(group, call, event, Role::Write, texel.len(), Stored::Bytes(texel));
    }
}

fn check(group: &mut Group, call: Call, event: &Event, role: Role, bytes: usize, stored: Stored) {
    let (run, wave, memory) = (group.run, group.wave, group.allocations[event.allocation]);
    let State { clock, local, on_trial, lone_stores, sightings, .. } = &mut group.races;
    let shadow = run.races.shadows[event.allocation].as_ref();
    let space = if shadow.is_some() { order::GLOBAL } else { order::LOCAL };
    let visit = clock.visit(space, wave, call.site.number, role);
    let mut judge = Judge {
        run,
        clock,
        sightings,
        lone_stores,
        call,
        event,
        memory,
        space,
        wave,
        role,
        bytes,
        stored,
        piled_up: false,
        left_out: 0,
        suspects_heard: 0,
        counted: Default::default(),
    };
    let lanes = judge.choose_lanes();
    let mut failure = None;
    match shadow {
        Some((shadow, offset)) => failure = shadow.record(*offset, lanes, &visit, &mut judge).err(),
        None => local[event.allocation].record(event, lanes, bytes, &visit, &mut |suspect| {
            on_trial.retain(|&allocation| allocation != event.allocation);
            judge.hear(suspect)
        }),
    }
    group.effort += RACE_CHECK_EFFORT + FAULT_EFFORT * judge.suspects_heard;
    if role == Role::Write && event.mask.is_power_of_two() {
        let lane = event.mask.trailing_zeros() as usize;
        lone_stores[lane] = (event.allocation, event.offset(lane));
    }
    if let Some(failure) = failure {
        group.allocations[event.allocation].watch &= !watch::RACE;
        group.fail(failure.into());
    }
}

/// The running wavefront has reached a fence or a sub-group barrier, or leads a meeting of its group.
pub fn pass(group: &mut Group, call: Call) {
    let (run, wave, clock) = (group.run, group.wave, &mut group.races.clock);
    let (Some(Op::Service(service)), false) = (&call.site.op, run.races.is_idle()) else { return };
    let (exchange, flags) = (&run.races.exchange, || call.arg(0, call.first_lane()) as u32);
    match service {
        Service::Barrier => clock.meet(exchange, flags(), call.site.origin),
        // As on the cards, where the wait is a barrier.
        Service::WaitEvent => clock.meet(exchange, fence::LOCAL | fence::GLOBAL, call.site.origin),
        Service::Collective(..) => clock.meet(exchange, 0, call.site.origin),
        Service::SubGroupBarrier => clock.meet_in_wave(exchange, wave, flags()),
        Service::Fence(wavegrind_ir::MemoryOrder::Relaxed, _) => {}
        Service::Fence(..) => clock.fence(exchange, wave, flags()),
        _ => {}
    }
}
