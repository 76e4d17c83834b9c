//! Counts the races between each two sites, and keeps the best example of each kind.

use super::idioms::Idiom;
use super::stamp::{Accessor, Distance, SiteKey};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cmp::Reverse;
use wavegrind_execution::PointerTarget;
use wavegrind_findings::Kind;
use wavegrind_ir::Origin;

/// How two racing accesses lie to each other. A finding shows the last kind that it has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proximity {
    /// Different instructions of one wavefront. At this width the two lanes are in different ones.
    Lanes {
        breaks_at: usize,
    },
    /// A work-item reads what it has written to an image, with no fence between.
    OwnImageWrite,
    Groups,
    Wavefronts,
    /// Lanes of one wavefront all read a place and then all write it.
    LostUpdate,
    OneInstruction,
}

#[derive(Clone, Copy)]
pub struct Race {
    pub proximity: Proximity,
    pub idiom: Option<Idiom>,
    pub earlier: Accessor,
    pub later: Accessor,
    /// This and the next are of the later access.
    pub target: PointerTarget,
    pub bytes: usize,
    /// The latest that lies between the two.
    pub barrier: Option<Origin>,
}

impl Race {
    pub fn kind(&self) -> Kind {
        if let Proximity::Lanes { .. } = self.proximity { Kind::WaveDependence } else { Kind::DataRace }
    }

    /// The least is shown.
    pub fn rank(&self) -> impl Ord + use<> {
        let [store, other] =
            if self.later.site_key.writes() { [self.later, self.earlier] } else { [self.earlier, self.later] };
        let groups = (store.group.max(other.group), store.group);
        (Reverse(self.proximity), groups, store.item, other.item, self.target.offset, store.site_key, other.site_key)
    }
}

/// The races of an earlier and a later site key.
#[derive(Default)]
pub struct PairRaces {
    /// One for each kind and idiom, with a count.
    examples: SmallVec<[(Race, u64); 1]>,
    count: u64,
    /// The greatest distance of a race that nothing orders in any reading.
    worst: Distance,
    /// Which example that is.
    worst_example: usize,
}

impl PairRaces {
    /// Up to this many are counted lane by lane.
    const COUNTED_EXACTLY: u64 = 200;

    /// `distance` is 0 unless nothing orders it in any reading.
    pub fn add(&mut self, race: Race, count: u64, distance: Distance) {
        let is_alike = |(known, _): &(Race, u64)| (known.kind(), known.idiom) == (race.kind(), race.idiom);
        let index = self.examples.iter().position(is_alike).unwrap_or_else(|| {
            self.examples.push((race, 0));
            self.examples.len() - 1
        });
        let (best, total) = &mut self.examples[index];
        if race.rank() < best.rank() {
            *best = race;
        }
        *total += count;
        self.count += count;
        if distance > self.worst {
            self.worst = distance;
            self.worst_example = index;
        }
    }

    /// If it is well known, the distance up to which further races say nothing new.
    pub fn known_distance(&self) -> Option<Distance> {
        (self.count >= Self::COUNTED_EXACTLY && self.worst != 0).then_some(self.worst)
    }

    /// Counts races within the known distance.
    pub fn add_known(&mut self, count: u64) {
        self.examples[self.worst_example].1 += count;
    }
}

#[derive(Default)]
pub struct Races(FxHashMap<(SiteKey, SiteKey), PairRaces>);

impl Races {
    #[inline]
    pub fn known(&mut self, earlier: SiteKey, later: SiteKey) -> Option<&mut PairRaces> {
        if self.0.is_empty() { None } else { self.0.get_mut(&(earlier, later)) }
    }

    #[inline]
    pub fn between(&mut self, earlier: SiteKey, later: SiteKey) -> &mut PairRaces {
        self.0.entry((earlier, later)).or_default()
    }

    pub fn absorb(&mut self, other: &Self) {
        for (&pair, races) in &other.0 {
            let own = self.0.entry(pair).or_default();
            races.examples.iter().for_each(|&(race, count)| own.add(race, count, 0));
        }
    }

    /// Each with its count, in no order.
    pub fn examples(&self) -> impl Iterator<Item = (Race, u64)> {
        self.0.values().flat_map(|races| races.examples.iter().copied())
    }
}
