//! Finds writes by comparing memory with a copy of it, or with a checksum of each of its pages.
#![allow(unsafe_code)]

use crate::memory::{self, PAGE, bytes, overlap};
use std::ops::Range;
use wavegrind_command::Rect;

/// A copy names the very byte, but of more bytes than this it costs too much.
const MAX_COPIED: usize = 256 << 10;
const CHECKSUMMED: usize = 4096;
/// For more pieces than this, one look at the memory map is quicker than a test of each.
const FEW_PIECES: usize = 16;

enum Contents {
    Copy(Vec<u8>),
    Checksums(Vec<u32>),
}

/// The memory must exist whenever a method is called. While the program forbids reading it, no change is found.
pub struct Snapshot {
    pieces: Vec<Range<usize>>,
    contents: Contents,
}

impl Snapshot {
    /// `except` is empty, or lies within one row.
    pub fn take(rect: Rect, except: Range<usize>) -> Self {
        let around = |run: Range<usize>| {
            let cut = if run.contains(&except.start) { except.clone() } else { run.end..run.end };
            [run.start..cut.start, cut.end..run.end]
        };
        let mut pieces = Vec::from_iter(rect.runs().flat_map(around).filter(|run| !run.is_empty()));
        if !are_readable(&pieces) {
            pieces.clear();
        }
        // SAFETY: the claim has made sure that the memory exists, and it is readable.
        let slices = pieces.iter().map(|piece| unsafe { bytes(piece.clone()) });
        let contents = match rect.volume() - except.len() {
            ..=MAX_COPIED => Contents::Copy(Vec::from_iter(slices).concat()),
            _ => Contents::Checksums(slices.flat_map(|slice| slice.chunks(CHECKSUMMED)).map(crc32fast::hash).collect()),
        };
        Self { pieces, contents }
    }

    /// The first byte that has changed, or some bytes among which it is.
    pub fn first_change(&self) -> Option<Range<usize>> {
        if !are_readable(&self.pieces) {
            return None;
        }
        // SAFETY: as above.
        let mut slices = self.pieces.iter().map(|piece| unsafe { bytes(piece.clone()) });
        let changed = match &self.contents {
            Contents::Copy(copy) => {
                let mut rest = &copy[..];
                slices.find_map(|now| {
                    let then = rest.split_off(..now.len()).filter(|&then| then != now)?;
                    now.iter().zip(then).position(|(a, b)| a != b).map(|at| &now[at..=at])
                })?
            }
            Contents::Checksums(sums) => {
                let mut chunks = slices.flat_map(|slice| slice.chunks(CHECKSUMMED)).zip(sums);
                chunks.find(|&(now, &sum)| crc32fast::hash(now) != sum)?.0
            }
        };
        Some(changed.as_ptr().addr()..changed.as_ptr().addr() + changed.len())
    }
}

fn are_readable(pieces: &[Range<usize>]) -> bool {
    let passes_test =
        |piece: &Range<usize>| memory::is_surely_accessible(&(piece.start / *PAGE * *PAGE..piece.end), false);
    let is_small = |piece: &Range<usize>| piece.len() <= MAX_COPIED;
    if pieces.len() <= FEW_PIECES && pieces.iter().all(|piece| is_small(piece) && passes_test(piece)) {
        return true;
    }
    let areas = memory::areas(&(pieces[0].start..pieces[pieces.len() - 1].end)).unwrap_or_default();
    let mut closed = areas.iter().filter(|area| !area.is_readable());
    !closed.any(|area| pieces.iter().any(|piece| overlap(piece, &area.bytes)))
}
