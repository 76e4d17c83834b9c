//! Learns whether the host touches some pages, with no signal and no change to what it finds there.
//!
//! The program's pages are *parked* at another address, and a private mapping of a copy takes their place. That
//! *decoy* starts with no entries in the page tables, so any entry that it has later is the mark of a touch. A touch
//! is an ordinary page fault: it works from any thread, under any signal mask, and inside a system call.
//!
//! In the end the same physical pages move back, with whatever the host has written meanwhile. So they keep their
//! NUMA node, their `madvise` flags and their registration with a device. It needs Linux 5.13.
//!
//! What the program asks of the system meanwhile must not reach the decoy. [`Permit`] sees to that.
#![allow(unsafe_code)]

use super::management::Permit;
use super::page_file::PageFile;
use super::system_call::SystemCall;
use super::{faults, pinning};
use crate::memory::{self, Area, PAGE, Protection};
use libc::{MREMAP_DONTUNMAP, MREMAP_FIXED, MREMAP_MAYMOVE};
use std::ffi::c_int;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use wavegrind_session::HostStack;

const HUGE_PAGE: usize = 2 << 20;

/// The host's use of bytes that it must leave alone.
pub enum HostTouch {
    /// The thread was stopped in the act.
    Caught { address: usize, stack: HostStack },
    /// The kernel maps several pages at each fault, so the marks only show that it was one of these bytes.
    Among(Range<usize>),
}

/// Decoys are made and dropped under the checks' lock. Dropping one puts the program's pages back.
pub struct Decoy {
    pages: Range<usize>,
    /// Where the program's pages are.
    parked: usize,
    /// `None` only while it is dropped.
    file: Option<PageFile>,
    /// Set when it has just been found so, and is about to be dropped.
    is_untouched: bool,
    permit: Permit,
}

impl Decoy {
    /// `None` if that cannot be done safely. The pages must hold nothing but bytes that the host must not touch.
    pub fn new(pages: Range<usize>) -> Option<Self> {
        let permit = Permit::new(&pages)?;
        // Others may reach shared memory by another address, and moving locked memory would unlock its neighbours.
        let is_plain = |area: &Area| area.protection == Protection::READ_WRITE && !area.is_shared;
        let pages = memory::areas(&pages)?.into_iter().filter(is_plain).max_by_key(|area| area.bytes.len())?.bytes;
        if memory::is_locked(&pages) {
            return None;
        }
        // The parts of a mapping join up again only if it had been written to before it was split.
        memory::populate(&(pages.start..pages.start + *PAGE), true);
        let mut file = PageFile::with_room(pages.len()).ok()?;
        // An `mlockall` fills in the template's page tables. While it is locked, this fails.
        // SAFETY: nothing is ever stored in the template.
        unsafe { file.template.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) }.ok()?;
        let template = file.template.as_ptr().expose_provenance();
        // SAFETY: the pages are readable. Each move leaves a mapping behind, so no other thread's `mmap` can take the
        // address. The second replaces only the empty mapping that the first has left.
        unsafe {
            file.contents[..pages.len()].copy_from_slice(memory::bytes(pages.clone()));
            let parked = remap(pages.start, pages.len(), MREMAP_DONTUNMAP, parking_place(&pages))?;
            if remap(template, pages.len(), MREMAP_DONTUNMAP | MREMAP_FIXED, pages.start).is_none() {
                remap(parked, pages.len(), MREMAP_FIXED, pages.start);
                return None;
            }
            faults::catch_in(&pages);
            Some(Self { pages, parked, file: Some(file), is_untouched: false, permit })
        }
    }

    pub fn pages(&self) -> Range<usize> {
        self.pages.clone()
    }

    /// Whether the program waits for it to go.
    pub fn is_in_the_way(&self) -> bool {
        self.permit.is_revoked()
    }

    /// Whether there is reason to end it.
    pub fn has_faulted(&self) -> bool {
        faults::first_in(&self.pages).is_some() || !memory::used_pages(&self.pages).is_empty()
    }

    /// Whether the host has written to it, or is about to.
    pub fn is_written(&self) -> bool {
        match faults::first_in(&self.pages) {
            Some((_, activity)) => activity.writes,
            None => memory::used_pages(&self.pages).iter().any(|page| page.is_anonymous),
        }
    }

    /// The first use of its contents. It must be dropped next.
    ///
    /// A call that bypasses the C library is not announced, and may have faulted the pages in only to lock or pin them.
    pub fn touch(&mut self) -> Option<HostTouch> {
        if let Some((address, activity)) = faults::first_in(&self.pages) {
            let only_manages = activity.system_call.and_then(SystemCall::scope).is_some();
            return (!only_manages).then_some(HostTouch::Caught { address, stack: activity.stack });
        }
        let used = memory::used_pages(&self.pages);
        self.is_untouched = used.is_empty();
        let marked = used.first()?.address..used.last()?.address + *PAGE;
        (!memory::is_locked(&self.pages) && !self.may_be_pinned()).then_some(HostTouch::Among(marked))
    }

    /// Pinning a page gives the decoy a private copy of it, as a write does.
    fn may_be_pinned(&self) -> bool {
        !self.is_untouched
            && memory::used_pages(&self.pages).iter().any(|page| page.is_anonymous)
            && pinning::may_have_happened()
    }

    /// Makes the decoy the program's memory for good, since pinned pages cannot be exchanged.
    fn hand_over(&self, areas: &[Area], file: PageFile) {
        // With an empty file behind it, a page that the program discards comes back as zeros, as allocators expect.
        if areas.iter().all(|area| memory::populate(&area.bytes, true)) {
            file.erase();
        }
        self.discard_parked(self.pages());
    }

    /// Puts the program's pages back in these areas of the decoy.
    fn restore(&self, areas: &[Area], file: PageFile) {
        let mut done = self.pages.start;
        let mut moved_bytes = 0;
        for area in areas {
            if !self.is_untouched {
                self.keep_writes(area, &file);
            }
            if self.move_back(area).is_some() {
                self.discard_parked(done..area.bytes.start);
                done = area.bytes.end;
                moved_bytes += area.bytes.len();
            }
        }
        self.discard_parked(done..self.pages.end);
        // What could not be replaced may still map the file, and has the right contents as long as nobody reuses that.
        if moved_bytes == self.pages.len() {
            file.recycle();
        }
    }

    /// Drops it in a forked child. That has no parked pages if they are `MADV_DONTFORK`, and so must have none here.
    pub fn leave_to_parent(mut self) {
        if !memory::is_mapped(&(self.parked..self.parked + self.pages.len())) {
            self.file = None;
            // SAFETY: the program has asked that a child should not have these pages.
            unsafe { libc::munmap(with_exposed_provenance_mut(self.pages.start), self.pages.len()) };
        }
    }

    /// Copies the bytes that the host has changed in an area of the decoy to the parked pages.
    fn keep_writes(&self, area: &Area, file: &PageFile) {
        let written = memory::used_pages(&area.bytes).into_iter().filter(|page| page.is_anonymous);
        for page in written.filter(|_| area.is_readable()) {
            let offset = page.address - self.pages.start;
            // SAFETY: the page is readable, and its parked twin is writable and known only to us.
            let (now, parked) = unsafe {
                let parked = with_exposed_provenance_mut::<u8>(self.parked + offset);
                (memory::bytes(page.address..page.address + *PAGE), std::slice::from_raw_parts_mut(parked, *PAGE))
            };
            for ((parked, &now), &before) in parked.iter_mut().zip(now).zip(&file.contents[offset..]) {
                if now != before {
                    *parked = now;
                }
            }
        }
    }

    /// Moves the parked pages over an area of the decoy, as the program has protected or locked that meanwhile.
    fn move_back(&self, area: &Area) -> Option<()> {
        let parked = self.parked + (area.bytes.start - self.pages.start);
        let size = area.bytes.len();
        let is_locked = memory::is_locked(&area.bytes);
        // SAFETY: the area is our decoy, and the pages that replace it have the same contents.
        unsafe {
            let start = with_exposed_provenance_mut(remap(parked, size, MREMAP_FIXED, area.bytes.start)?);
            if area.protection != Protection::READ_WRITE {
                libc::mprotect(start, size, area.protection.bits());
            }
            if is_locked {
                libc::mlock(start, size);
            }
        }
        Some(())
    }

    /// Frees the parked twins of some of the decoy's pages.
    fn discard_parked(&self, pages: Range<usize>) {
        if !pages.is_empty() {
            let parked = self.parked + (pages.start - self.pages.start);
            // SAFETY: they are known only to us, and the caller has not moved them back.
            unsafe { libc::munmap(with_exposed_provenance_mut(parked), pages.len()) };
        }
    }
}

impl Drop for Decoy {
    fn drop(&mut self) {
        let Some(file) = self.file.take() else { return };
        // With no descriptor to spare, the map cannot be read. Only a faulty program has changed it.
        let unchanged = || {
            let whole =
                Area { bytes: self.pages(), protection: Protection::READ_WRITE, is_shared: false, inode: file.inode };
            Vec::from_iter(memory::is_mapped(&self.pages).then_some(whole))
        };
        let mut areas = memory::areas(&self.pages).unwrap_or_else(unchanged);
        // The program may have unmapped a part, and put something else there.
        areas.retain(|area| area.inode == file.inode);
        if self.may_be_pinned() {
            self.hand_over(&areas, file);
        } else {
            self.restore(&areas, file);
        }
        faults::resume_in(&self.pages);
    }
}

/// A free address from which huge pages among these can move back whole, or 0 if any address will do.
fn parking_place(pages: &Range<usize>) -> usize {
    let room = (pages.len() >= HUGE_PAGE).then(|| memmap2::MmapMut::map_anon(pages.len() + HUGE_PAGE).ok()).flatten();
    room.map_or(0, |room| room.as_ptr().addr() + pages.start.wrapping_sub(room.as_ptr().addr()) % HUGE_PAGE)
}

/// Moves pages, and returns their new address. Without `MREMAP_FIXED`, `to` is only a hint.
///
/// # Safety
/// Nothing may rely on the contents of either place meanwhile.
unsafe fn remap(from: usize, size: usize, flags: c_int, to: usize) -> Option<usize> {
    // SAFETY: the caller vouches for both places. Older C libraries' `mremap` drops a hint.
    usize::try_from(unsafe { libc::syscall(libc::SYS_mremap, from, size, size, flags | MREMAP_MAYMOVE, to) }).ok()
}
