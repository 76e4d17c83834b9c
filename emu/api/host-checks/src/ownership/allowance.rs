//! Bounds what decoys cost, as each is a copy.

use std::collections::HashMap;
use wavegrind_session::Origin;

/// The rest of a larger claim is only compared.
const MAX_BYTES: usize = 16 << 20;
/// What a decoy may always have.
const BASIC_BYTES: usize = 256 << 10;
/// What all decoys together may have at one time, before new ones get only the basic size.
const MAX_LIVE_BYTES: usize = 128 << 20;
/// Likewise what one place in the program may use over time. A loop that reads too early does so in its first rounds.
const BYTES_FOR_EACH_CALLER: usize = 256 << 20;

/// How much each place has used.
#[derive(Default)]
pub struct Allowance(HashMap<Origin, usize>);

impl Allowance {
    /// How many of the wanted bytes a new decoy may cover, when the others cover `live`.
    pub fn grant(&mut self, caller: &Origin, wanted: usize, live: usize) -> usize {
        if wanted <= BASIC_BYTES {
            return wanted;
        }
        let used = self.0.entry(caller.clone()).or_default();
        let is_spent = *used >= BYTES_FOR_EACH_CALLER || live >= MAX_LIVE_BYTES;
        let granted = if is_spent { BASIC_BYTES } else { wanted.min(MAX_BYTES) };
        *used = used.saturating_add(granted);
        granted
    }
}
