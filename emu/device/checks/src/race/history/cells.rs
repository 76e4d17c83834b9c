//! The detailed history of a stretch of memory.
//!
//! It is cut into *cells*, as large as the accesses so far allow. Each site key has a [`Column`] of its own, so that a race
//! between two lines never hides one between two others.

mod access_set;
mod column;
mod index;
mod touched;

use super::visits::Visits;
use crate::race::classify::{Classifier, ConflictRule};
use crate::race::idioms::Idiom;
use crate::race::memory_kind::MemoryKind;
use crate::race::stamp::{Distance, SiteKey, Stamp, Stamper};
use access_set::CachedSearch;
use column::{Column, Plane};
use index::{Candidates, ColumnIndex};
use smallvec::SmallVec;
use std::ops::Range;
use touched::TouchedCells;
use wavegrind_execution::{CHUNK, Footprint};
use wavegrind_ir::lanes_of;
use wavegrind_simd::widest_safe;

/// A cell has at most `1 << LARGEST` bytes.
const LARGEST: u32 = 6;
/// With more columns than this, an index is quicker than searching them all.
const FEW_COLUMNS: usize = 4;

pub struct Cells {
    size: usize,
    /// A cell has `1 << shift` bytes.
    shift: u32,
    columns: SmallVec<[Column; 1]>,
    index: ColumnIndex,
    /// The latest plain store. It is empty while only one site key stores, whose column then has the same.
    last_stores: Plane,
    /// The last store of the value that a cell held before its present one.
    overwritten: Plane,
    /// It is false from the start if nobody will ask, which saves comparing reads with reads.
    is_exclusive: bool,
    /// [`Self::record_part`], for the widest vectors that the processor has.
    record_part: fn(&mut Cells, &TouchedCells, SiteKey, &mut Classifier),
}

impl Cells {
    pub fn new(size: usize, must_be_exclusive: bool) -> Self {
        Self {
            size: size.next_multiple_of(1 << LARGEST),
            shift: LARGEST,
            columns: SmallVec::new(),
            index: ColumnIndex::default(),
            last_stores: Plane::default(),
            overwritten: Plane::default(),
            is_exclusive: must_be_exclusive,
            record_part: widest_safe!(|cells: &mut Cells,
                                       touched: &TouchedCells,
                                       site_key: SiteKey,
                                       classifier: &mut Classifier| {
                cells.record_part(touched, site_key, classifier)
            }),
        }
    }

    /// Whether no two work-items have so much as read the same byte with no barrier between. It must have been asked to know.
    pub fn is_exclusive(&self) -> bool {
        self.is_exclusive
    }

    /// Where a site key's stamps are, and the shift from an offset to its cell. It is for prefetching.
    pub fn plane_of(&self, site_key: SiteKey) -> Option<(usize, u32)> {
        let column = self.columns.iter().find(|column| column.site_key == site_key)?;
        Some((column.latest.0.as_ptr().addr(), self.shift))
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.size >> self.shift
    }

    /// Makes the cells' size divide `boundaries`.
    #[inline(always)]
    fn refine(&mut self, boundaries: usize) {
        if boundaries.trailing_zeros() < self.shift {
            self.split(boundaries.trailing_zeros());
        }
    }

    #[cold]
    fn split(&mut self, shift: u32) {
        let parts = 1 << (self.shift - shift);
        self.shift = shift;
        self.columns.iter_mut().for_each(|column| column.split(parts));
        self.index.split(parts);
        self.last_stores.split(parts);
        self.overwritten.split(parts);
    }

    /// The number of a site key's column, which is made if there is none.
    #[inline(always)]
    fn column_for(&mut self, site_key: SiteKey, classifier: &Classifier) -> usize {
        match self.columns.iter().position(|column| column.site_key == site_key) {
            Some(number) if !classifier.stamper.is_dead(self.columns[number].newest) => number,
            known => self.open_column(known, site_key, classifier),
        }
    }

    #[inline(never)]
    fn open_column(&mut self, known: Option<usize>, site_key: SiteKey, classifier: &Classifier) -> usize {
        let stamper = &classifier.stamper;
        let launch = classifier.launch;
        let is_living = |column: &Column| !stamper.is_dead(column.newest);
        if launch.is_store(site_key)
            && self.last_stores.0.is_empty()
            && let Some(other) =
                self.columns.iter().find(|column| is_living(column) && launch.is_store(column.site_key))
        {
            self.last_stores.0.clone_from(&other.latest.0);
        }
        let number = known.or_else(|| self.columns.iter().position(|column| !is_living(column))).unwrap_or_else(|| {
            self.columns.push(Column::default());
            self.columns.len() - 1
        });
        let length = self.len();
        self.columns[number].reuse(site_key);
        self.columns[number].latest.require(length);
        self.columns[number].newest = stamper.stamp(0);
        number
    }

    /// Enters accesses that are in no conflict, and of which no two reads of a byte are ordered. Lanes may lie partly outside.
    pub fn restore_visits(
        &mut self,
        visits: &Visits,
        offset_of: impl Fn(usize) -> isize,
        bytes: usize,
        classifier: &Classifier,
    ) {
        for visit in visits.iter() {
            for lane in lanes_of(visit.lanes) {
                self.restore_claimed(
                    offset_of(lane),
                    bytes,
                    visit.stamp + classifier.format().lanes_apart(lane),
                    classifier,
                );
            }
        }
    }

    fn restore_claimed(&mut self, offset: isize, bytes: usize, stamp: Stamp, classifier: &Classifier) {
        let format = classifier.format();
        let site_key = format.site_key(stamp);
        let size = self.size as isize;
        let start = |skip: usize| (offset + skip as isize).clamp(0, size) as usize;
        for (part, site_key) in classifier.launch.parts(site_key, bytes) {
            let cells = self.cells_of(start(part.start)..start(part.end));
            if site_key == SiteKey::OVERWRITTEN {
                self.overwritten.require(self.len());
                self.overwritten.0[cells].fill(stamp);
                continue;
            }
            let column = self.column_for(site_key, classifier);
            let own = format.with_site_key(stamp, site_key);
            cells.clone().for_each(|cell| self.columns[column].restore(cell, own, &format.unordered(), classifier));
            if classifier.launch.is_store(site_key) && !self.last_stores.0.is_empty() {
                self.last_stores.0[cells].iter_mut().for_each(|last| *last = stamp.max(*last));
            }
        }
    }

    /// Enters an access whose races have been counted. The stamper is of its wavefront.
    pub fn restore(&mut self, bytes: Range<usize>, stamp: Stamp, stamper: &Stamper, classifier: &Classifier) {
        let cells = self.cells_of(bytes);
        let column = self.column_for(classifier.format().site_key(stamp), classifier);
        cells.for_each(|cell| self.columns[column].restore(cell, stamp, stamper, classifier));
        self.index = ColumnIndex::default();
    }

    /// Sets the last store of some bytes, if there is one, and the overwritten one.
    pub fn restore_stores(&mut self, bytes: Range<usize>, last_store: Stamp, overwritten: Stamp) {
        if last_store == 0 {
            return;
        }
        let cells = self.cells_of(bytes);
        if !self.last_stores.0.is_empty() {
            self.last_stores.0[cells.clone()].fill(last_store);
        }
        if overwritten != 0 {
            self.overwritten.require(self.len());
            self.overwritten.0[cells].fill(overwritten);
        }
    }

    fn cells_of(&mut self, bytes: Range<usize>) -> Range<usize> {
        self.refine(bytes.start | bytes.end);
        bytes.start >> self.shift..bytes.end >> self.shift
    }

    /// Records some lanes of the classifier's event. The footprint's offsets count from the first cell.
    #[inline]
    pub fn record(&mut self, footprint: &Footprint, lanes: u64, classifier: &mut Classifier) {
        let is_one_lane = lanes.is_power_of_two();
        let alignment_bits = if is_one_lane {
            footprint.offset(lanes.trailing_zeros() as usize)
        } else {
            footprint.alignment_bits(lanes)
        };
        for (bytes, site_key) in classifier.launch.parts(classifier.site_key, classifier.event.bytes()) {
            self.refine(alignment_bits | bytes.start | bytes.end);
            (self.record_part)(self, &TouchedCells::new(footprint, lanes, bytes, self.shift), site_key, classifier);
        }
    }

    #[inline(always)]
    fn record_part(&mut self, touched: &TouchedCells, site_key: SiteKey, classifier: &mut Classifier) {
        let stamper = classifier.stamper.with_site_key(classifier.format(), site_key);
        let own = self.column_for(site_key, classifier);
        let is_image = classifier.memory == MemoryKind::Image;
        // An image has races within one work-item, which the index would not see.
        if self.columns.len() > FEW_COLUMNS && !self.index.exists() && !is_image {
            self.index = ColumnIndex::new(&self.columns, self.len(), &stamper);
        }
        let candidates = if self.index.exists() { self.index.enter(touched, own, &stamper) } else { Candidates::ALL };
        for number in 0..self.columns.len() {
            if candidates.include(number) && !stamper.is_dead(self.columns[number].newest) {
                self.search(number, touched, site_key, candidates.furthest, classifier);
            }
        }
        if is_image && !site_key.writes() {
            self.search_own_image_writes(touched, classifier);
        }
        self.enter(own, touched, &stamper, classifier);
    }

    /// Looks for an access's conflicts in one column. No stamp there is more than `furthest` away.
    #[inline(always)]
    fn search(
        &mut self,
        number: usize,
        touched: &TouchedCells,
        site_key: SiteKey,
        furthest: Distance,
        classifier: &mut Classifier,
    ) {
        let column = &self.columns[number];
        let rule = classifier.rule(column.site_key, site_key);
        let least = rule.map_or(Distance::MAX, |rule| count_known_races(column, touched, site_key, rule, classifier));
        let sought = if self.is_exclusive { 1 } else { least };
        if sought == Distance::MAX || sought > furthest {
            return;
        }
        let stamper = &classifier.stamper;
        let lanes = column.latest.distant_lanes(touched, stamper, sought)
            | column.furthest.distant_lanes(touched, stamper, sought);
        if lanes != 0 {
            self.is_exclusive = false;
            if let Some(rule) = rule.filter(|_| least != Distance::MAX) {
                self.examine(number, &touched.only(lanes), site_key, rule.at_least(least), classifier);
            }
        }
    }

    /// Takes a close look at the lanes that have met a distant stamp in a column.
    #[inline(never)]
    fn examine(
        &self,
        number: usize,
        touched: &TouchedCells,
        site_key: SiteKey,
        rule: ConflictRule,
        classifier: &mut Classifier,
    ) {
        let column = &self.columns[number];
        let both_store = classifier.is_store() && classifier.launch.is_store(column.site_key);
        classifier.state.has_conflict = true;
        classifier.state.examined_lanes += u64::from(touched.lanes.count_ones());
        let mut searches = SmallVec::<[Option<CachedSearch>; 1]>::from_iter((0..touched.cells_per_lane).map(|_| None));
        for lane in lanes_of(touched.lanes) {
            let mut worst = None;
            for (part, cell) in touched.cells(lane) {
                let idiom = both_store
                    .then(|| classifier.store_idiom(lane, touched.bytes_of(part), self.overwritten.get(cell)));
                if idiom.flatten().is_some_and(Idiom::is_hidden) {
                    continue;
                }
                for plane in [&column.latest, &column.furthest] {
                    worst = classifier.worse(worst, plane.get(cell), lane, rule.least);
                }
                if let Some(access_set) = column.access_set(cell) {
                    searches[part].take_if(|search| !search.holds_for(cell, lane, classifier));
                    let search =
                        searches[part].get_or_insert_with(|| access_set.search(cell, lane, rule.least, classifier));
                    worst = search.worse(worst, lane, rule.least, classifier);
                }
            }
            if let Some(conflict) = worst {
                classifier.report(rule, conflict, site_key, lane);
            }
        }
    }

    #[inline(never)]
    fn search_own_image_writes(&self, touched: &TouchedCells, classifier: &mut Classifier) {
        for column in self.columns.iter().filter(|column| column.site_key.writes()) {
            for lane in lanes_of(touched.lanes) {
                classifier.look_for_own_image_write(column.latest.get(touched.first_cell(lane)), lane);
            }
        }
    }

    /// Adds an access to its column.
    #[inline(always)]
    fn enter(&mut self, own: usize, touched: &TouchedCells, stamper: &Stamper, classifier: &mut Classifier) {
        let is_store = classifier.is_store();
        let mut rest = touched.lanes;
        self.columns[own].newest = self.columns[own].newest.max(stamper.stamp(0));
        // Lanes must come in order, or one that collides with another would not know.
        for first in touched.rows() {
            if rest.trailing_zeros() as usize != first
                || !self.enter_row(own, touched.first_cell(first), first, stamper, classifier)
            {
                break;
            }
            rest &= !TouchedCells::row_mask(first);
        }
        for lane in lanes_of(rest) {
            let stamp = stamper.stamp(lane);
            for (part, cell) in touched.cells(lane) {
                let column = &mut self.columns[own];
                let Some(latest) = column.latest.0.get_mut(cell) else { continue };
                let displaced = std::mem::replace(latest, stamp);
                let distance = stamper.distance(displaced, stamp);
                if distance != 0 {
                    self.is_exclusive = false;
                    column.keep_displaced(cell, displaced, distance, lane, classifier);
                }
                if is_store {
                    let last_store =
                        self.last_stores.0.get_mut(cell).map_or(displaced, |last| std::mem::replace(last, stamp));
                    if !stamper.is_dead(last_store) {
                        self.overwrite(last_store, touched, lane, part, classifier);
                    }
                }
            }
        }
    }

    /// Returns whether it could do so without a look at each lane.
    #[inline(always)]
    fn enter_row(
        &mut self,
        own: usize,
        cell: usize,
        first_lane: usize,
        stamper: &Stamper,
        classifier: &Classifier,
    ) -> bool {
        let column = &mut self.columns[own];
        let is_store = classifier.is_store();
        if is_store {
            let last_stores = if self.last_stores.0.is_empty() { &mut column.latest } else { &mut self.last_stores };
            let Some(row) = last_stores.row(cell) else { return false };
            if !row.iter().fold(true, |all, &stamp| all & stamper.is_dead(stamp)) {
                return false;
            }
        }
        let Some(has_displaced) = column.enter_row(cell, first_lane, stamper, !classifier.needs_every_access()) else {
            return false;
        };
        self.is_exclusive &= !has_displaced;
        if is_store && let Some(row) = self.last_stores.row(cell) {
            (0..CHUNK).for_each(|at| row[at] = stamper.stamp(first_lane + at));
        }
        true
    }

    /// A lane's store follows a living one in one of its cells.
    #[inline(always)]
    fn overwrite(
        &mut self,
        last_store: Stamp,
        touched: &TouchedCells,
        lane: usize,
        part: usize,
        classifier: &mut Classifier,
    ) {
        let cell = touched.first_cell(lane).wrapping_add(part);
        if let Some(other) =
            classifier.stamper.lane_of(last_store).filter(|&other| other < lane && touched.touches(other, cell))
        {
            self.collide([other, lane], cell, touched.bytes_of(part), classifier);
        } else if !classifier.format().is_same_moment(self.overwritten.get(cell), last_store)
            && classifier.changes(lane, touched.bytes_of(part))
        {
            self.overwritten.require(self.len());
            self.overwritten.0[cell] = last_store;
        }
    }

    /// Two lanes of one store meet in a cell, which has this range of the second's bytes.
    #[inline(never)]
    fn collide(&self, [first, second]: [usize; 2], cell: usize, bytes: Range<usize>, classifier: &mut Classifier) {
        let start = classifier.event.footprint().offset(second);
        classifier.collide(first, second, start + bytes.start..start + bytes.end);
        for column in self.columns.iter().filter(|column| !column.site_key.writes()) {
            let mut reads = column.stamps(cell, classifier.format());
            reads.any(|read| {
                classifier.look_for_lost_update(read, second) || classifier.look_for_lost_update(read, first)
            });
        }
    }
}

/// Returns the least distance at which a race with a column would be news. The others are counted a wavefront at a time:
/// its first lane stands for all.
#[inline(always)]
fn count_known_races(
    column: &Column,
    touched: &TouchedCells,
    site_key: SiteKey,
    rule: ConflictRule,
    classifier: &mut Classifier,
) -> Distance {
    let known = classifier.races.known(column.site_key, site_key).and_then(|races| races.known_distance());
    let Some(known) = known.filter(|_| classifier.launch.estimates_counts) else {
        return rule.least;
    };
    let lane = touched.lanes.trailing_zeros() as usize;
    let cell = touched.first_cell(lane);
    let distance = |stamp| classifier.stamper.distance(stamp, classifier.stamper.stamp(lane));
    if distance(column.latest.get(cell)).max(distance(column.furthest.get(cell))) >= rule.least {
        let count = classifier.count(touched.lanes);
        classifier.races.between(column.site_key, site_key).add_known(count);
    }
    classifier.state.has_conflict = true;
    match classifier.format().beyond(known).max(rule.least) {
        least if classifier.memory == MemoryKind::Local && least >= classifier.format().groups_apart() => Distance::MAX,
        least => least,
    }
}
