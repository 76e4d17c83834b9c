//! Finds what the host writes through pointers: into mappings, its own lent memory and SVM.
//!
//! Nothing announces such a write. So the bytes that the host has ever been able to reach are copied after
//! a command changes them, and compared before the next one uses them. Only a command's own bytes are
//! looked at, as the host's checks may be watching the pages around them.

use crate::Stretch;
use crate::memory::pieces;
use rustc_hash::FxHashMap;
use std::ops::Range;
use wavegrind_command::MemoryId;
use wavegrind_memory::{OutOfMemory, Storage};
use wavegrind_trace::{Patch, Writer};

/// By allocation.
#[derive(Default)]
pub struct Exposure(FxHashMap<MemoryId, Exposed>);

struct Exposed {
    /// In rising order, and apart.
    ranges: Vec<Range<usize>>,
    /// Those bytes as they were last seen. The rest of it is never touched, and so costs nothing.
    copy: Storage,
}

impl Exposed {
    fn add(&mut self, mut range: Range<usize>) {
        let first = self.ranges.partition_point(|known| known.end < range.start);
        let end = self.ranges.partition_point(|known| known.start <= range.end);
        for known in self.ranges.drain(first..end) {
            range = range.start.min(known.start)..range.end.max(known.end);
        }
        self.ranges.insert(first, range);
    }

    /// The exposed parts of a range.
    fn pieces(&self, Range { start, end }: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let later = &self.ranges[self.ranges.partition_point(|known| known.end <= start)..];
        later
            .iter()
            .take_while(move |known| known.start < end)
            .flat_map(move |known| pieces(start.max(known.start)..end.min(known.end)))
    }
}

impl Exposure {
    /// The parts of a stretch that differ from when they were last seen.
    pub fn host_writes(&self, stretch: &Stretch, writer: &Writer) -> Vec<Patch> {
        let Some(exposed) = self.0.get(&stretch.root) else { return Vec::new() };
        let mut changed: Vec<Range<usize>> = Vec::new();
        for piece in exposed.pieces(stretch.range.clone()) {
            let present = stretch.storage.to_vec(piece.clone());
            if present == exposed.copy.to_vec(piece.clone()) {
                continue;
            }
            exposed.copy.overwrite(piece.start, &present);
            match changed.last_mut() {
                Some(last) if last.end == piece.start => last.end = piece.end,
                _ => changed.push(piece),
            }
        }
        // The copy is what will be compared next, whatever the host writes meanwhile.
        changed.into_iter().map(|range| stretch.part(range).store_from(&exposed.copy, writer, 1)).collect()
    }

    /// Keeps a stretch that a command has written. With `exposes`, the host can now reach all of it.
    pub fn refresh(&mut self, stretch: &Stretch, exposes: bool) -> Result<(), OutOfMemory> {
        if exposes && !self.0.contains_key(&stretch.root) {
            self.0.insert(
                stretch.root,
                Exposed { ranges: Vec::new(), copy: Storage::stand_in(stretch.storage.size(), 0)? },
            );
        }
        let Some(exposed) = self.0.get_mut(&stretch.root) else { return Ok(()) };
        if exposes {
            exposed.add(stretch.range.clone());
        }
        let mut pieces = exposed.pieces(stretch.range.clone());
        pieces.try_for_each(|piece| exposed.copy.copy_from(piece.start, &stretch.storage, piece))
    }

    pub fn forget(&mut self, memory: MemoryId) {
        self.0.remove(&memory);
    }
}
