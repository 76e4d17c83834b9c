//! Decides whether two accesses that no barrier orders are a race, and of which kind.
#![allow(unsafe_code)]

use super::cells::Suspect;
use super::order::Clock;
use super::report::{Party, Relation, Sighting, Sightings};
use super::stamp::{Mark, Role};
use crate::access::{Event, Mode};
use crate::allocation::Allocation;
use crate::run::Run;
use crate::site::Call;
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Relaxed;
use wavegrind_ir::{MAX_LANES, lanes_of};

/// Where the values of a store are.
#[derive(Clone, Copy)]
pub enum Stored<'a> {
    Operands,
    /// For an event of one lane.
    Bytes(&'a [u8]),
}

/// Hears the suspects of one event.
pub struct Judge<'a> {
    pub run: &'a Run<'a>,
    pub clock: &'a mut Clock,
    pub sightings: &'a mut Sightings,
    pub lone_stores: &'a [(usize, usize); MAX_LANES],
    pub call: Call<'a>,
    pub event: &'a Event<'a>,
    pub memory: Allocation,
    pub space: usize,
    pub wave: usize,
    pub role: Role,
    pub bytes: usize,
    pub stored: Stored<'a>,
    /// Whether several lanes of this instruction have stored to one place.
    pub piled_up: bool,
    /// How many lanes the last one stands for, besides itself.
    pub left_out: u32,
    pub suspects_heard: u64,
    /// A lane, and the stores for which it has been counted.
    pub counted: (usize, SmallVec<[(u32, Relation); 4]>),
}

impl Judge<'_> {
    /// The lanes worth recording: of those that do the same in one place, two stand for all.
    #[inline]
    pub fn choose_lanes(&mut self) -> u64 {
        let (mask, first) = (self.event.mask, self.event.mask.trailing_zeros() as usize);
        if self.event.index.min != self.event.index.max {
            return mask;
        }
        let differs =
            |lane| (0..self.call.site.args.len()).any(|at| self.call.arg(at, lane) != self.call.arg(at, first));
        if self.role == Role::Write && lanes_of(mask).skip(1).any(differs) {
            return mask;
        }
        self.left_out = mask.count_ones().saturating_sub(2);
        1 << first | 1 << mask.ilog2()
    }

    /// Carries out some lanes' stores early, while their page is locked: another thread that finds their
    /// stamps compares its values with memory.
    #[inline]
    pub fn land(&self, lanes: u64) {
        let is_dropped = || self.run.descriptions[self.event.allocation].drops(Mode::Store);
        if self.role != Role::Write || !self.run.parallel.load(Relaxed) || is_dropped() {
            return;
        }
        let event = Event { mask: lanes, ..*self.event };
        // SAFETY: an event lies inside its allocation, whose memory can be written.
        unsafe {
            match self.stored {
                Stored::Operands => self.call.site.access.transfer.move_values(&self.memory, &event, self.call.frame),
                Stored::Bytes(bytes) => {
                    let to = self.memory.start.add(event.offset(lanes.trailing_zeros() as usize));
                    to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
                }
            }
        }
    }

    /// What a lane of the event stores at an offset in the allocation.
    fn byte(&self, lane: usize, offset: usize) -> u8 {
        let (at, each) = (offset - self.event.offset(lane), self.call.site.access.element_bytes as usize);
        match self.stored {
            Stored::Operands => (self.call.arg(at / each, lane) >> (at % each * 8)) as u8,
            Stored::Bytes(bytes) => bytes[at],
        }
    }

    /// Whether an earlier lane of the instruction that is running stores at this offset.
    fn stores_at(&self, lane: usize, offset: usize) -> bool {
        let (allocation, start) = match self.event.mask >> lane & 1 {
            0 => self.lone_stores[lane],
            _ => (self.event.allocation, self.event.offset(lane)),
        };
        self.call.mask >> lane & 1 != 0
            && allocation == self.event.allocation
            && (start..start + self.bytes).contains(&offset)
    }

    /// Whether the suspect's lane stores what `pending`, a lane of the event, will; or else what memory holds.
    fn stores_the_same(&self, suspect: Suspect, pending: Option<usize>) -> bool {
        (suspect.offset..suspect.offset + suspect.bytes).all(|offset| {
            // SAFETY: an event lies inside its allocation.
            let held = || unsafe { self.memory.start.add(offset).read() };
            self.byte(suspect.lane, offset) == pending.map_or_else(held, |lane| self.byte(lane, offset))
        })
    }

    pub fn hear(&mut self, suspect: Suspect) {
        self.suspects_heard += 1;
        let (earlier, width) = (self.run.races.format.unpack(suspect.stamp), self.run.width());
        let own = Mark {
            group: self.clock.group,
            epoch: 0,
            item: self.wave * width + suspect.lane,
            site: self.call.site.number,
        };
        let is_copy = |mark: Mark| self.run.kernel.races.conduct(mark.site).copies;
        let (in_group, lane) = (earlier.group == own.group, earlier.item % width);
        let in_wave = in_group && earlier.item / width == self.wave && !is_copy(own);
        // What follows a copy before its wait is for the `async-copy` check.
        if in_group && is_copy(earlier) {
            return;
        }
        let both_store = self.role == Role::Write && suspect.role == Role::Write;
        let at_once = both_store
            && in_wave
            && earlier.site == own.site
            && lane < suspect.lane
            && self.stores_at(lane, suspect.offset);
        self.piled_up |= at_once;
        let pending = Some(lane).filter(|lane| at_once && self.event.mask >> lane & 1 != 0);
        if (both_store && self.stores_the_same(suspect, pending))
            || (!at_once && self.clock.orders(self.run, self.space, (earlier, suspect.role), self.wave))
        {
            return;
        }
        let relation = match () {
            _ if at_once => Relation::OneInstruction,
            _ if in_wave && self.piled_up && suspect.role == Role::Read => Relation::LostUpdate,
            _ if in_wave => Relation::Lanes { breaks_at: 1 << (lane ^ suspect.lane).ilog2() },
            _ if in_group => Relation::Wavefronts,
            _ => Relation::Groups,
        };
        let parties = [Party { mark: earlier, role: suspect.role }, Party { mark: own, role: self.role }];
        self.convict(suspect, relation, parties);
    }

    /// Counts a conflict against each store in it, once for each lane.
    fn convict(&mut self, suspect: Suspect, relation: Relation, [earlier, own]: [Party; 2]) {
        if std::mem::replace(&mut self.counted.0, suspect.lane) != suspect.lane {
            self.counted.1.clear();
        }
        let count = 1 + if suspect.lane == self.event.mask.ilog2() as usize { self.left_out } else { 0 };
        for (store, other, store_is_first) in [(own, earlier, false), (earlier, own, true)] {
            if store.role.writes() && !self.counted.1.contains(&(store.mark.site, relation)) {
                self.counted.1.push((store.mark.site, relation));
                self.sightings.add(
                    self.run,
                    count.into(),
                    Sighting {
                        relation,
                        store,
                        other,
                        store_is_first,
                        allocation: self.event.allocation,
                        offset: self.event.offset(suspect.lane),
                        bytes: self.bytes,
                        barrier: self.clock.barrier_since(earlier.mark),
                    },
                );
            }
        }
    }
}
