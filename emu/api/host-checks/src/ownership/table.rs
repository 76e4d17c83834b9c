//! All claims, with the indexes that keep each question about them from looking at the rest.

use super::claim::{Claim, Ground, Stage};
use crate::Plan;
use crate::span_index::SpanIndex;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub struct ClaimTable {
    claims: BTreeMap<u64, Claim>,
    next_id: u64,
    /// Each claim's serial and id.
    by_command: BTreeSet<(u64, u64)>,
    all: SpanIndex,
    /// Those that have outlived their commands, and that the host must not even read.
    lasting: SpanIndex,
    /// Those that are watched for changes, and those that are watched for reads too.
    shared_watches: SpanIndex,
    exclusive_watches: SpanIndex,
    /// Those that have a decoy or a watchpoint.
    trapped: BTreeSet<u64>,
    decoy_bytes: usize,
}

fn is_lasting(claim: &Claim) -> bool {
    claim.stage == Stage::Ended && matches!(claim.ground, Ground::Unmapped | Ground::Stale)
}

impl ClaimTable {
    /// Returns its id.
    pub fn insert(&mut self, claim: Claim) -> u64 {
        self.next_id += 1;
        self.by_command.insert((claim.serial, self.next_id));
        self.all.insert(&claim.span(), self.next_id);
        if is_lasting(&claim) {
            self.lasting.insert(&claim.span(), self.next_id);
        }
        self.claims.insert(self.next_id, claim);
        self.next_id
    }

    pub fn remove(&mut self, id: u64) -> Option<Claim> {
        let claim = self.claims.remove(&id)?;
        self.by_command.remove(&(claim.serial, id));
        for index in [&mut self.all, &mut self.lasting, &mut self.shared_watches, &mut self.exclusive_watches] {
            index.remove(&claim.span(), id);
        }
        self.trapped.remove(&id);
        self.decoy_bytes -= claim.decoy_pages().len();
        Some(claim)
    }

    pub fn into_claims(self) -> impl Iterator<Item = Claim> {
        self.claims.into_values()
    }

    pub fn get(&self, id: u64) -> Option<&Claim> {
        self.claims.get(&id)
    }

    /// Changes a claim, which may start or end its watch.
    pub fn update<T>(&mut self, id: u64, change: impl FnOnce(&mut Claim) -> T) -> Option<T> {
        let claim = self.claims.get_mut(&id)?;
        let was_watched = claim.is_watched();
        let was_lasting = is_lasting(claim);
        let old_decoy_bytes = claim.decoy_pages().len();
        let result = change(claim);
        self.decoy_bytes = self.decoy_bytes - old_decoy_bytes + claim.decoy_pages().len();
        if is_lasting(claim) && !was_lasting {
            self.lasting.insert(&claim.span(), id);
        }
        let watches = if claim.ground.allows_reads() { &mut self.shared_watches } else { &mut self.exclusive_watches };
        match (was_watched, claim.is_watched()) {
            (false, true) => watches.insert(&claim.span(), id),
            (true, false) => watches.remove(&claim.span(), id),
            _ => {}
        }
        _ = if claim.is_trapped() { self.trapped.insert(id) } else { self.trapped.remove(&id) };
        Some(result)
    }

    pub fn of_command(&self, serial: u64) -> Vec<u64> {
        self.by_command.range((serial, 0)..=(serial, u64::MAX)).map(|&(_, id)| id).collect()
    }

    pub fn overlapping(&self, bytes: &Range<usize>) -> BTreeSet<u64> {
        self.all.overlapping(bytes).collect()
    }

    pub fn lasting_in_reach_of(&self, plan: &Plan) -> BTreeSet<u64> {
        plan.uses.iter().flat_map(|used| self.lasting.overlapping(&used.reach)).collect()
    }

    /// The watches that reading some bytes would set off, or with `writes` changing them.
    pub fn watching(&self, bytes: &Range<usize>, writes: bool) -> impl Iterator<Item = u64> {
        let shared = writes.then(|| self.shared_watches.overlapping(bytes));
        self.exclusive_watches.overlapping(bytes).chain(shared.into_iter().flatten())
    }

    pub fn trapped(&self) -> Vec<u64> {
        self.trapped.iter().copied().collect()
    }

    pub fn decoy_bytes(&self) -> usize {
        self.decoy_bytes
    }
}
