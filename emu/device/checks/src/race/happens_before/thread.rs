//! What one thread knows, and what its fences have to work with.

use crate::race::clock::{JoinCache, VectorClock};
use smallvec::SmallVec;
use wavegrind_ir::MemoryScope;

/// How far a release or an acquire reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Reach {
    pub scope: MemoryScope,
    /// A clock passes through the other kind of memory only if both ends *bridge* the two: they are sequentially
    /// consistent, or fences for both.
    pub is_bridge: bool,
}

/// All that happened before a release. Most are never acquired, so its parts are only joined when one is.
#[derive(Clone)]
pub struct Release {
    pub reach: Reach,
    /// What its thread knew, and what its group did.
    pub clocks: [VectorClock; 2],
    /// The key of those whose own accesses it covers, up to the epoch.
    pub key: u64,
    pub epoch: u64,
}

impl Release {
    pub fn clock(&self) -> VectorClock {
        let mut clock = self.clocks[0].clone();
        clock.join(&self.clocks[1]);
        clock.raise(self.key, self.epoch);
        clock
    }
}

#[derive(Default)]
pub struct ThreadClocks {
    /// What it knows, besides what its whole group does.
    pub clock: VectorClock,
    /// What its atomic reads have seen, for an acquire fence that reaches as far.
    seen: SmallVec<[(Reach, VectorClock); 1]>,
    /// Its latest release fence of each reach.
    pub fences: SmallVec<[Release; 1]>,
    has_unshared_fence: bool,
}

impl ThreadClocks {
    #[inline]
    pub fn see(&mut self, reach: Reach, clock: &VectorClock, join_cache: &mut JoinCache) {
        match self.seen.iter_mut().find(|(own, _)| *own == reach) {
            Some((_, seen)) => join_cache.join(seen, clock),
            None => self.seen.push((reach, clock.clone())),
        }
    }

    #[inline]
    pub fn acquire_fence(&mut self, reach: Reach, join_cache: &mut JoinCache) {
        for (needed, seen) in &mut self.seen {
            if needed.scope == reach.scope && (reach.is_bridge || !needed.is_bridge) && !seen.is_empty() {
                join_cache.join(&mut self.clock, &std::mem::take(seen));
            }
        }
    }

    #[inline]
    pub fn release_fence(&mut self, reach: Reach, group_clock: &VectorClock, key: u64, epoch: u64) {
        self.has_unshared_fence = true;
        if let Some(fence) = self.fences.iter_mut().find(|older| older.reach == reach) {
            fence.clocks[0].assign(&self.clock);
            fence.clocks[1].assign(group_clock);
            fence.epoch = epoch;
        } else {
            self.fences.push(self.release(reach, group_clock, key, epoch));
        }
    }

    /// Its fences, unless it has passed none since it was last asked.
    pub fn unshared_fences(&mut self) -> &[Release] {
        if std::mem::take(&mut self.has_unshared_fence) { &self.fences } else { &[] }
    }

    pub fn release(&self, reach: Reach, group_clock: &VectorClock, key: u64, epoch: u64) -> Release {
        Release { reach, clocks: [self.clock.clone(), group_clock.clone()], key, epoch }
    }
}
