//! Decides whether an access races with the earlier ones that its history offers, and of which kind that is.

use super::barriers::Barriers;
use super::happens_before::HappensBefore;
use super::idioms::Idiom;
use super::launch_info::LaunchInfo;
use super::memory_kind::MemoryKind;
use super::races::{Proximity, Race, Races};
use super::stamp::{Accessor, Distance, SiteKey, Stamp, StampFormat, Stamper};
use std::cell::OnceCell;
use std::ops::Range;
use wavegrind_analysis::sharing::Atomicity;
use wavegrind_execution::{AccessKind, Event};
use wavegrind_ir::{MemoryScope, lanes_of};

/// When the accesses of two site keys conflict.
#[derive(Clone, Copy)]
pub struct ConflictRule {
    /// Nearer ones do not.
    pub least: Distance,
    /// What all their races match.
    idiom: Option<Idiom>,
}

impl ConflictRule {
    /// The same, for accesses that are at least this far apart.
    pub fn at_least(self, least: Distance) -> Self {
        Self { least, ..self }
    }
}

/// The worst that one lane has met in one site key's history.
#[derive(Clone, Copy)]
pub struct Conflict {
    stamp: Stamp,
    distance: Distance,
    /// The idiom that stands for the reading which orders it, if any does.
    mitigation: Option<Idiom>,
}

impl Conflict {
    /// The least distance at which a conflict can be worse than one.
    #[inline]
    pub fn least_to_beat(one: Option<Self>, least: Distance) -> Distance {
        match one {
            Some(Self { mitigation: None, distance, .. }) => {
                1u64.checked_shl(distance.ilog2() + 1).unwrap_or(Distance::MAX)
            }
            _ => least,
        }
    }

    /// One with no excuse is worse, and then the further.
    #[inline]
    pub fn worse(one: Option<Self>, other: Self) -> Option<Self> {
        let badness = |conflict: &Self| (conflict.mitigation.is_none(), conflict.distance.ilog2());
        one.filter(|one| badness(one) >= badness(&other)).or(Some(other))
    }
}

/// One event, on its way into a history.
pub struct Classifier<'a> {
    pub launch: &'a LaunchInfo<'a>,
    pub barriers: &'a Barriers,
    /// For the event's memory, in the order of their readings. Empty if only barriers order it.
    pub relations: &'a [HappensBefore<'a>],
    pub races: &'a mut Races,
    pub event: &'a Event<'a>,
    pub memory: MemoryKind,
    pub wavefront: usize,
    pub site_key: SiteKey,
    pub stamper: Stamper,
    pub state: ClassifierState,
}

#[derive(Default)]
pub struct ClassifierState {
    /// How many lanes the last one stands for, besides itself.
    skipped_lanes: u32,
    changing_lanes: OnceCell<u64>,
    /// The lanes whose collisions have been counted, by the other site key. A lane may collide in many cells.
    collisions: Vec<(SiteKey, u64)>,
    /// Whether it has met a conflict that no barrier orders, be that a race or not.
    pub has_conflict: bool,
    /// Whether a cell has come to take more memory.
    pub has_grown: bool,
    /// How many lanes have needed a closer look.
    pub examined_lanes: u64,
}

impl Classifier<'_> {
    #[inline(always)]
    pub fn format(&self) -> StampFormat {
        self.launch.format
    }

    /// Whether it is a plain store, which has a value.
    #[inline(always)]
    pub fn is_store(&self) -> bool {
        self.event.kind() == AccessKind::Store
    }

    /// Whether it matters which of two unordered work-items made an access, and not just how far apart they are.
    #[inline(always)]
    pub fn needs_every_access(&self) -> bool {
        !self.relations.is_empty()
    }

    /// Of lanes that do the same in one place, the first and the last are further from any other than the rest are.
    #[inline]
    pub fn lanes_to_record(&mut self) -> u64 {
        let footprint = self.event.footprint();
        let mask = footprint.mask;
        if footprint.index.min != footprint.index.max || self.needs_every_access() || self.memory == MemoryKind::Image {
            return mask;
        }
        let first = mask.trailing_zeros() as usize;
        let differs = |lane| self.event.call().args().any(|arg| arg.get(lane) != arg.get(first));
        if self.is_store() && lanes_of(mask).skip(1).any(differs) {
            return mask;
        }
        self.state.skipped_lanes = mask.count_ones().saturating_sub(2);
        1 << first | 1 << mask.ilog2()
    }

    /// Called while the page of some lanes is still locked. Another thread that finds their stamps compares its own
    /// values with memory, so theirs must be there by then.
    #[inline]
    pub fn publish(&self, lanes: u64) {
        if self.launch.dispatch.is_parallel() {
            self.event.commit_early(lanes);
        }
    }

    /// `None` if two site keys have no race that would be reported.
    #[inline(always)]
    pub fn rule(&self, earlier: SiteKey, later: SiteKey) -> Option<ConflictRule> {
        if !earlier.writes() && !later.writes() {
            return None;
        }
        let format = self.format();
        let [first, second] = [earlier, later].map(|site_key| self.launch.accesses.semantics(site_key.site()));
        let least = match (first.atomicity, second.atomicity) {
            (Atomicity::Atomic { scope, .. }, Atomicity::Atomic { scope: other, .. }) => match scope.min(other) {
                MemoryScope::Device => return None,
                MemoryScope::WorkGroup => format.groups_apart(),
                _ => format.wavefronts_apart(),
            },
            // What follows a copy before its wait is for the `async-copy` check.
            _ if first.is_copy => format.groups_apart(),
            _ => format.lanes_apart(self.launch.lockstep),
        };
        let idiom = Idiom::of_sites(first, second, self.launch.has_memory_model);
        let idiom = idiom.or((earlier.is_unused() || later.is_unused()).then_some(Idiom::UnusedBytes));
        (!idiom.is_some_and(Idiom::is_hidden)).then_some(ConflictRule { least, idiom })
    }

    /// Whether a lane's store changes memory in a range of its own bytes.
    #[inline]
    pub fn changes(&self, lane: usize, bytes: Range<usize>) -> bool {
        let event = self.event;
        self.changing_lanes() >> lane & 1 != 0
            && (bytes.len() == event.bytes()
                || bytes.into_iter().any(|at| event.new_byte(lane, at) != event.old_byte(lane, at)))
    }

    pub fn changing_lanes(&self) -> u64 {
        *self.state.changing_lanes.get_or_init(|| self.event.changing_lanes())
    }

    /// The idiom that a lane's races with earlier stores match in a range of its bytes. Memory holds its value already,
    /// and `overwritten`, the last store of the value before, is ordered before it.
    pub fn store_idiom(&self, lane: usize, bytes: Range<usize>, overwritten: Stamp) -> Option<Idiom> {
        let distance = self.stamper.distance(overwritten, self.stamper.stamp(lane));
        let is_settled =
            || distance < self.format().lanes_apart(self.launch.lockstep) || self.is_ordered(overwritten, lane);
        (!self.changes(lane, bytes) && is_settled()).then_some(Idiom::SameValue)
    }

    fn accessor(&self, stamp: Stamp) -> Accessor {
        let accessor = self.format().unpack(stamp);
        // Local memory has only this group's living stamps.
        if self.memory == MemoryKind::Local { Accessor { group: self.barriers.group(), ..accessor } } else { accessor }
    }

    fn item(&self, lane: usize) -> usize {
        self.wavefront * self.launch.dispatch.width() + lane
    }

    /// Whether an earlier access happens before a lane's, in any reading.
    pub fn is_ordered(&self, stamp: Stamp, lane: usize) -> bool {
        self.stamper.distance(stamp, self.stamper.stamp(lane)) == 0
            || self.relations.last().is_some_and(|relation| relation.orders(self.accessor(stamp), self.item(lane)))
    }

    /// Whether atomics or fences order all that a stamp's wavefront did in its epoch before a lane's access, in any reading.
    pub fn is_wavefront_ordered(&self, stamp: Stamp, lane: usize) -> bool {
        self.relations.last().is_some_and(|relation| relation.orders_wavefront(self.accessor(stamp), self.item(lane)))
    }

    /// From this far apart, a race with the event's site key is a data race, whatever the other access is.
    pub fn least_distance_of_a_data_race(&self) -> Distance {
        match self.launch.accesses.semantics(self.site_key.site()).atomicity {
            Atomicity::Atomic { .. } if self.memory != MemoryKind::Local => self.format().groups_apart(),
            _ => self.format().wavefronts_apart(),
        }
    }

    /// Whether two lanes surely know the same of other groups.
    pub fn have_same_clock(&self, lane: usize, other: usize) -> bool {
        self.relations.iter().all(|relation| relation.have_same_clock(self.item(lane), self.item(other)))
    }

    /// The conflict of an earlier access with a lane's, unless the specification orders them.
    #[inline]
    fn conflict(&self, stamp: Stamp, lane: usize, least: Distance) -> Option<Conflict> {
        let distance = self.stamper.distance(stamp, self.stamper.stamp(lane));
        if distance < least {
            return None;
        }
        let orders = |relation: &&HappensBefore| relation.orders(self.accessor(stamp), self.item(lane));
        // What the most generous reading does not order, none does.
        let mitigation = match self.relations.iter().rev().take_while(orders).last() {
            Some(relation) => Some(Idiom::of_reading(relation.reading())?),
            None => None,
        };
        Some(Conflict { stamp, distance, mitigation })
    }

    /// The worse of a lane's conflict so far and that with another stamp.
    #[inline]
    pub fn worse(&self, worst: Option<Conflict>, stamp: Stamp, lane: usize, least: Distance) -> Option<Conflict> {
        let least = Conflict::least_to_beat(worst, least);
        self.conflict(stamp, lane, least).into_iter().fold(worst, Conflict::worse)
    }

    /// Counts a lane's race.
    pub fn report(&mut self, rule: ConflictRule, conflict: Conflict, later: SiteKey, lane: usize) {
        let format = self.format();
        let proximity = match conflict.distance {
            distance if distance >= format.groups_apart() => Proximity::Groups,
            distance if distance >= format.wavefronts_apart() => Proximity::Wavefronts,
            distance => Proximity::Lanes { breaks_at: 1 << (distance / format.lanes_apart(1)).ilog2() },
        };
        let distance = if conflict.mitigation.is_none() { conflict.distance } else { 0 };
        self.add(proximity, conflict.mitigation.or(rule.idiom), conflict.stamp, later, lane, distance);
    }

    /// Two lanes of this store overlap at an offset in the allocation.
    pub fn collide(&mut self, earlier_lane: usize, lane: usize, bytes: Range<usize>) {
        let event = self.event;
        let byte = |lane, offset: usize| event.new_byte(lane, offset - event.footprint().offset(lane));
        self.state.has_conflict = true;
        if bytes.into_iter().any(|offset| byte(earlier_lane, offset) != byte(lane, offset))
            && self.is_first_collision(self.site_key, lane)
        {
            self.add(Proximity::OneInstruction, None, self.stamper.stamp(earlier_lane), self.site_key, lane, 0);
        }
    }

    fn is_first_collision(&mut self, other: SiteKey, lane: usize) -> bool {
        let collisions = &mut self.state.collisions;
        let number = collisions.iter().position(|&(site_key, _)| site_key == other).unwrap_or_else(|| {
            collisions.push((other, 0));
            collisions.len() - 1
        });
        let lanes = &mut collisions[number].1;
        let is_first = *lanes >> lane & 1 == 0;
        *lanes |= 1 << lane;
        is_first
    }

    /// A lane that collides with another has met an earlier read.
    pub fn look_for_lost_update(&mut self, read: Stamp, lane: usize) -> bool {
        let site_key = self.format().site_key(read);
        let Some(rule) = self.rule(site_key, self.site_key) else { return false };
        let conflict = self.conflict(read, lane, 1).filter(|conflict| conflict.mitigation.is_none());
        let is_lost = conflict.is_some_and(|conflict| conflict.distance < self.format().wavefronts_apart());
        if is_lost && self.is_first_collision(site_key, lane) {
            self.add(Proximity::LostUpdate, rule.idiom, read, self.site_key, lane, 0);
        }
        is_lost
    }

    /// A lane's image read has met an earlier write.
    pub fn look_for_own_image_write(&mut self, write: Stamp, lane: usize) {
        let is_own = write != 0 && self.stamper.separation(write, self.stamper.stamp(lane)) == 0;
        if is_own && !self.barriers.has_fenced_image_since(self.item(lane), self.accessor(write).epoch) {
            self.state.has_conflict = true;
            self.add(Proximity::OwnImageWrite, None, write, self.site_key, lane, 0);
        }
    }

    /// How many lanes some recorded ones stand for.
    pub fn count(&self, lanes: u64) -> u64 {
        let has_last = lanes >> self.event.footprint().mask.ilog2() & 1 != 0;
        (lanes.count_ones() + if has_last { self.state.skipped_lanes } else { 0 }).into()
    }

    fn add(
        &mut self,
        proximity: Proximity,
        idiom: Option<Idiom>,
        stamp: Stamp,
        later: SiteKey,
        lane: usize,
        distance: Distance,
    ) {
        let earlier = self.accessor(stamp);
        let race = Race {
            proximity,
            idiom,
            earlier,
            later: Accessor { site_key: later, ..self.accessor(self.stamper.stamp(lane)) },
            target: self.event.footprint().target(lane),
            bytes: self.event.bytes(),
            barrier: self.barriers.barrier_since(earlier),
        };
        let count = self.count(1 << lane);
        self.races.between(earlier.site_key, later).add(race, count, distance);
    }
}
