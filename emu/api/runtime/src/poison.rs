//! Finds the bytes of a mapping that the host has left unwritten.
//!
//! Where a mapping that is only for writing has no defined contents, it is filled with a pattern. At the unmap, the words
//! that still have the pattern count as undefined. They keep it, since the host may have written those very bytes. Each
//! word's pattern depends on its offset, so no constant and no copy of other words can be taken for it.

use std::ops::Range;
use wavegrind_memory::{OutOfMemory, Storage};

const WORD: usize = size_of::<u32>();
const PIECE: usize = 16 << 10;
/// A word of data has the pattern once in 2^32. Among more words than this, a few matches may be chance.
const FEW_WORDS: usize = 1 << 12;
const CHANCE_MATCHES: usize = 3;
/// A word of data has half of the pattern once in 2^15. More than one in this many were written in part.
const WORDS_PER_CHANCE_HALF: usize = 1 << 13;

/// The bytes that have been given the pattern, in pieces.
pub(crate) struct Poison(Vec<Range<usize>>);

/// Fills in the pattern of the words from an offset on. Each byte lies in 0x80..0xc0: no letter and no small number.
fn write_pattern(offset: usize, into: &mut [u8]) {
    const STEP: u32 = 0x9e37_79b1;
    let mut value = ((offset / WORD) as u32).wrapping_mul(STEP).wrapping_add(0xa5c3_e1f7);
    for word in into.as_chunks_mut::<WORD>().0 {
        *word = (value & 0x3f3f_3f3f | 0x8080_8080).to_ne_bytes();
        value = value.wrapping_add(STEP);
    }
}

/// The bits of each word that differ from its pattern.
fn changes<'a>(present: &'a [u8], pattern: &'a [u8]) -> impl Iterator<Item = u32> + 'a {
    let words = present.as_chunks::<WORD>().0.iter().zip(pattern.as_chunks::<WORD>().0);
    words.map(|(now, then)| u32::from_ne_bytes(*now) ^ u32::from_ne_bytes(*then))
}

/// The parts of a range that have no defined bit.
pub(crate) fn undefined_runs(storage: &Storage, range: Range<usize>) -> Vec<Range<usize>> {
    let definedness = storage.definedness();
    let mut runs = Vec::new();
    let mut next = range.start;
    while let Some(start) = (next < range.end).then(|| definedness.first_undefined(next..range.end)).flatten() {
        let end = definedness.first_defined(start..range.end);
        runs.push(start..end);
        next = end.max(start + 1);
    }
    runs
}

impl Poison {
    /// Covers the whole words of these runs.
    pub fn spread(storage: &Storage, runs: Vec<Range<usize>>) -> Self {
        let mut pieces = Vec::new();
        let mut pattern = vec![0; PIECE];
        for run in runs {
            let end = run.end / WORD * WORD;
            for start in (run.start.next_multiple_of(WORD)..end).step_by(PIECE) {
                let piece = start..end.min(start + PIECE);
                let pattern = &mut pattern[..piece.len()];
                write_pattern(start, pattern);
                storage.overwrite(start, pattern);
                pieces.push(piece);
            }
        }
        Self(pieces)
    }

    pub fn mark_unwritten(self, storage: &Storage) -> Result<(), OutOfMemory> {
        let matching = self.matching_runs(storage);
        let (Some(first), Some(last), false) = (self.0.first(), self.0.last(), matching.is_empty()) else {
            return Ok(());
        };
        let words = self.0.iter().map(|piece| piece.len() / WORD).sum::<usize>();
        let matches = matching.iter().map(|run| run.len() / WORD).sum::<usize>();
        let may_be_chance = words > FEW_WORDS && matches <= CHANCE_MATCHES;
        let writes_lone_bytes = self.half_changed_words(storage) > words / WORDS_PER_CHANCE_HALF;
        for run in matching {
            let is_at_end = run.end == last.end;
            let unwritten = match writes_lone_bytes {
                // A lone byte can leave any word as it was, so only what lies past the last such word is sure.
                true => is_at_end.then_some(run.start + WORD..run.end),
                false => (!may_be_chance || run.len() > WORD || run.start == first.start || is_at_end).then_some(run),
            };
            unwritten.filter(|run| !run.is_empty()).map_or(Ok(()), |run| storage.undefine(run))?;
        }
        Ok(())
    }

    fn matching_runs(&self, storage: &Storage) -> Vec<Range<usize>> {
        let mut runs = Vec::<Range<usize>>::new();
        self.compare(storage, |start, present, pattern| {
            // With no early exit, this is vectorised.
            if !changes(present, pattern).fold(false, |any, change| any | (change == 0)) {
                return;
            }
            for (at, _) in (start..).step_by(WORD).zip(changes(present, pattern)).filter(|&(_, change)| change == 0) {
                match runs.last_mut() {
                    Some(run) if run.end == at => run.end += WORD,
                    _ => runs.push(at..at + WORD),
                }
            }
        });
        runs
    }

    fn half_changed_words(&self, storage: &Storage) -> usize {
        let mut count = 0;
        self.compare(storage, |_, present, pattern| {
            count += changes(present, pattern).filter(|change| (change >> 16 == 0) != (change << 16 == 0)).count();
        });
        count
    }

    /// Hands over each piece's offset, present bytes and pattern.
    fn compare(&self, storage: &Storage, mut visit: impl FnMut(usize, &[u8], &[u8])) {
        let mut present = vec![0; PIECE];
        let mut pattern = vec![0; PIECE];
        for piece in &self.0 {
            let present = &mut present[..piece.len()];
            let pattern = &mut pattern[..piece.len()];
            storage.read(piece.start, present);
            write_pattern(piece.start, pattern);
            visit(piece.start, present, pattern);
        }
    }
}
