//! Finds what the host writes through pointers: into mappings, its own lent memory and SVM.
//!
//! Nothing announces such a write. So each piece of memory that the host has ever been able to reach is
//! hashed after a command changes it, and again before the next one uses it.

use crate::Stretch;
use rustc_hash::FxHashMap;
use std::ops::Range;
use wavegrind_command::MemoryId;
use wavegrind_trace::{PIECE_BYTES, Patch, Writer};

/// For each allocation, its exposed pieces' hashes by their numbers.
#[derive(Default)]
pub struct Exposure(FxHashMap<MemoryId, FxHashMap<usize, blake3::Hash>>);

fn pieces(stretch: &Stretch) -> impl Iterator<Item = (usize, Range<usize>)> {
    let numbers = stretch.range.start / PIECE_BYTES..stretch.range.end.div_ceil(PIECE_BYTES);
    numbers.map(|number| (number, number * PIECE_BYTES..stretch.storage.size().min((number + 1) * PIECE_BYTES)))
}

fn hash(stretch: &Stretch, range: Range<usize>) -> blake3::Hash {
    blake3::hash(&stretch.storage.to_vec(range))
}

impl Exposure {
    /// The pieces of a stretch that differ from when they were last seen.
    pub fn host_writes(&mut self, stretch: &Stretch, writer: &Writer) -> Vec<Patch> {
        let Some(hashes) = self.0.get_mut(&stretch.root) else { return Vec::new() };
        let mut changed: Vec<Range<usize>> = Vec::new();
        for (number, range) in pieces(stretch) {
            let Some(known) = hashes.get_mut(&number) else { continue };
            let present = hash(stretch, range.clone());
            match changed.last_mut() {
                _ if std::mem::replace(known, present) == present => {}
                Some(last) if last.end == range.start => last.end = range.end,
                _ => changed.push(range),
            }
        }
        changed.into_iter().map(|range| Stretch { range, ..stretch.clone() }.store(writer)).collect()
    }

    /// Takes note of a stretch that a command has written. With `exposes`, the host can now reach all of it.
    pub fn refresh(&mut self, stretch: &Stretch, exposes: bool) {
        let hashes =
            if exposes { Some(self.0.entry(stretch.root).or_default()) } else { self.0.get_mut(&stretch.root) };
        let Some(hashes) = hashes else { return };
        for (number, range) in pieces(stretch) {
            if exposes || hashes.contains_key(&number) {
                hashes.insert(number, hash(stretch, range));
            }
        }
    }

    pub fn forget(&mut self, memory: MemoryId) {
        self.0.remove(&memory);
    }
}
