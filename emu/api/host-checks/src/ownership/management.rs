//! Keeps decoys out of the way of the calls by which the program manages its memory.
//!
//! Such a call would act on the decoy, and its effect would be lost when the program's pages come back. So the
//! preloaded library announces it, and it waits until the decoys in its scope are gone. No new one is made meanwhile.
//!
//! The call may come from a signal handler or from inside an allocator. So its thread uses only atomics, and leaves the
//! work to the reporter.

use super::system_call::{Scope, SystemCall};
use super::{pinning, reporter};
use crate::heap::{self, ManagementHooks};
use crate::memory::overlap;
use crate::thread::holds_lock;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

/// Each decoy takes a few of the mappings that the system allows a process.
const MAX_DECOYS: usize = 2048;

static CALLS_ARE_ANNOUNCED: AtomicBool = AtomicBool::new(false);
static CALLS_UNDER_WAY: AtomicUsize = AtomicUsize::new(0);
static SLOTS: [Slot; MAX_DECOYS] = [const { Slot::free() }; MAX_DECOYS];
/// No later slot has ever been used.
static USED_SLOTS: AtomicUsize = AtomicUsize::new(0);

/// Where one decoy is.
struct Slot {
    start: AtomicUsize,
    /// 0 while the slot is free.
    end: AtomicUsize,
    is_revoked: AtomicBool,
}

impl Slot {
    const fn free() -> Self {
        Self { start: AtomicUsize::new(0), end: AtomicUsize::new(0), is_revoked: AtomicBool::new(false) }
    }

    fn pages(&self) -> Range<usize> {
        self.start.load(SeqCst)..self.end.load(SeqCst)
    }
}

/// The right to have a decoy on some pages. It is taken and dropped under the checks' lock.
pub struct Permit(&'static Slot);

impl Permit {
    /// `None` if a decoy could get in the program's way.
    pub fn new(pages: &Range<usize>) -> Option<Self> {
        if !CALLS_ARE_ANNOUNCED.load(SeqCst) || !reporter::start() {
            return None;
        }
        let (index, slot) = SLOTS.iter().enumerate().find(|(_, slot)| slot.end.load(SeqCst) == 0)?;
        USED_SLOTS.fetch_max(index + 1, SeqCst);
        slot.is_revoked.store(false, SeqCst);
        slot.start.store(pages.start, SeqCst);
        slot.end.store(pages.end, SeqCst);
        let permit = Self(slot);
        // A call counts itself and then reads the slots. We do the reverse, so at least one of us sees the other.
        (CALLS_UNDER_WAY.load(SeqCst) == 0 && !pinning::is_possible()).then_some(permit)
    }

    /// Whether a call waits for the decoy to go.
    pub fn is_revoked(&self) -> bool {
        self.0.is_revoked.load(SeqCst)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.end.store(0, SeqCst);
    }
}

/// Asks the preloaded library, if it is there, to announce the program's calls.
pub fn listen() {
    static HOOKS: ManagementHooks = ManagementHooks { before: before_call, after: after_call };
    CALLS_ARE_ANNOUNCED.store(heap::watch_management(&HOOKS), SeqCst);
}

/// A forked child has none of the threads whose calls were under way.
pub fn forget_parent() {
    CALLS_UNDER_WAY.store(0, SeqCst);
}

extern "C" fn before_call(number: usize, first: usize, second: usize, third: usize, fourth: usize) -> bool {
    let call = SystemCall { number, arguments: [first, second, third, fourth] };
    // The calls that make and remove decoys come by here too.
    let Some(scope) = call.scope().filter(|_| !holds_lock()) else { return false };
    CALLS_UNDER_WAY.fetch_add(1, SeqCst);
    let bytes = match scope {
        Scope::Bytes(bytes) => bytes,
        Scope::Everything => 0..usize::MAX,
        Scope::EverythingForGood => {
            pinning::note_possible();
            0..usize::MAX
        }
    };
    let mut must_wait = false;
    for slot in SLOTS[..USED_SLOTS.load(SeqCst)].iter().filter(|slot| overlap(&slot.pages(), &bytes)) {
        slot.is_revoked.store(true, SeqCst);
        must_wait = true;
    }
    if must_wait {
        reporter::check_now();
    }
    true
}

extern "C" fn after_call() {
    // It is 0 already if a signal handler has forked during the call, and this is the child.
    let _ = CALLS_UNDER_WAY.fetch_update(SeqCst, SeqCst, |calls| calls.checked_sub(1));
}
