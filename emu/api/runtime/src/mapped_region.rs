//! One mapping of a memory object, and what happens to its bytes around the map and the unmap command.
//!
//! To the machine and to a trace, all of that is the host's writing through its pointer.

use crate::Result;
use crate::platform::platform;
use crate::poison::{self, Poison};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wavegrind_command::{Mapping, Rect};
use wavegrind_findings::Kind;
use wavegrind_host_checks::PaddedRows;
use wavegrind_machine::Outcome;
use wavegrind_memory::Storage;
use wavegrind_session::{Origin, current};

pub(crate) struct MappedRegion {
    pub mapping: Mapping,
    pub origin: Origin,
    /// What the host gets in place of the object's own memory.
    pub padded: Option<PaddedRows>,
    /// Whether it is for `CL_MAP_WRITE_INVALIDATE_REGION`.
    invalidates: bool,
    /// Whether the host can also write its bytes through another mapping.
    is_shared: AtomicBool,
    poison: Mutex<Option<Poison>>,
}

impl Drop for MappedRegion {
    fn drop(&mut self) {
        self.padded.iter().for_each(|padded| wavegrind_host_checks::forget(|| Some(padded.rows().span())));
    }
}

impl MappedRegion {
    pub fn new(mapping: Mapping, origin: Origin, invalidates: bool, padded: Option<PaddedRows>) -> Self {
        Self { mapping, origin, padded, invalidates, is_shared: AtomicBool::new(false), poison: Mutex::default() }
    }

    /// For two mappings of one object that are open at once.
    pub fn compare(&self, other: &Self) {
        if self.mapping.rect.first_overlap(&other.mapping.rect).is_some() {
            self.is_shared.store(true, Relaxed);
            other.is_shared.store(true, Relaxed);
        }
    }

    /// `execute` runs the map command.
    pub fn open(&self, execute: impl FnOnce() -> Result<Outcome>) -> Result<Outcome> {
        let (storage, rect) = self.bytes()?;
        let can_tell = !self.mapping.reads
            && !self.is_shared.load(Relaxed)
            && !storage.host_writes_directly()
            && current().config().checks.has(Kind::Uninitialized);
        let blank = match (can_tell, self.invalidates) {
            (false, _) => Vec::new(),
            (true, true) => rect.runs().collect(),
            (true, false) => rect.runs().flat_map(|run| poison::undefined_runs(&storage, run)).collect(),
        };
        let outcome = execute()?;
        *self.poison.lock() = (!blank.is_empty()).then(|| Poison::spread(&storage, blank));
        if let Some(padded) = &self.padded {
            let mut rows = rect.rows();
            padded.for_each_row(|bytes| rows.next().into_iter().for_each(|row| storage.read(row.start, bytes)));
        }
        Ok(outcome)
    }

    /// To be called just before the unmap command runs.
    pub fn close(&self) -> Result<()> {
        let (storage, rect) = self.bytes()?;
        if let Some(padded) = &self.padded {
            padded.check(&self.origin);
            if self.mapping.writes {
                let mut rows = rect.rows();
                padded
                    .for_each_row(|bytes| rows.next().into_iter().for_each(|row| storage.overwrite(row.start, bytes)));
            }
        }
        if let Some(poison) = self.poison.lock().take().filter(|_| !self.is_shared.load(Relaxed)) {
            poison.mark_unwritten(&storage).map_err(wavegrind_machine::Error::from)?;
        }
        Ok(())
    }

    /// The object's storage, and the region's place in it.
    fn bytes(&self) -> Result<(Arc<Storage>, Rect)> {
        let region = platform().machine.region(self.mapping.memory)?;
        Ok((region.storage, self.mapping.rect.shifted(region.offset)?))
    }
}
