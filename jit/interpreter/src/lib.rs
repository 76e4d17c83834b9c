//! Interprets the front end's IR for one work-item, an instruction at a time.
//!
//! It evaluates the debugger's expressions, and tests hold the passes and the code generator to its results. So it is
//! plain rather than fast: it runs the IR before any pass, and a pointer is simply a device address.
//!
//! A [`WorkItem`] owns its values and its private memory, and asks a [`Device`] for everything else. It stops at each
//! barrier, so that a caller can run a group by taking its work-items in turn.
#![forbid(unsafe_code)]

mod arithmetic;
mod error;
mod memory;
mod work_item;

pub use error::{Error, Unsupported};
pub use memory::Memory;
pub use work_item::{Stop, WorkItem};

use wavegrind_ir::{GlobalId, Query, Space};

/// A value of any of the IR's types, zero-extended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Word {
    pub bits: u64,
    /// The bits that were never written. Copies keep them, and arithmetic on any makes the whole result undefined.
    pub undefined: u64,
}

impl Word {
    pub const UNDEFINED: Self = Self { bits: 0, undefined: u64::MAX };

    pub fn is_defined(self) -> bool {
        self.undefined == 0
    }
}

impl From<u64> for Word {
    fn from(bits: u64) -> Self {
        Self { bits, undefined: 0 }
    }
}

/// What lies outside a work-item: its launch, and all memory but that of its own variables.
///
/// The last 8 MiB of the address space are the work-item's, so no object of the device may lie there.
pub trait Device {
    type Error: From<Error>;

    fn query(&self, query: Query) -> u64;

    fn global_address(&self, global: GlobalId) -> u64;

    /// `None` if no object lies at the address.
    fn space_of(&self, address: u64) -> Option<Space>;

    /// `size` is at most 8 bytes, here and in `store`.
    fn load(&self, address: u64, size: usize) -> Result<Word, Self::Error>;

    fn store(&mut self, address: u64, size: usize, word: Word) -> Result<(), Self::Error>;
}
