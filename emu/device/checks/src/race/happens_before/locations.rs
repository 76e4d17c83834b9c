//! What the release sequences on an atomic word carry.

use super::thread::Release;
use crate::race::clock::VectorClock;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavegrind_ir::MemoryScope;

/// A word keeps no more releases than this as they came.
const MAX_PENDING: usize = 4;

/// Some of the scopes that a release or an acquire can have.
#[derive(Clone, Copy)]
pub struct Scopes(u8);

impl Scopes {
    pub fn contain(self, scope: MemoryScope) -> bool {
        self.0 >> scope as u8 & 1 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = MemoryScope> {
        SCOPES.into_iter().filter(move |&scope| self.contain(scope))
    }
}

impl FromIterator<MemoryScope> for Scopes {
    fn from_iter<T: IntoIterator<Item = MemoryScope>>(scopes: T) -> Self {
        Self(scopes.into_iter().fold(0, |bits, scope| bits | 1 << scope as u8))
    }
}

/// From the narrowest.
const SCOPES: [MemoryScope; 3] = [MemoryScope::SubGroup, MemoryScope::WorkGroup, MemoryScope::Device];

/// A work-item, as a member of a wavefront and a group.
#[derive(Clone, Copy)]
pub struct WavefrontId {
    pub group: u64,
    pub wavefront: usize,
}

/// One sub-group, one work-group or the device.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Domain {
    SubGroup(u64, usize),
    WorkGroup(u64),
    Device,
}

impl WavefrontId {
    /// The domains around it that lie within a scope. A release and an acquire synchronise if they have one in common.
    fn domains(self, scope: MemoryScope) -> impl Iterator<Item = (MemoryScope, Domain)> {
        let all = [Domain::SubGroup(self.group, self.wavefront), Domain::WorkGroup(self.group), Domain::Device];
        SCOPES.into_iter().zip(all).filter(move |&(own, _)| own <= scope)
    }
}

#[derive(Default)]
pub struct AtomicLocation {
    /// It counts the stores, each of which ends the other work-items' release sequences.
    pub generation: u64,
    /// It counts the releases.
    pub releases: u64,
    /// What the heads of the present release sequences knew, by the domains in which that can be acquired.
    released: FxHashMap<Domain, VectorClock>,
    /// The heads that are not yet in that.
    pending: SmallVec<[(WavefrontId, Release); 1]>,
}

/// By device address.
pub type AtomicLocations = FxHashMap<u64, AtomicLocation>;

impl AtomicLocation {
    /// `acquiring` has the scopes at which anything acquires.
    #[inline]
    pub fn release(&mut self, from: WavefrontId, release: Release, acquiring: Scopes) {
        if self.pending.len() == MAX_PENDING {
            self.join_pending(acquiring);
        }
        self.releases += 1;
        self.pending.push((from, release));
    }

    fn join_pending(&mut self, acquiring: Scopes) {
        for (from, release) in self.pending.drain(..) {
            let clock = release.clock();
            let scope = release.reach.scope;
            // A wider acquire finds it in a wider domain.
            for (_, domain) in from.domains(scope).filter(|&(own, _)| own == scope || acquiring.contain(own)) {
                self.released.entry(domain).or_default().join(&clock);
            }
        }
    }

    /// What an acquire finds.
    pub fn acquire(&mut self, at: WavefrontId, scope: MemoryScope, acquiring: Scopes) -> VectorClock {
        self.join_pending(acquiring);
        let mut clock = VectorClock::default();
        at.domains(scope)
            .filter_map(|(_, domain)| self.released.get(&domain))
            .for_each(|released| clock.join(released));
        clock
    }

    pub fn end_release_sequences(&mut self) {
        self.generation += 1;
        self.released.clear();
        self.pending.clear();
    }
}
