//! Counts that all processes of a run share through one mapped file.
#![allow(unsafe_code)]

use memmap2::MmapRaw;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// Processes that loaded the driver. Joining a session counts this.
    Processes,
    Launches,
    Transfers,
    /// Launches that were accepted, and those of them that have since been run, cancelled or reported.
    LaunchesEnqueued,
    LaunchesEnded,
    /// Commands of out-of-order queues.
    OutOfOrderCommands,
    /// Processes that could not write all of their trace.
    LostTraces,
    /// Faults of wavegrind's own. [`crate::Session::fail`] counts these.
    Failures,
}

/// The cell that holds how many slots have been given out. The slots follow it: one for each pattern of the kernel
/// filter, which counts its launches, and then one for each finding's count.
const SLOTS_TAKEN: usize = Counter::Failures as usize + 1;
const CELLS: usize = 1 << 15;

pub(crate) struct Counters(MmapRaw);

impl Counters {
    pub fn create(path: &Path, patterns: usize) -> io::Result<Self> {
        // Written out, since touching a hole in a mapped file on a full disk kills the process.
        std::fs::write(path, vec![0; CELLS * size_of::<u64>()])?;
        let counters = Self::open(path)?;
        counters.cells()[SLOTS_TAKEN].store(patterns as u64, Relaxed);
        Ok(counters)
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        let map = MmapRaw::map_raw(&File::options().read(true).write(true).open(path)?)?;
        if map.len() != CELLS * size_of::<u64>() {
            return Err(io::Error::other("its counters have the wrong size"));
        }
        Ok(Self(map))
    }

    fn cells(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned, has this size and lives as long as `self`; all its users use atomics.
        unsafe { std::slice::from_raw_parts(self.0.as_mut_ptr().cast(), CELLS) }
    }

    pub fn counter(&self, counter: Counter) -> &AtomicU64 {
        &self.cells()[counter as usize]
    }

    pub fn slot(&self, slot: usize) -> Option<&AtomicU64> {
        self.cells()[SLOTS_TAKEN + 1..].get(slot)
    }

    /// `None` once all are taken.
    pub fn take_slot(&self) -> Option<usize> {
        let slot = self.cells()[SLOTS_TAKEN].fetch_add(1, Relaxed) as usize;
        self.slot(slot).map(|_| slot)
    }
}
