//! What some lanes of one wavefront have done with bytes that no other work-item has written.

use crate::race::classify::Classifier;
use crate::race::stamp::{SiteKey, Stamp};
use smallvec::{SmallVec, smallvec};

/// More would take more time than cells.
const MAX_VISITS: usize = 64;

/// The latest access of one site key by some of the lanes.
#[derive(Clone, Copy)]
pub struct Visit {
    pub lanes: u64,
    /// As lane 0 would have stamped it.
    pub stamp: Stamp,
}

/// No lane has two of one site key.
#[derive(Clone)]
pub struct Visits(SmallVec<[Visit; 2]>);

impl Visit {
    #[inline]
    fn is_store(&self, classifier: &Classifier) -> bool {
        classifier.launch.is_store(classifier.format().site_key(self.stamp))
    }
}

impl Visits {
    /// With that of the classifier's event.
    #[inline]
    pub fn new(lanes: u64, classifier: &Classifier) -> Self {
        Self(smallvec![Visit { lanes, stamp: classifier.stamper.stamp(0) }])
    }

    pub fn iter(&self) -> impl Iterator<Item = &Visit> {
        self.0.iter()
    }

    /// Those of fewer lanes.
    pub fn only(&self, lanes: u64) -> Self {
        let narrowed = self.iter().map(|visit| Visit { lanes: visit.lanes & lanes, ..*visit });
        Self(narrowed.filter(|visit| visit.lanes != 0).collect())
    }

    /// Whether they are of the event's own wavefront.
    #[inline]
    pub fn are_own(&self, classifier: &Classifier) -> bool {
        classifier.stamper.separation(self.0[0].stamp, classifier.stamper.stamp(0)) == 0
    }

    #[inline]
    pub fn are_full(&self) -> bool {
        self.0.len() >= MAX_VISITS
    }

    /// The lanes that have written, with a store or an atomic.
    #[inline]
    pub fn writing_lanes(&self, classifier: &Classifier) -> u64 {
        let writes = self.iter().filter(|visit| classifier.format().site_key(visit.stamp).writes());
        writes.fold(0, |lanes, visit| lanes | visit.lanes)
    }

    /// Whether the event stores where some of its lanes have stored before.
    #[inline]
    pub fn are_overwritten(&self, lanes: u64, classifier: &Classifier) -> bool {
        classifier.is_store() && self.iter().any(|visit| visit.is_store(classifier) && visit.lanes & lanes != 0)
    }

    /// Adds the event's, which touches the same bytes again.
    #[inline]
    pub fn repeat(&mut self, lanes: u64, classifier: &Classifier) {
        if self.are_overwritten(lanes, classifier) {
            self.overwrite(lanes, classifier);
        }
        self.add(Visit { lanes, stamp: classifier.stamper.stamp(0) }, classifier);
    }

    #[inline]
    fn add(&mut self, new: Visit, classifier: &Classifier) {
        let site_key = |visit: &Visit| classifier.format().site_key(visit.stamp);
        let mut has_emptied = false;
        for visit in self.0.iter_mut().filter(|visit| site_key(visit) == site_key(&new)) {
            visit.lanes &= !new.lanes;
            has_emptied |= visit.lanes == 0;
        }
        match self.0.iter_mut().find(|visit| visit.stamp == new.stamp || (has_emptied && visit.lanes == 0)) {
            Some(visit) => *visit = Visit { lanes: visit.lanes | new.lanes, stamp: new.stamp },
            None => self.0.push(new),
        }
        if has_emptied {
            self.0.retain(|visit| visit.lanes != 0);
        }
    }

    /// Some lanes store again. Those that change their bytes make their last store the overwritten one.
    fn overwrite(&mut self, mut lanes: u64, classifier: &Classifier) {
        let format = classifier.format();
        loop {
            let stores = self.iter().filter(|visit| visit.is_store(classifier) && visit.lanes & lanes != 0);
            let Some(&last) = stores.max_by_key(|visit| visit.stamp) else { return };
            let stamp = format.with_site_key(last.stamp, SiteKey::OVERWRITTEN);
            let noted = self.iter().filter(|visit| visit.stamp == stamp).fold(0, |noted, visit| noted | visit.lanes);
            let unnoted = last.lanes & lanes & !noted;
            if unnoted != 0 && unnoted & classifier.changing_lanes() != 0 {
                self.add(Visit { lanes: unnoted & classifier.changing_lanes(), stamp }, classifier);
            }
            lanes &= !last.lanes;
        }
    }
}
