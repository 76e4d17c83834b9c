//! Copies of memory from before a launch.

use crate::Stretch;
use crate::memory::pieces;
use std::ops::Range;
use std::sync::Arc;
use wavegrind_machine::Error;
use wavegrind_memory::Storage;

/// Memory as it was, so that a launch can be undone.
#[derive(Default)]
pub struct Snapshot(Vec<Saved>);

struct Saved {
    storage: Arc<Storage>,
    offset: usize,
    copy: Storage,
}

impl Saved {
    fn is_unchanged(&self) -> bool {
        pieces(0..self.copy.size()).all(|piece| {
            self.storage.to_vec(self.offset + piece.start..self.offset + piece.end) == self.copy.to_vec(piece)
        })
    }
}

impl Snapshot {
    /// Keeps the stretches that may be written.
    pub(crate) fn of(stretches: &[Stretch], spares: &mut Spares) -> Result<Self, Error> {
        let mut snapshot = Self::default();
        for Stretch { storage, range, .. } in stretches.iter().filter(|stretch| stretch.writes) {
            snapshot.add_in(spares.take(range.len())?, storage, range.clone())?;
        }
        Ok(snapshot)
    }

    pub fn add(&mut self, storage: &Arc<Storage>, range: Range<usize>) -> Result<(), Error> {
        self.add_in(Storage::new(range.len(), 0, false)?, storage, range)
    }

    fn add_in(&mut self, copy: Storage, storage: &Arc<Storage>, range: Range<usize>) -> Result<(), Error> {
        let offset = range.start;
        copy.copy_from(0, storage, range)?;
        self.0.push(Saved { storage: storage.clone(), offset, copy });
        Ok(())
    }

    pub fn restore(&self) -> Result<(), Error> {
        // Host memory may be read-only, as long as nothing has changed it.
        for saved in self.0.iter().filter(|saved| !(saved.storage.host_writes_directly() && saved.is_unchanged())) {
            saved.storage.copy_from(saved.offset, &saved.copy, 0..saved.copy.size())?;
        }
        Ok(())
    }
}

/// The copies of earlier snapshots, the latest last. Fresh memory would take longer to get than to fill.
#[derive(Default)]
pub(crate) struct Spares(Vec<Storage>);

impl Spares {
    const MAX_BYTES: usize = 256 << 20;
    const MAX_COUNT: usize = 16;

    fn take(&mut self, size: usize) -> Result<Storage, Error> {
        match self.0.iter().rposition(|spare| spare.size() == size) {
            Some(number) => Ok(self.0.remove(number)),
            None => Ok(Storage::new(size, 0, false)?),
        }
    }

    pub fn keep(&mut self, snapshot: Snapshot) {
        self.0.extend(snapshot.0.into_iter().map(|saved| saved.copy));
        self.0.drain(..self.0.len().saturating_sub(Self::MAX_COUNT));
        while self.0.iter().map(Storage::size).sum::<usize>() > Self::MAX_BYTES {
            self.0.remove(0);
        }
    }
}
