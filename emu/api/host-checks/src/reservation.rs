//! Host addresses for a block that the program names by pointers.
#![allow(unsafe_code)]

use crate::memory::PAGE;
use crate::ownership::{Ban, Reason};
use crate::process::{is_on, with_state};
use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};
use std::io;
use std::ops::Range;
use wavegrind_session::Origin;

const HUGE_PAGE: usize = 2 << 20;

/// Zeroed pages that nothing else shares, with a margin of one more on each side. They cost nothing until touched.
pub struct Reservation {
    mapping: MmapRaw,
    size: usize,
}

impl Reservation {
    pub fn new(size: usize) -> io::Result<Self> {
        let length = size.next_multiple_of(*PAGE) + 2 * *PAGE;
        let mapping = MmapRaw::from(MmapOptions::new().len(length).no_reserve_swap().map_anon()?);
        if size < HUGE_PAGE {
            // With the same advice as banned pages have, neighbours join, and a process may have only so many mappings.
            let _ = mapping.advise(Advice::NoHugePage);
        }
        Ok(Self { mapping, size })
    }

    pub fn start(&self) -> *mut u8 {
        self.mapping.as_mut_ptr().wrapping_add(*PAGE)
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// With the margins.
    pub fn pages(&self) -> Range<usize> {
        let first = self.mapping.as_ptr().addr();
        first..first + self.mapping.len()
    }

    /// From now on a touch by the host is a finding: the pages only stand for memory on a card.
    pub fn ban_as_device_memory(&self, allocated: Origin) {
        self.ban(Reason::OnDevice, allocated);
    }

    /// Gives the memory back and keeps the addresses, so that a later touch does no harm and is a finding.
    pub fn ban_as_freed(&self, freed: Origin) {
        self.lift_ban();
        // SAFETY: the pages are only handed out as a raw pointer, and no command uses them any more.
        if unsafe { self.mapping.unchecked_advise(UncheckedAdvice::DontNeed) }.is_ok() {
            self.ban(Reason::Freed, freed);
        }
    }

    fn ban(&self, reason: Reason, origin: Origin) {
        if is_on() {
            // A huge page would give every page around a touch its mark. A system that has none refuses.
            let _ = self.mapping.advise(Advice::NoHugePage);
            let start = self.start().addr();
            let ban = Ban { pages: self.pages(), bytes: start..start + self.size, reason, origin };
            with_state(|state| state.claims.bans.insert(ban));
        }
    }

    fn lift_ban(&self) {
        if is_on() {
            with_state(|state| state.claims.bans.lift(self.pages().start));
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.lift_ban();
    }
}
