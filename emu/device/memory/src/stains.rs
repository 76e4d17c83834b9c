//! Which undefined bytes a kernel has stored, as against those that nothing has written.

use crate::{Definedness, OutOfMemory, Pages};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Stands for a store of undefined bits, which is only at fault if they are used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stain {
    pub id: u64,
    /// Whether the bits were computed with, and not only copied.
    pub is_computed: bool,
}

/// The stains of one storage. A mark counts only while its byte is undefined, so defined stores need not clear it.
#[derive(Debug)]
pub struct Stains {
    /// For each byte, 0 or one more than its stain's place in the list.
    marks: Pages,
    list: Mutex<Vec<Stain>>,
    /// Whether no command has read the storage since it was last stained.
    is_unread: AtomicBool,
}

impl Stains {
    pub(crate) fn new(size: usize) -> Result<Self, OutOfMemory> {
        Ok(Self { marks: Pages::zeroed(size)?, list: Mutex::default(), is_unread: AtomicBool::new(false) })
    }

    /// Past 255 different stains, a new one passes for the latest.
    pub fn add(&self, stain: Stain, ranges: impl IntoIterator<Item = Range<usize>>) {
        let mut list = self.list.lock();
        if !list.contains(&stain) && list.len() < u8::MAX.into() {
            list.push(stain);
        }
        let mark = list.iter().position(|&known| known == stain).map_or(u8::MAX, |place| place as u8 + 1);
        drop(list);
        self.is_unread.store(true, Relaxed);
        ranges.into_iter().for_each(|range| self.marks.fill(range, mark));
    }

    pub fn clear(&self, range: Range<usize>) {
        if let Some(first) = self.marks.first_other(range.clone(), 0) {
            self.marks.fill(first..range.end, 0);
        }
    }

    /// The runs of bytes that have one stain, be they still undefined or not.
    pub fn runs(&self, mut range: Range<usize>) -> impl Iterator<Item = (Stain, Range<usize>)> {
        std::iter::from_fn(move || {
            let start = self.marks.first_other(range.clone(), 0)?;
            let mark = self.marks.to_vec(start..start + 1)[0];
            range.start = self.marks.first_other(start + 1..range.end, mark).unwrap_or(range.end);
            // Another thread may have cleared the mark meanwhile.
            let stain = *self.list.lock().get(usize::from(mark.max(1)) - 1)?;
            Some((stain, start..range.start))
        })
    }

    /// Each stain that some bytes have, with its first byte.
    pub fn among(&self, range: Range<usize>, definedness: &Definedness) -> Vec<(Stain, usize)> {
        let mut found = Vec::new();
        for (stain, run) in self.runs(range) {
            if found.iter().all(|&(known, _)| known != stain) {
                found.extend(definedness.first_undefined(run).map(|first| (stain, first)));
            }
        }
        found
    }

    pub fn note_read(&self) {
        self.is_unread.store(false, Relaxed);
    }

    pub fn is_unread(&self) -> bool {
        self.is_unread.load(Relaxed)
    }
}
