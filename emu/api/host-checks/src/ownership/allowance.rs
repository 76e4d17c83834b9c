//! Bounds what decoys and watchpoints cost. A loop that reads too early does so in its first rounds, so each place in the
//! program has them in full only for a while. With `--no-shortcuts` it always has.

use std::collections::HashMap;
use wavegrind_session::{Origin, current};

/// What a decoy may always have.
const BASIC_BYTES: usize = 256 << 10;
/// What all decoys together may have at one time, as each is a copy.
const MAX_LIVE_BYTES: usize = 1 << 30;
/// A place has whole decoys until it has had both this many bytes and this many decoys.
const BYTES_FOR_EACH_CALLER: usize = 256 << 20;
const DECOYS_FOR_EACH_CALLER: usize = 4;
const WATCHPOINT_ROUNDS_FOR_EACH_CALLER: usize = 32;

#[derive(Default)]
struct Spent {
    decoy_bytes: usize,
    decoys: usize,
    watchpoint_rounds: usize,
}

#[derive(Default)]
pub struct Allowance {
    spent: HashMap<Origin, Spent>,
    /// What the decoys that are in place cover.
    pub live_bytes: usize,
}

impl Allowance {
    /// How many of the wanted bytes a new decoy may cover.
    pub fn grant_decoy(&mut self, caller: &Origin, wanted: usize) -> usize {
        if wanted <= BASIC_BYTES || !current().config().shortcuts {
            return wanted;
        }
        let spent = self.spent.entry(caller.clone()).or_default();
        let is_spent = spent.decoy_bytes >= BYTES_FOR_EACH_CALLER && spent.decoys >= DECOYS_FOR_EACH_CALLER;
        let room = if is_spent { 0 } else { MAX_LIVE_BYTES.saturating_sub(self.live_bytes) };
        let granted = wanted.min(room.max(BASIC_BYTES));
        spent.decoy_bytes = spent.decoy_bytes.saturating_add(granted);
        spent.decoys += 1;
        granted
    }

    pub fn grant_watchpoints(&mut self, caller: &Origin) -> bool {
        let spent = self.spent.entry(caller.clone()).or_default();
        spent.watchpoint_rounds += 1;
        spent.watchpoint_rounds <= WATCHPOINT_ROUNDS_FOR_EACH_CALLER || !current().config().shortcuts
    }
}
