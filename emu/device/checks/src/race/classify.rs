//! Decides whether two conflicting accesses that no barrier orders are a race, and of which kind.

use super::cells::Conflict;
use super::launch::LaunchDetector;
use super::order::GroupClock;
use super::report::{Race, Races, Relation, Side};
use super::stamp::Accessor;
use smallvec::SmallVec;
use wavegrind_analysis::sharing::Role;
use wavegrind_execution::Event;
use wavegrind_ir::lanes_of;

/// Looks at the conflicts of one event, lane by lane in order.
pub struct Classifier<'a> {
    launch: &'a LaunchDetector<'a>,
    clock: &'a mut GroupClock,
    races: &'a mut Races,
    pub event: &'a Event<'a>,
    space: usize,
    wavefront: usize,
    role: Role,
    /// How many it has looked at.
    pub conflicts: u64,
    /// Whether several lanes of this instruction have stored to one place.
    lanes_collide: bool,
    /// How many lanes the last one stands for, besides itself.
    skipped_lanes: u32,
    /// The lane of the latest race, and the stores against which that lane has been counted.
    counted_lane: usize,
    counted_stores: SmallVec<[(u32, Relation); 4]>,
}

impl<'a> Classifier<'a> {
    #[inline]
    pub fn new(
        launch: &'a LaunchDetector<'a>,
        clock: &'a mut GroupClock,
        races: &'a mut Races,
        event: &'a Event<'a>,
        space: usize,
        wavefront: usize,
        role: Role,
    ) -> Self {
        Self {
            launch,
            clock,
            races,
            event,
            space,
            wavefront,
            role,
            conflicts: 0,
            lanes_collide: false,
            skipped_lanes: 0,
            counted_lane: 0,
            counted_stores: SmallVec::new(),
        }
    }

    /// A history keeps two accesses of each role. So of lanes that do the same in one place, two stand for all.
    #[inline]
    pub fn lanes_to_record(&mut self) -> u64 {
        let footprint = self.event.footprint();
        let mask = footprint.mask;
        if footprint.index.min != footprint.index.max {
            return mask;
        }
        let first = mask.trailing_zeros() as usize;
        let differs = |lane| self.event.call().args().any(|arg| arg.get(lane) != arg.get(first));
        if self.role == Role::Write && lanes_of(mask).skip(1).any(differs) {
            return mask;
        }
        self.skipped_lanes = mask.count_ones().saturating_sub(2);
        1 << first | 1 << mask.ilog2()
    }

    /// Called while the page of some lanes is still locked. Another thread that finds their stamps compares its own
    /// values with memory, so theirs must be there by then.
    #[inline]
    pub fn publish(&self, lanes: u64) {
        if self.role == Role::Write && self.launch.dispatch.is_parallel() {
            self.event.hasten(lanes);
        }
    }

    pub fn classify(&mut self, conflict: Conflict) {
        self.conflicts += 1;
        let width = self.launch.dispatch.width();
        let earlier = self.launch.format.unpack(conflict.stamp);
        let own = Accessor {
            group: self.clock.group,
            epoch: 0,
            item: self.wavefront * width + conflict.lane,
            site: self.event.call().site_number(),
        };
        let is_copy = |accessor: Accessor| self.launch.accesses.semantics(accessor.site).is_copy;
        let in_group = earlier.group == own.group;
        // What follows a copy before its wait is for the `async-copy` check.
        if in_group && is_copy(earlier) {
            return;
        }
        let in_wavefront = in_group && earlier.item / width == self.wavefront && !is_copy(own);
        let earlier_lane = earlier.item % width;
        let both_store = self.role == Role::Write && conflict.role == Role::Write;
        let in_instruction = both_store
            && in_wavefront
            && earlier.site == own.site
            && earlier_lane < conflict.lane
            && self.stores_at(earlier_lane, conflict.offset);
        self.lanes_collide |= in_instruction;

        if both_store && self.stores_the_same(conflict, in_instruction.then_some(earlier_lane)) {
            return;
        }
        let earlier = Side { accessor: earlier, role: conflict.role };
        if !in_instruction && self.clock.orders(self.launch, self.space, earlier, self.wavefront) {
            return;
        }
        let relation = match () {
            _ if in_instruction => Relation::OneInstruction,
            _ if in_wavefront && self.lanes_collide && conflict.role == Role::Read => Relation::LostUpdate,
            _ if in_wavefront => Relation::Lanes { breaks_at: 1 << (earlier_lane ^ conflict.lane).ilog2() },
            _ if in_group => Relation::Wavefronts,
            _ => Relation::Groups,
        };
        self.count_race(conflict.lane, relation, earlier, Side { accessor: own, role: self.role });
    }

    /// Whether a lane of the event stores at this offset.
    fn stores_at(&self, lane: usize, offset: usize) -> bool {
        let footprint = self.event.footprint();
        footprint.mask >> lane & 1 != 0 && offset.wrapping_sub(footprint.offset(lane)) < self.event.bytes()
    }

    /// Whether the conflict's lane stores what another lane of the event is about to, or else what memory holds.
    fn stores_the_same(&self, conflict: Conflict, other_lane: Option<usize>) -> bool {
        let event = self.event;
        (conflict.offset..conflict.offset + conflict.bytes).all(|offset| {
            let index = |lane| offset - event.footprint().offset(lane);
            let other = match other_lane {
                Some(lane) => event.new_byte(lane, index(lane)),
                None => event.old_byte(conflict.lane, index(conflict.lane)),
            };
            event.new_byte(conflict.lane, index(conflict.lane)) == other
        })
    }

    /// Counts it against each store in it, once for each lane.
    fn count_race(&mut self, lane: usize, relation: Relation, earlier: Side, own: Side) {
        if std::mem::replace(&mut self.counted_lane, lane) != lane {
            self.counted_stores.clear();
        }
        let footprint = self.event.footprint();
        let count = 1 + if lane == footprint.mask.ilog2() as usize { self.skipped_lanes } else { 0 };
        for (store, other, store_is_first) in [(own, earlier, false), (earlier, own, true)] {
            if !store.role.writes() || self.counted_stores.contains(&(store.accessor.site, relation)) {
                continue;
            }
            self.counted_stores.push((store.accessor.site, relation));
            let race = Race {
                relation,
                store,
                other,
                store_is_first,
                target: footprint.target(lane),
                bytes: self.event.bytes(),
                barrier: self.clock.barrier_since(earlier.accessor),
            };
            self.races.add(&self.launch.dispatch.analysis().prepared.sites, race, count.into());
        }
    }
}
