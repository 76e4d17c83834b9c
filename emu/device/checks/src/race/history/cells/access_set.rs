//! The accesses to one cell that nothing is known to follow. Only kernels with happens-before relations need them all.

use crate::race::classify::{Classifier, Conflict};
use crate::race::stamp::{Distance, Stamp, StampFormat, run_around};
use smallvec::SmallVec;
use std::cmp::Reverse;
use wavegrind_execution::lanes_where;
use wavegrind_ir::lanes_of;

/// Those of some lanes of one wavefront, in one epoch.
#[derive(Clone, Copy)]
struct WavefrontAccesses {
    /// As lane 0 would have stamped it.
    first: Stamp,
    lanes: u64,
    /// The lanes that are known to happen before `witness`, which is a later access to the cell from the same site key.
    followed: u64,
    witness: Stamp,
}

impl WavefrontAccesses {
    fn stamps(self, format: StampFormat) -> impl Iterator<Item = Stamp> {
        lanes_of(self.lanes).map(move |lane| self.first + format.lanes_apart(lane))
    }

    /// Forgets the lanes for which later accesses can stand. What races with one of them races with all that it happens
    /// before, but may be nearer to one of those, and so in a lesser race or none. It cannot be near to two that lie apart.
    fn forget_followed(&mut self, lane: usize, classifier: &Classifier) {
        let format = classifier.format();
        let stamper = &classifier.stamper;
        let own = stamper.stamp(lane);
        let apart = classifier.least_distance_of_a_data_race();
        let ordered =
            lanes_where(self.lanes, |earlier| classifier.is_ordered(self.first + format.lanes_apart(earlier), lane));
        if stamper.distance(self.first, own) < apart {
            self.lanes &= !ordered;
        } else if stamper.separation(self.witness, own) >= apart {
            self.lanes &= !(ordered & self.followed);
        }
        self.followed = ordered;
        self.witness = own;
    }

    /// As [`Classifier::worse`].
    fn worse(self, worst: Option<Conflict>, lane: usize, least: Distance, classifier: &Classifier) -> Option<Conflict> {
        let format = classifier.format();
        let needed = Conflict::least_to_beat(worst, least);
        let lanes = match classifier.stamper.separation(self.first, classifier.stamper.stamp(0)) {
            0 => self.lanes & !run_around(lane, format.run_within(needed)),
            separation if separation < needed => 0,
            _ => self.lanes,
        };
        let is_one_case = lanes.count_ones() > 1 && classifier.is_wavefront_ordered(self.first, lane);
        let stamps = Self { lanes, ..self }.stamps(format).take(if is_one_case { 1 } else { usize::MAX });
        stamps.fold(worst, |worst, stamp| classifier.worse(worst, stamp, lane, least))
    }
}

#[derive(Clone, Default)]
pub struct AccessSet(SmallVec<[WavefrontAccesses; 1]>);

/// What one lane has found in a set. The next lanes mostly ask the same, and a set may hold a whole launch.
pub struct CachedSearch {
    cell: usize,
    lane: usize,
    worst_of_other_groups: Option<Conflict>,
    own_group: SmallVec<[WavefrontAccesses; 4]>,
}

impl CachedSearch {
    pub fn holds_for(&self, cell: usize, lane: usize, classifier: &Classifier) -> bool {
        self.cell == cell && classifier.have_same_clock(self.lane, lane)
    }

    /// As [`Classifier::worse`].
    pub fn worse(
        &self,
        worst: Option<Conflict>,
        lane: usize,
        least: Distance,
        classifier: &Classifier,
    ) -> Option<Conflict> {
        let worst = self.worst_of_other_groups.into_iter().fold(worst, Conflict::worse);
        self.own_group.iter().fold(worst, |worst, accesses| accesses.worse(worst, lane, least, classifier))
    }
}

impl AccessSet {
    pub fn stamps(&self, format: StampFormat) -> impl Iterator<Item = Stamp> {
        self.0.iter().flat_map(move |accesses| accesses.stamps(format))
    }

    pub fn search(&self, cell: usize, lane: usize, least: Distance, classifier: &Classifier) -> CachedSearch {
        let mut search = CachedSearch { cell, lane, worst_of_other_groups: None, own_group: SmallVec::new() };
        for &accesses in &self.0 {
            if classifier.stamper.separation(accesses.first, classifier.stamper.stamp(0))
                < classifier.format().groups_apart()
            {
                search.own_group.push(accesses);
            } else {
                search.worst_of_other_groups = accesses.worse(search.worst_of_other_groups, lane, least, classifier);
            }
        }
        search
    }

    /// Whether a stamp would make it take more memory.
    pub fn must_grow_for(&self, stamp: Stamp, format: StampFormat) -> bool {
        self.0.len() == self.0.capacity() && self.0.last().is_some_and(|last| last.first != format.split_lane(stamp).0)
    }

    pub fn add(&mut self, stamp: Stamp, format: StampFormat) {
        let (first, lane) = format.split_lane(stamp);
        match self.0.last_mut() {
            Some(last) if last.first == first => last.lanes |= 1 << lane,
            _ => self.0.push(WavefrontAccesses { first, lanes: 1 << lane, followed: 0, witness: 0 }),
        }
    }

    /// Forgets what a lane's access from the same site key can stand for, and all but each work-item's last. It then makes
    /// room for as many again, which keeps the cost of each addition constant.
    pub fn prune(&mut self, lane: usize, classifier: &Classifier) {
        let wavefront = |accesses: &WavefrontAccesses| classifier.stamper.separation(accesses.first, 0);
        self.0.sort_unstable_by_key(|accesses| (wavefront(accesses), Reverse(accesses.first)));
        for of_wavefront in self.0.chunk_by_mut(|one, other| wavefront(one) == wavefront(other)) {
            let mut later_lanes = 0;
            for accesses in of_wavefront {
                accesses.lanes &= !later_lanes;
                later_lanes |= accesses.lanes;
                accesses.forget_followed(lane, classifier);
            }
        }
        self.0.retain(|accesses| accesses.lanes != 0);
        self.0.reserve(self.0.len());
    }
}
