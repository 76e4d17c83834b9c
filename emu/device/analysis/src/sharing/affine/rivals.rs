//! Where another work-item can conflict with an access, in a buffer that has no proof as a whole.
//!
//! An elimination step updates a matrix in place from one row and one column. Only what lies in those can be in a race.

use super::evaluate::Evaluator;
use super::lattice::Lattice;
use super::{LocatedUse, MAX_PAIRED, guarded_lattice, may_conflict};
use crate::Shortcut;
use crate::sharing::{Accesses, Alias, LaunchFacts};
use smallvec::SmallVec;
use std::ops::Range;

/// The bytes that some access can touch: those of a range that lie in the first `width` of each `period`.
#[derive(Clone, PartialEq)]
struct ByteSet {
    range: Range<i64>,
    period: u64,
    width: u64,
}

impl ByteSet {
    fn new(lattice: Lattice) -> Self {
        Self { period: lattice.period().max(lattice.bytes), width: lattice.bytes, range: lattice.range }
    }

    #[inline]
    fn meets(&self, bytes: &Range<i64>) -> bool {
        let start = bytes.start.max(self.range.start);
        let end = bytes.end.min(self.range.end);
        start < end && {
            let phase = start.abs_diff(self.range.start) % self.period;
            phase < self.width || end.abs_diff(start) > self.period - phase
        }
    }

    fn covers(&self, other: &Self) -> bool {
        let is_solid = self.period == self.width;
        self == other || (is_solid && self.range.start <= other.range.start && other.range.end <= self.range.end)
    }
}

/// The places in a buffer at which other work-items can make an access that conflicts with one site's.
pub struct Rivals {
    pub site: u32,
    zones: SmallVec<[ByteSet; 2]>,
}

impl Rivals {
    #[inline]
    pub fn may_touch(&self, bytes: Range<i64>) -> bool {
        self.zones.iter().any(|zone| zone.meets(&bytes))
    }
}

impl Accesses {
    /// Those of the sites that have none in some of the places that they reach.
    pub fn rivals(&self, launch: LaunchFacts, aliases: &[Alias]) -> Vec<Rivals> {
        let [alias] = aliases else { return Vec::new() };
        if !self.shortcuts.allow(Shortcut::NoRival)
            || !(2..=MAX_PAIRED).contains(&self.uses_of(launch, aliases).count())
        {
            return Vec::new();
        }
        let mut evaluator = Evaluator::new(&self.kernel, launch);
        let locate = |used| {
            let reach = (used, evaluator.reach(alias, used)?);
            Some((reach, ByteSet::new(guarded_lattice(&mut evaluator, reach)?)))
        };
        let Some(all) = self.uses_of(launch, aliases).map(locate).collect::<Option<Vec<_>>>() else {
            return Vec::new();
        };
        let rivals_of = |(own, own_zone): &(LocatedUse, ByteSet)| {
            let rivals = all.iter().filter(|(other, _)| may_conflict(&mut evaluator, [*own, *other], false));
            let zones = SmallVec::from_iter(rivals.map(|(_, zone)| zone.clone()));
            let is_everywhere = zones.iter().any(|zone: &ByteSet| zone.covers(own_zone));
            (!is_everywhere).then_some(Rivals { site: own.0.site, zones })
        };
        all.iter().filter_map(rivals_of).collect()
    }
}
