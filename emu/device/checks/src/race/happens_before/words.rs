//! What the release sequences on an atomic word carry.

use crate::race::clock::Clock;
use rustc_hash::FxHashMap;
use wavegrind_ir::MemoryScope;

/// The scopes that a release or an acquire can have, from the narrowest.
pub const SCOPES: [MemoryScope; 3] = [MemoryScope::SubGroup, MemoryScope::WorkGroup, MemoryScope::Device];

/// Where a work-item is, as far as scopes care.
#[derive(Clone, Copy)]
pub struct Position {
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

impl Position {
    /// The domains around it that lie within a scope. A release and an acquire synchronise if they have one in common.
    fn domains(self, scope: MemoryScope) -> impl Iterator<Item = (MemoryScope, Domain)> {
        let all = [Domain::SubGroup(self.group, self.wavefront), Domain::WorkGroup(self.group), Domain::Device];
        SCOPES.into_iter().zip(all).filter(move |&(own, _)| own <= scope)
    }
}

#[derive(Default)]
pub struct Word {
    /// It counts the stores, each of which ends the other work-items' release sequences.
    pub generation: u64,
    /// What the heads of the present release sequences knew, by the domains in which that can be acquired.
    released: FxHashMap<Domain, Clock>,
}

/// By device address.
pub type Words = FxHashMap<u64, Word>;

impl Word {
    /// `is_wanted` says whether anything acquires at a scope. A wider acquire would find it in a wider domain too.
    pub fn release(
        &mut self,
        from: Position,
        scope: MemoryScope,
        clock: &Clock,
        is_wanted: impl Fn(MemoryScope) -> bool,
    ) {
        for (_, domain) in from.domains(scope).filter(|&(own, _)| own == scope || is_wanted(own)) {
            self.released.entry(domain).or_default().join(clock);
        }
    }

    /// What an acquire finds.
    #[inline]
    pub fn released_to(&self, at: Position, scope: MemoryScope) -> impl Iterator<Item = &Clock> {
        at.domains(scope).filter_map(|(_, domain)| self.released.get(&domain))
    }

    pub fn end_release_sequences(&mut self) {
        self.generation += 1;
        self.released.clear();
    }
}
