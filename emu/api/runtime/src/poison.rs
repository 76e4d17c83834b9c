//! Finds the bytes of a mapping that the host has left unwritten.
//!
//! Where a mapping that is only for writing has no defined contents, it is filled with a pattern. At the unmap, the words
//! that still have the pattern get their old bytes back, and count as undefined. Each word's pattern depends on its
//! offset, so no constant and no copy of other words can be taken for it.

use std::ops::Range;
use wavegrind_memory::{OutOfMemory, Storage};

const WORD: usize = size_of::<u32>();
const PIECE: usize = 16 << 10;
/// A word of data has the pattern once in 2^32. Among more words than this, a few matches may be chance.
const FEW_WORDS: usize = 1 << 12;
const CHANCE_MATCHES: usize = 3;

struct Piece {
    bytes: Range<usize>,
    /// `None` for zeros, which fresh memory has.
    old: Option<Vec<u8>>,
}

pub(crate) struct Poison(Vec<Piece>);

/// Fills in the pattern of the words from an offset on.
fn write_pattern(offset: usize, into: &mut [u8]) {
    const STEP: u32 = 0x9e37_79b1;
    let mut value = ((offset / WORD) as u32).wrapping_mul(STEP).wrapping_add(0xa5c3_e1f7);
    for word in into.as_chunks_mut::<WORD>().0 {
        *word = value.to_ne_bytes();
        value = value.wrapping_add(STEP);
    }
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
        static ZEROS: [u8; PIECE] = [0; PIECE];
        let mut pieces = Vec::new();
        let mut buffer = vec![0; PIECE];
        for run in runs {
            let end = run.end / WORD * WORD;
            for start in (run.start.next_multiple_of(WORD)..end).step_by(PIECE) {
                let bytes = start..end.min(start + PIECE);
                let buffer = &mut buffer[..bytes.len()];
                storage.read(start, buffer);
                pieces.push(Piece { old: (*buffer != ZEROS[..bytes.len()]).then(|| buffer.to_vec()), bytes });
                write_pattern(start, buffer);
                storage.overwrite(start, buffer);
            }
        }
        Self(pieces)
    }

    pub fn lift(self, storage: &Storage) -> Result<(), OutOfMemory> {
        let unwritten = self.unwritten(storage);
        let words = self.0.iter().map(|piece| piece.bytes.len() / WORD).sum::<usize>();
        let matches = unwritten.iter().map(|(_, run)| run.len() / WORD).sum::<usize>();
        let may_be_chance = words > FEW_WORDS && matches <= CHANCE_MATCHES;
        let ends = self.0.first().zip(self.0.last()).map_or(0..0, |(first, last)| first.bytes.start..last.bytes.end);
        let is_sure =
            |run: &Range<usize>| !may_be_chance || run.len() > WORD || run.start == ends.start || run.end == ends.end;
        for (piece, run) in unwritten.into_iter().filter(|(_, run)| is_sure(run)) {
            match &piece.old {
                Some(old) => storage.overwrite(run.start, &old[run.start - piece.bytes.start..][..run.len()]),
                None => storage.overwrite(run.start, &vec![0; run.len()]),
            }
            storage.undefine(run)?;
        }
        Ok(())
    }

    fn unwritten(&self, storage: &Storage) -> Vec<(&Piece, Range<usize>)> {
        let mut found = Vec::new();
        let mut present = vec![0; PIECE];
        let mut pattern = vec![0; PIECE];
        for piece in &self.0 {
            let Range { start, end } = piece.bytes;
            storage.read(start, &mut present[..end - start]);
            write_pattern(start, &mut pattern[..end - start]);
            let words = present[..end - start].as_chunks::<WORD>().0.iter().zip(pattern.as_chunks::<WORD>().0);
            // With no early exit, this is vectorised.
            if !words.clone().fold(false, |any, (a, b)| any | (u32::from_ne_bytes(*a) == u32::from_ne_bytes(*b))) {
                continue;
            }
            let mut runs = Vec::<Range<usize>>::new();
            for (at, _) in (start..).step_by(WORD).zip(words).filter(|(_, (a, b))| a == b) {
                match runs.last_mut() {
                    Some(run) if run.end == at => run.end += WORD,
                    _ => runs.push(at..at + WORD),
                }
            }
            found.extend(runs.into_iter().map(|run| (piece, run)));
        }
        found
    }
}
