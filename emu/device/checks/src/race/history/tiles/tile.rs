//! One wavefront's accesses to one tile, whose elements are its *slots*.

use super::Refusal;
use crate::race::classify::{Classifier, ConflictRule};
use crate::race::history::cells::Cells;
use crate::race::idioms::Idiom;
use crate::race::memory_kind::MemoryKind;
use crate::race::stamp::{SiteKey, Stamp, run_around};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;
use wavegrind_execution::{Summary, lanes_where};
use wavegrind_ir::{MAX_LANES, lanes_of};

/// A log this long is worth thinning.
const LONG_LOG: usize = 1024;

/// Where the lanes of an access lie in a tile.
#[derive(Clone, Copy)]
pub struct Slots {
    lanes: u64,
    by_lane: [u8; MAX_LANES],
}

impl Slots {
    #[inline(always)]
    pub fn new(index: &Summary, shift: i32, lanes: u64) -> Self {
        let mut by_lane = [0; MAX_LANES];
        (0..MAX_LANES).for_each(|lane| by_lane[lane] = index.lanes[lane].wrapping_add(shift) as u8);
        Self { lanes, by_lane }
    }

    #[inline(always)]
    fn of(&self, lane: usize) -> usize {
        usize::from(self.by_lane[lane % MAX_LANES]) % MAX_LANES
    }

    /// Calls `visit` with each lane and its slot.
    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(usize, usize)) {
        if self.lanes == u64::MAX {
            (0..MAX_LANES).for_each(|lane| visit(lane, self.of(lane)));
        } else {
            lanes_of(self.lanes).for_each(|lane| visit(lane, self.of(lane)));
        }
    }

    /// The OR of each lane's number XOR its slot's. Two lanes that share a slot differ in no other bits than their spreads have.
    #[inline(always)]
    fn lane_bits(&self) -> usize {
        let mut lane_bits = 0u8;
        self.for_each(|lane, _| lane_bits |= lane as u8 ^ self.by_lane[lane % MAX_LANES]);
        lane_bits.into()
    }

    #[inline(always)]
    fn are_distinct(&self) -> bool {
        let mut taken = 0u64;
        self.for_each(|_, slot| taken |= 1 << slot);
        taken.count_ones() == self.lanes.count_ones()
    }
}

/// What one site key has touched since the wavefront's last barrier.
struct Touches {
    site_key: SiteKey,
    lane_bits: usize,
    lanes_by_slot: [u64; MAX_LANES],
}

impl Touches {
    /// Whether a lane's slot has been touched from outside the aligned run of lanes that it is in.
    #[inline(always)]
    fn are_distant(&self, lane: usize, slot: usize, run: usize) -> bool {
        self.lanes_by_slot[slot] & !run_around(lane, run) != 0
    }
}

pub struct Tile {
    /// The bytes of its first slot in the array, and the distance to the next.
    first_slot: Range<usize>,
    stride: usize,
    /// When it moved into the cells. Until that is dead, its accesses go there.
    moved_at: Stamp,
    /// The accesses in order, each with the stamp that its lane 0 would have. The tile is free if the last is dead.
    log: Vec<(Stamp, Slots)>,
    /// How long the log was after it was last thinned.
    thinned_length: usize,
    touches: Vec<Touches>,
    /// By slot, as cells keep them.
    last_stores: [Stamp; MAX_LANES],
    overwritten: [Stamp; MAX_LANES],
    has_stores: bool,
    has_overwritten: bool,
}

impl Tile {
    pub fn new(first_slot: Range<usize>, stride: usize) -> Self {
        Self {
            first_slot,
            stride,
            moved_at: 0,
            log: Vec::new(),
            thinned_length: 0,
            touches: Vec::new(),
            last_stores: [0; MAX_LANES],
            overwritten: [0; MAX_LANES],
            has_stores: false,
            has_overwritten: false,
        }
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.log.clear();
        self.thinned_length = 0;
        self.touches.clear();
        self.has_stores = false;
        self.has_overwritten = false;
    }

    #[inline(always)]
    pub fn record(&mut self, slots: &Slots, classifier: &mut Classifier) -> Result<(), Refusal> {
        let stamper = classifier.stamper;
        let stamp = stamper.stamp(0);
        if !stamper.is_dead(self.moved_at) {
            return Err(Refusal::MayRace);
        }
        match self.log.last() {
            Some(&(last, _)) if stamper.is_dead(last) => self.clear(),
            Some(&(last, _)) if stamper.separation(last, stamp) != 0 => return Err(Refusal::NoSlice),
            // A sub-group barrier has ordered it, and all before it, with the wavefront's other lanes.
            Some(&(last, _)) if stamper.distance(last, stamper.stamp(1)) == 0 => self.touches.clear(),
            _ => {}
        }
        if classifier.is_store() && !slots.are_distinct() {
            return Err(Refusal::MayRace);
        }
        let lane_bits = slots.lane_bits();
        self.count_known_races(slots, lane_bits, classifier)?;

        let site_key = classifier.site_key;
        let own = self.touches.iter().position(|touches| touches.site_key == site_key).unwrap_or_else(|| {
            self.touches.push(Touches { site_key, lane_bits: 0, lanes_by_slot: [0; MAX_LANES] });
            self.touches.len() - 1
        });
        let touches = &mut self.touches[own];
        touches.lane_bits |= lane_bits;
        slots.for_each(|lane, slot| touches.lanes_by_slot[slot] |= 1 << lane);
        if classifier.is_store() {
            self.store(slots, classifier);
        }
        if self.log.len() >= LONG_LOG.max(2 * self.thinned_length) {
            self.thin_log(classifier);
        }
        self.log.push((stamp, *slots));
        Ok(())
    }

    /// Counts them as cells would. It counts none if the access may be in a race that is news.
    #[inline(always)]
    fn count_known_races(&self, slots: &Slots, lane_bits: usize, classifier: &mut Classifier) -> Result<(), Refusal> {
        let format = classifier.format();
        let run_of = |distance| format.run_within(distance);
        let first = slots.lanes.trailing_zeros() as usize;
        let mut racing = SmallVec::<[SiteKey; 16]>::new();
        for earlier in &self.touches {
            let lane_bits = lane_bits | earlier.lane_bits;
            if lane_bits == 0 || !(earlier.site_key.writes() || classifier.site_key.writes()) {
                continue;
            }
            let Some(ConflictRule { least, .. }) = classifier.rule(earlier.site_key, classifier.site_key) else {
                continue;
            };
            if lane_bits < run_of(least) {
                continue;
            }
            let mut run = run_of(least);
            if let Some(known) =
                classifier.races.known(earlier.site_key, classifier.site_key).and_then(|races| races.known_distance())
            {
                classifier.state.has_conflict = true;
                racing.extend(earlier.are_distant(first, slots.of(first), run).then_some(earlier.site_key));
                run = run.max(run_of(format.beyond(known)));
            }
            if lane_bits >= run && !self.is_harmless(earlier, slots, run, classifier) {
                return Err(Refusal::MayRace);
            }
        }
        let count = classifier.count(slots.lanes);
        racing.into_iter().for_each(|earlier| classifier.races.between(earlier, classifier.site_key).add_known(count));
        Ok(())
    }

    /// Whether no lane meets one from outside its run, but for stores of the same value.
    #[inline(always)]
    fn is_harmless(&self, earlier: &Touches, slots: &Slots, run: usize, classifier: &mut Classifier) -> bool {
        let both_store = classifier.is_store() && classifier.launch.is_store(earlier.site_key);
        if both_store && !self.has_overwritten && classifier.changing_lanes() == 0 {
            classifier.state.has_conflict = true;
            return true;
        }
        let mut is_distant = false;
        slots.for_each(|lane, slot| is_distant |= earlier.are_distant(lane, slot, run));
        classifier.state.has_conflict |= is_distant;
        let is_hidden = |lane| {
            let overwritten = if self.has_overwritten { self.overwritten[slots.of(lane)] } else { 0 };
            classifier.store_idiom(lane, 0..classifier.event.bytes(), overwritten).is_some_and(Idiom::is_hidden)
        };
        let distant_lanes =
            || lanes_of(lanes_where(slots.lanes, |lane| earlier.are_distant(lane, slots.of(lane), run)));
        !is_distant || (both_store && distant_lanes().all(is_hidden))
    }

    #[inline(always)]
    fn store(&mut self, slots: &Slots, classifier: &Classifier) {
        if !std::mem::replace(&mut self.has_stores, true) {
            self.last_stores.fill(0);
        } else if classifier.changing_lanes() & slots.lanes != 0 {
            if !std::mem::replace(&mut self.has_overwritten, true) {
                self.overwritten.fill(0);
            }
            let changing = Slots { lanes: classifier.changing_lanes() & slots.lanes, ..*slots };
            changing.for_each(|_, slot| self.overwritten[slot] = self.last_stores[slot]);
        }
        slots.for_each(|lane, slot| self.last_stores[slot] = classifier.stamper.stamp(lane));
    }

    /// Of a lane's accesses to one slot from one site key, only the last matters.
    #[inline(never)]
    fn thin_log(&mut self, classifier: &Classifier) {
        let mut later = FxHashMap::<SiteKey, [u64; MAX_LANES]>::default();
        for (stamp, slots) in self.log.iter_mut().rev() {
            let lanes_by_slot = later.entry(classifier.format().site_key(*stamp)).or_insert([0; MAX_LANES]);
            let mut repeated = 0;
            slots.for_each(|lane, slot| {
                repeated |= lanes_by_slot[slot] & 1 << lane;
                lanes_by_slot[slot] |= 1 << lane;
            });
            slots.lanes &= !repeated;
        }
        self.log.retain(|(_, slots)| slots.lanes != 0);
        self.thinned_length = self.log.len();
    }

    pub fn move_into(&mut self, cells: &mut Cells, classifier: &Classifier) {
        self.moved_at = classifier.stamper.stamp(0);
        if let Some(&(last, _)) = self.log.last().filter(|&&(last, _)| !classifier.stamper.is_dead(last)) {
            let format = classifier.format();
            let wavefront = format.unpack(last).item / classifier.launch.dispatch.width();
            let stamper = classifier.barriers.stamper(MemoryKind::Local, wavefront, SiteKey::default());
            let bytes_of = |slot| self.first_slot.start + slot * self.stride..self.first_slot.end + slot * self.stride;
            for &(stamp, slots) in &self.log {
                slots.for_each(|lane, slot| {
                    cells.restore(bytes_of(slot), stamp + format.lanes_apart(lane), &stamper, classifier)
                });
            }
            for slot in (0..MAX_LANES).filter(|_| self.has_stores) {
                let overwritten = if self.has_overwritten { self.overwritten[slot] } else { 0 };
                cells.restore_stores(bytes_of(slot), self.last_stores[slot], overwritten);
            }
        }
        self.clear();
    }
}
