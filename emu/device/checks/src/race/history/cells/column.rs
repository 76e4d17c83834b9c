//! One site key's accesses to each cell of a stretch of memory.

use super::access_set::AccessSet;
use super::touched::TouchedCells;
use crate::race::classify::Classifier;
use crate::race::stamp::{Distance, SiteKey, Stamp, StampFormat, Stamper};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wavegrind_execution::CHUNK;
use wavegrind_ir::lanes_of;

/// Planes of this length are kept for later launches, as fresh memory costs more than checking does.
const SPARE_LENGTH: usize = crate::race::history::PAGE / 4;
const MAX_SPARES: usize = 4096;
static SPARES: Mutex<Vec<Vec<Stamp>>> = Mutex::new(Vec::new());

/// A stamp for each cell. It is empty until it is needed.
#[derive(Default)]
pub struct Plane(pub Vec<Stamp>);

impl Plane {
    #[inline(always)]
    pub fn require(&mut self, length: usize) {
        if self.0.is_empty() {
            self.allocate(length);
        }
    }

    #[cold]
    fn allocate(&mut self, length: usize) {
        let mut spare =
            if length == SPARE_LENGTH { SPARES.try_lock().and_then(|mut spares| spares.pop()) } else { None };
        spare.iter_mut().for_each(|stamps| stamps.fill(0));
        self.0 = spare.unwrap_or_else(|| vec![0; length]);
    }

    #[inline(always)]
    pub fn get(&self, cell: usize) -> Stamp {
        self.0.get(cell).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn row(&mut self, cell: usize) -> Option<&mut [Stamp; CHUNK]> {
        self.0.get_mut(cell..)?.first_chunk_mut()
    }

    /// Each cell becomes this many.
    pub fn split(&mut self, parts: usize) {
        self.0 = self.0.iter().flat_map(|&stamp| std::iter::repeat_n(stamp, parts)).collect();
    }

    /// The lanes that meet a stamp at least this far away. `least` is a power of two.
    #[inline(always)]
    pub fn distant_lanes(&self, touched: &TouchedCells, stamper: &Stamper, least: Distance) -> u64 {
        let mut rest = if self.0.is_empty() { 0 } else { touched.lanes };
        for first in touched.rows() {
            if let Some(stamps) = self.0.get(touched.first_cell(first)..).and_then(<[_]>::first_chunk)
                && distances(stamper, stamps, first).1 < least
            {
                rest &= !TouchedCells::row_mask(first);
            }
        }
        let mut found = 0;
        for part in 0..touched.cells_per_lane {
            for lane in lanes_of(rest) {
                let stamp = self.get(touched.first_cell(lane).wrapping_add(part));
                found |= u64::from(stamper.distance(stamp, stamper.stamp(lane)) >= least) << lane;
            }
        }
        found
    }
}

impl Drop for Plane {
    fn drop(&mut self) {
        if self.0.len() == SPARE_LENGTH
            && let Some(mut spares) = SPARES.try_lock().filter(|spares| spares.len() < MAX_SPARES)
        {
            spares.push(std::mem::take(&mut self.0));
        }
    }
}

/// The distance of each of a row's stamps from its lane's, and the OR of those.
#[inline(always)]
fn distances(stamper: &Stamper, earlier: &[Stamp; CHUNK], first_lane: usize) -> ([Distance; CHUNK], Distance) {
    let mut distances = [0; CHUNK];
    let mut any = 0;
    for at in 0..CHUNK {
        distances[at] = stamper.distance(earlier[at], stamper.stamp(first_lane + at));
        any |= distances[at];
    }
    (distances, any)
}

/// For each cell it keeps the latest access, and the furthest from that of those which are not ordered before it.
///
/// Work-items form a tree of groups, wavefronts and lanes. So whoever is at some distance from any unordered access is at
/// least as far from one of these two, and barriers alone need no more.
#[derive(Default)]
pub struct Column {
    pub site_key: SiteKey,
    /// The greatest of its stamps.
    pub newest: Stamp,
    pub latest: Plane,
    pub furthest: Plane,
    /// Where atomics and fences order single work-items: all accesses but the latest that no later one of it follows.
    access_sets: FxHashMap<u32, AccessSet>,
}

impl Column {
    /// Makes it another site key's. All its stamps must be dead.
    pub fn reuse(&mut self, site_key: SiteKey) {
        self.site_key = site_key;
        if !self.access_sets.is_empty() {
            self.access_sets.clear();
        }
    }

    pub fn split(&mut self, parts: usize) {
        self.latest.split(parts);
        self.furthest.split(parts);
        let split = |(&cell, access_set): (&u32, &AccessSet)| {
            Vec::from_iter((0..parts as u32).map(|part| (cell * parts as u32 + part, access_set.clone())))
        };
        self.access_sets = self.access_sets.iter().flat_map(split).collect();
    }

    #[inline]
    pub fn access_set(&self, cell: usize) -> Option<&AccessSet> {
        if self.access_sets.is_empty() { None } else { self.access_sets.get(&(cell as u32)) }
    }

    /// All that it keeps for a cell.
    #[inline]
    pub fn stamps(&self, cell: usize, format: StampFormat) -> impl Iterator<Item = Stamp> {
        let access_sets = self.access_set(cell).into_iter().flat_map(move |access_set| access_set.stamps(format));
        [self.latest.get(cell), self.furthest.get(cell)].into_iter().chain(access_sets)
    }

    /// Enters a row of lanes, unless that needs a look at each. Returns whether any displaced an unordered stamp.
    #[inline(always)]
    pub fn enter_row(&mut self, cell: usize, first_lane: usize, stamper: &Stamper, may_displace: bool) -> Option<bool> {
        let latest = self.latest.row(cell)?;
        let (near, any) = distances(stamper, latest, first_lane);
        if any != 0 {
            let furthest = self.furthest.row(cell).filter(|_| may_displace)?;
            let far = distances(stamper, furthest, first_lane).0;
            for at in 0..CHUNK {
                furthest[at] = if near[at] >= far[at].max(1) { latest[at] } else { furthest[at] };
            }
        }
        for (at, stamp) in latest.iter_mut().enumerate() {
            *stamp = stamper.stamp(first_lane + at);
        }
        Some(any != 0)
    }

    /// A lane's access has taken the place of one at this distance.
    #[inline(always)]
    pub fn keep_displaced(
        &mut self,
        cell: usize,
        displaced: Stamp,
        distance: Distance,
        lane: usize,
        classifier: &mut Classifier,
    ) {
        self.furthest.require(self.latest.0.len());
        let furthest = &mut self.furthest.0[cell];
        if distance >= classifier.stamper.distance(*furthest, classifier.stamper.stamp(lane)) {
            *furthest = displaced;
        }
        if classifier.needs_every_access() {
            self.keep_in_access_set(cell, displaced, lane, classifier);
        }
    }

    /// Enters a stamp from a tile's log. The stamper is of its wavefront.
    pub fn restore(&mut self, cell: usize, stamp: Stamp, stamper: &Stamper, classifier: &Classifier) {
        let displaced = std::mem::replace(&mut self.latest.0[cell], stamp);
        if stamper.is_dead(displaced) || stamper.separation(displaced, stamp) == 0 {
            return;
        }
        self.furthest.require(self.latest.0.len());
        let furthest = &mut self.furthest.0[cell];
        if stamper.distance(displaced, stamp) >= stamper.distance(*furthest, stamp).max(1) {
            *furthest = displaced;
        }
        if classifier.needs_every_access() {
            self.access_sets.entry(cell as u32).or_default().add(displaced, classifier.format());
        }
    }

    #[inline(never)]
    fn keep_in_access_set(&mut self, cell: usize, displaced: Stamp, lane: usize, classifier: &mut Classifier) {
        let is_near = classifier.stamper.separation(displaced, classifier.stamper.stamp(lane))
            < classifier.least_distance_of_a_data_race();
        if is_near && classifier.is_ordered(displaced, lane) {
            return;
        }
        let access_set = self.access_sets.entry(cell as u32).or_default();
        if access_set.must_grow_for(displaced, classifier.format()) {
            access_set.prune(lane, classifier);
            classifier.state.has_grown = true;
        }
        access_set.add(displaced, classifier.format());
    }
}
