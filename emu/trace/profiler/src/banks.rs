//! Bank conflicts: the LDS serves a wavefront in passes, and a pass takes a cycle for each word of its busiest bank.

use crate::wave::{Cost, WaveAccess, blocks};
use wavegrind_engine::AccessKind;
use wavegrind_machine::profile::{Lds, Passes};

const WORD: u64 = 4;
const MAX_BANKS: usize = 64;

/// The ideal is the cycles that each pass's words would take if they were spread evenly.
pub fn count(access: &WaveAccess, lds: &Lds) -> Cost {
    let widest = if lds.passes == Passes::Gcn { 8 } else { 16 };
    let mut cost = Cost::default();
    let mut words = Vec::with_capacity(128);
    for start in (0..access.bytes).step_by(widest as usize) {
        let bytes = widest.min(access.bytes - start);
        let pass = |lane| pass_of(lane, bytes, access.mode, lds.passes);
        words.clear();
        for &(lane, address) in access.lanes {
            words.extend(blocks(address + start, bytes, WORD).map(|word| (pass(lane), word)));
        }
        words.sort_unstable();
        // Lanes that read or write one word share a cycle, but atomics on it queue up.
        if !matches!(access.mode, AccessKind::Atomic(_)) {
            words.dedup();
        }
        for pass in words.chunk_by(|a, b| a.0 == b.0) {
            cost += cycles(pass, lds.banks.into());
        }
    }
    cost
}

/// Lanes with the same answer are served together.
fn pass_of(lane: usize, bytes: u64, mode: AccessKind, passes: Passes) -> usize {
    match bytes {
        ..=4 => lane / 32,
        5..=8 => lane / 16,
        // Lanes 0 to 3 go with 20 to 23, 4 to 7 with 16 to 19, and so on.
        _ if passes == Passes::Cdna && mode == AccessKind::Load => (if lane & 16 == 0 { lane } else { lane ^ 20 }) / 4,
        _ => lane / 8,
    }
}

fn cycles(words: &[(usize, u64)], banks: u64) -> Cost {
    let mut wanted = [0; MAX_BANKS];
    words.iter().for_each(|(_, word)| wanted[(word % banks) as usize] += 1);
    Cost { actual: wanted.into_iter().max().unwrap_or(0), ideal: (words.len() as u64).div_ceil(banks) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wave::lanes;
    use wavegrind_ir::AtomicOp;
    use wavegrind_machine::Profile;

    fn cost(card: &str, mode: AccessKind, bytes: u64, address: impl Fn(u64) -> u64) -> [u64; 2] {
        let card = Profile::find(card).unwrap();
        let lanes = lanes(card.compute.wavefront_width as usize, address);
        let cost = count(&WaveAccess { mode, bytes, lanes: &lanes }, &card.lds);
        [cost.actual, cost.ideal]
    }

    #[test]
    fn words_conflict_only_within_a_pass() {
        assert_eq!(cost("tahiti", AccessKind::Load, 4, |lane| 4 * lane), [2, 2]);
        assert_eq!(cost("tahiti", AccessKind::Load, 4, |lane| 8 * lane), [4, 2]);
        assert_eq!(cost("tahiti", AccessKind::Load, 4, |lane| 128 * lane), [64, 2]);
        assert_eq!(cost("gfx1100", AccessKind::Load, 4, |lane| 128 * lane), [32, 1]);
        assert_eq!(cost("gfx1100", AccessKind::Load, 4, |lane| 132 * lane), [1, 1]);
        assert_eq!(cost("gfx1100", AccessKind::Store, 1, |lane| lane), [1, 1]);
    }

    #[test]
    fn one_word_is_broadcast_but_atomics_queue() {
        assert_eq!(cost("gfx906", AccessKind::Load, 4, |_| 8), [2, 2]);
        assert_eq!(cost("gfx906", AccessKind::Atomic(AtomicOp::Add), 4, |_| 8), [64, 2]);
    }

    #[test]
    fn wide_accesses_follow_the_generation() {
        assert_eq!(cost("tahiti", AccessKind::Load, 8, |lane| 8 * lane), [4, 4]);
        assert_eq!(cost("tahiti", AccessKind::Load, 16, |lane| 16 * lane), [16, 8]);
        assert_eq!(cost("gfx942", AccessKind::Load, 16, |lane| 16 * lane), [8, 8]);
        // Lanes 0 to 3 and 4 to 7 want the same banks, and only a write serves them together.
        let halves = |lane| lane / 4 * 128 + lane / 16 % 2 * 64 + lane % 4 * 16;
        assert_eq!(cost("gfx942", AccessKind::Load, 16, halves), [8, 8]);
        assert_eq!(cost("gfx942", AccessKind::Store, 16, halves), [16, 8]);
    }
}
