//! Finds writes by comparing memory with a copy of it.
#![allow(unsafe_code)]

use crate::memory::{self, PAGE, bytes, overlap};
use std::ops::Range;
use wavegrind_command::Rect;

/// Of more bytes than this, an even sample is kept.
const MAX_BYTES: usize = 256 << 10;
const SAMPLE: usize = 256;
/// For more pieces than this, one look at the memory map is quicker than a test of each.
const FEW_PIECES: usize = 16;

/// The memory must exist whenever a method is called. While the program forbids reading it, no change is found.
pub struct Snapshot {
    pieces: Vec<Range<usize>>,
    copy: Vec<u8>,
}

impl Snapshot {
    /// `except` is empty, or lies within one row.
    pub fn take(rect: Rect, except: Range<usize>) -> Self {
        let around = |run: Range<usize>| {
            let cut = if run.contains(&except.start) { except.clone() } else { run.end..run.end };
            [run.start..cut.start, cut.end..run.end]
        };
        let runs = rect.runs().flat_map(around).filter(|run| !run.is_empty());
        let mut pieces = sample(runs, rect.volume() - except.len());
        if !are_readable(&pieces) {
            pieces.clear();
        }
        let mut copy = Vec::with_capacity(pieces.iter().map(Range::len).sum());
        // SAFETY: the claim has made sure that the memory exists, and it is readable.
        pieces.iter().for_each(|piece| copy.extend_from_slice(unsafe { bytes(piece.clone()) }));
        Self { pieces, copy }
    }

    pub fn first_change(&self) -> Option<usize> {
        if !are_readable(&self.pieces) {
            return None;
        }
        let mut rest = &self.copy[..];
        self.pieces.iter().find_map(|piece| {
            // SAFETY: as above.
            let now = unsafe { bytes(piece.clone()) };
            let then = rest.split_off(..piece.len())?;
            (now != then).then(|| piece.start + now.iter().zip(then).position(|(a, b)| a != b).unwrap_or(0))
        })
    }
}

fn are_readable(pieces: &[Range<usize>]) -> bool {
    let passes_test =
        |piece: &Range<usize>| memory::is_surely_accessible(&(piece.start / *PAGE * *PAGE..piece.end), false);
    if pieces.len() <= FEW_PIECES && pieces.iter().all(passes_test) {
        return true;
    }
    let areas = memory::areas(&(pieces[0].start..pieces[pieces.len() - 1].end)).unwrap_or_default();
    let mut closed = areas.iter().filter(|area| !area.is_readable());
    !closed.any(|area| pieces.iter().any(|piece| overlap(piece, &area.bytes)))
}

/// It includes the first and the last bytes.
fn sample(runs: impl Iterator<Item = Range<usize>>, total: usize) -> Vec<Range<usize>> {
    if total <= MAX_BYTES {
        return runs.collect();
    }
    let stride = total / (MAX_BYTES / SAMPLE);
    let mut pieces = Vec::new();
    let mut skip = 0;
    let mut last = 0..0;
    for run in runs {
        pieces.extend((run.start + skip..run.end).step_by(stride).map(|start| start..run.end.min(start + SAMPLE)));
        skip = (skip + stride - run.len() % stride) % stride;
        last = run;
    }
    pieces.push(last.end - last.len().min(SAMPLE)..last.end);
    pieces
}
