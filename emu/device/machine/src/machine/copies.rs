//! The copies that the cards of one context have of a buffer or an image.
//!
//! A card gets a copy with its first command on the object, and each command first brings the latest contents to that
//! copy. Copies that are up to date hold the same bytes and undefined bits, so they share one [`Storage`], and a move
//! between cards takes no time. A copy gets a storage of its own when it *diverges*: when its card writes it while
//! another card's write is outstanding. The other card's copy stays the latest, and so replaces it after the command.
//!
//! Objects in host memory and SVM have no copies, as every card reaches them where they are.

use super::Machine;
use crate::{Error, Outcome};
use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::{DeviceId, MemoryId};
use wavegrind_engine::Region;
use wavegrind_findings::Kind;
use wavegrind_memory::Storage;

/// What came of a command that ran on diverged copies.
pub struct DivergedOutcome {
    pub outcome: Outcome,
    /// The objects that it changed. Those writes are lost.
    pub lost: Vec<MemoryId>,
}

/// A card's diverged copy of one object. Dropping it brings the card back to the latest contents.
struct DivergedCopy<'a> {
    machine: &'a Machine,
    device: DeviceId,
    memory: MemoryId,
    range: Range<usize>,
    storage: Arc<Storage>,
    /// What it started with. The latest contents cannot tell, as the other card may still be writing them.
    first_contents: Storage,
}

impl<'a> DivergedCopy<'a> {
    fn new(machine: &'a Machine, device: DeviceId, memory: MemoryId) -> Result<Self, Error> {
        let latest = machine.region(memory)?;
        let range = latest.offset..latest.offset + latest.size;
        let first_contents = Storage::copy_of(&latest.storage, range.clone())?;
        let storage = Arc::new(Storage::copy_of(&first_contents, range.clone())?);
        machine.memories.lock().diverged.insert((device, memory), storage.clone());
        Ok(Self { machine, device, memory, range, storage, first_contents })
    }

    fn has_changed(&self) -> bool {
        !self.storage.agrees_with(&self.first_contents, self.range.clone())
    }
}

impl Drop for DivergedCopy<'_> {
    fn drop(&mut self) {
        self.machine.memories.lock().diverged.remove(&(self.device, self.memory));
    }
}

impl Machine {
    /// A card's copy of a memory object, as a command there finds it.
    pub fn region_on(&self, device: DeviceId, memory: MemoryId) -> Result<Region, Error> {
        Ok(self.memories.lock().bring_to(device, memory)?.region)
    }

    /// Lets a card's copies of these objects diverge while `execute` runs one command on that card.
    pub fn diverge(
        &self,
        device: DeviceId,
        memories: &[MemoryId],
        execute: impl FnOnce() -> Result<Outcome, Error>,
    ) -> Result<DivergedOutcome, Error> {
        let copies = memories.iter().map(|&memory| DivergedCopy::new(self, device, memory));
        let copies = copies.collect::<Result<Vec<_>, _>>()?;
        let outcome = execute()?;
        let lost = copies.iter().filter(|copy| copy.has_changed()).map(|copy| copy.memory).collect();
        Ok(DivergedOutcome { outcome, lost })
    }

    pub(super) fn migrate(&self, device: DeviceId, memories: &[MemoryId], to_host: bool) -> Result<(), Error> {
        // The host reaches the latest contents where they are, and the cards keep their copies.
        if to_host {
            return Ok(());
        }
        memories.iter().try_for_each(|&memory| self.region_on(device, memory).map(drop))
    }

    /// Leaves an object as a new one is, unless the host can reach its bytes with no command.
    pub(super) fn discard_contents(&self, memory: MemoryId) -> Result<(), Error> {
        let object = self.object(memory)?;
        let Region { storage, offset, size, .. } = object.region;
        if storage.host_writes_directly() {
            return Ok(());
        }
        // With one copy there is nothing to move, so the old bytes stay.
        if object.has_copies {
            storage.fill(offset..offset + size, &[0]);
        }
        if self.config.checks.has(Kind::Uninitialized) {
            storage.undefine(offset..offset + size)?;
        }
        Ok(())
    }
}
