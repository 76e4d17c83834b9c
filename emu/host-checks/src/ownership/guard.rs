//! Finds reads and writes by protecting the pages that lie wholly inside a claim.
//!
//! A correct program never touches them, so it never notices. The first fault opens the pages, and waits while another
//! thread reports it: a signal handler can do little itself, and the program may be about to abort.
#![allow(unsafe_code)]

use super::handler::Installed;
use crate::memory::{self, PAGE};
use crate::{bounds, heap};
use std::ffi::c_int;
use std::ops::Range;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize};
use std::thread::{self, Thread};
use std::time::Duration;
use wavegrind_session::HostStack;

/// Protecting takes time for each page, so the rest of a larger claim is only compared.
const MAX_BYTES: usize = 16 << 20;
const FRAMES: usize = 24;
/// How many milliseconds a fault waits to be reported.
const PATIENCE: usize = 2000;
/// Walking the stack needs more room than a small alternate signal stack has.
const ROOMY_STACK: usize = 24 << 10;

const FREE: u8 = 0;
const ARMED: u8 = 1;
const FAULTING: u8 = 2;
const FAULTED: u8 = 3;

/// What the signal handler knows of a guard.
struct Slot {
    state: AtomicU8,
    start: AtomicUsize,
    end: AtomicUsize,
    /// Whether a fault may still arrive that happened just before the guard was lifted.
    may_be_late: AtomicBool,
    address: AtomicUsize,
    frames: [AtomicUsize; FRAMES],
}

static SLOTS: [Slot; 64] = [const {
    Slot {
        state: AtomicU8::new(FREE),
        start: AtomicUsize::new(0),
        end: AtomicUsize::new(0),
        may_be_late: AtomicBool::new(false),
        address: AtomicUsize::new(0),
        frames: [const { AtomicUsize::new(0) }; FRAMES],
    }
}; 64];

/// The thread to wake after a fault.
static REPORTER: AtomicPtr<Thread> = AtomicPtr::new(null_mut());

pub struct Fault {
    pub address: usize,
    pub stack: HostStack,
}

/// Guards are made and lifted under the checks' lock.
pub struct Guard {
    slot: &'static Slot,
    _handler: Installed,
}

impl Guard {
    /// `None` if no page can safely be protected. `is_ours` says that the bytes are a memory object's own.
    pub fn new(bytes: Range<usize>, is_ours: bool) -> Option<Self> {
        let start = bytes.start.next_multiple_of(*PAGE);
        let pages = start..(bytes.end / *PAGE * *PAGE).min(start + MAX_BYTES);
        if pages.is_empty() || !is_ours && !is_plain_data(&pages) {
            return None;
        }
        let slot = SLOTS.iter().find(|slot| slot.state.load(SeqCst) == FREE)?;
        let guard = Self { slot, _handler: Installed::new()? };
        crate::process::need_reporter();
        heap::watch_output(touch_guarded);
        slot.start.store(pages.start, SeqCst);
        slot.end.store(pages.end, SeqCst);
        slot.state.store(ARMED, SeqCst);
        slot.protect(libc::PROT_NONE).then_some(guard)
    }

    pub fn pages(&self) -> Range<usize> {
        self.slot.pages()
    }

    pub fn has_faulted(&self) -> bool {
        self.slot.state.load(SeqCst) == FAULTED
    }

    pub fn lift(self) -> Option<Fault> {
        self.disarm().then(|| {
            let frames = self.slot.frames.iter().map(|frame| frame.load(SeqCst)).take_while(|&frame| frame != 0);
            Fault { address: self.slot.address.load(SeqCst), stack: frames.collect() }
        })
    }

    /// Says whether there has been a fault.
    fn disarm(&self) -> bool {
        if self.slot.state.load(SeqCst) == ARMED {
            self.slot.protect(libc::PROT_READ | libc::PROT_WRITE);
            self.slot.may_be_late.store(true, SeqCst);
        }
        loop {
            match self.slot.state.compare_exchange(ARMED, FREE, SeqCst, SeqCst) {
                Err(FAULTING) => thread::yield_now(),
                Err(FAULTED) => {
                    self.slot.state.store(FREE, SeqCst);
                    return true;
                }
                _ => return false,
            }
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.disarm();
    }
}

/// Whether the pages are readable, writable and no more, and not a stack, on which a fault could not be handled.
fn is_plain_data(pages: &Range<usize>) -> bool {
    if memory::is_on_this_stack(pages.start) {
        return false;
    }
    if heap::block(pages.start).is_some() || bounds::variable(pages.start).is_some() {
        return memory::is_surely_accessible(pages, true);
    }
    let areas = memory::areas().unwrap_or_default();
    areas.iter().any(|area| {
        area.permissions == "rw-p" && !area.is_stack && area.bytes.contains(&pages.start) && pages.end <= area.bytes.end
    })
}

/// Takes the fault that a system call would not, so that it is reported and the call succeeds.
extern "C" fn touch_guarded(start: usize, size: usize) {
    let bytes = start..start.saturating_add(size);
    let guarded = SLOTS.iter().filter(|slot| slot.state.load(SeqCst) == ARMED).map(Slot::pages);
    for pages in guarded.filter(|pages| size > 0 && memory::overlap(pages, &bytes)) {
        // SAFETY: the program is about to read this byte itself, and the handler opens its page.
        unsafe { with_exposed_provenance_mut::<u8>(start.max(pages.start)).read_volatile() };
    }
}

pub fn is_guarded(address: usize) -> bool {
    SLOTS.iter().any(|slot| slot.pages().contains(&address))
}

/// Has this thread woken after each fault.
pub fn report_on(thread: Thread) {
    REPORTER.store(Box::into_raw(Box::new(thread)), SeqCst);
}

/// Called in the signal handler. Says whether the fault was ours, so that the access can be tried again.
pub fn handle_fault(address: usize, instruction: usize) -> bool {
    let slots = || SLOTS.iter().filter(|slot| slot.pages().contains(&address));
    let Some(slot) = slots().find(|slot| slot.state.load(SeqCst) != FREE) else {
        return slots().any(|slot| slot.may_be_late.swap(false, SeqCst));
    };
    if slot.state.compare_exchange(ARMED, FAULTING, SeqCst, SeqCst).is_ok() {
        slot.address.store(address, SeqCst);
        slot.protect(libc::PROT_READ | libc::PROT_WRITE);
        slot.may_be_late.store(true, SeqCst);
        slot.record_stack(instruction);
        slot.state.store(FAULTED, SeqCst);
        await_report();
    }
    true
}

fn await_report() {
    // SAFETY: what `report_on` stores is never freed.
    let Some(reporter) = (unsafe { REPORTER.load(SeqCst).as_ref() }) else { return };
    let round = crate::process::REPORT_ROUNDS.load(SeqCst);
    // The round that is under way may have passed this guard already.
    for _ in (0..PATIENCE).take_while(|_| crate::process::REPORT_ROUNDS.load(SeqCst) < round + 2) {
        reporter.unpark();
        thread::sleep(Duration::from_millis(1));
    }
}

impl Slot {
    fn pages(&self) -> Range<usize> {
        self.start.load(SeqCst)..self.end.load(SeqCst)
    }

    fn protect(&self, protection: c_int) -> bool {
        let pages = self.pages();
        // SAFETY: the pages hold nothing but the claim's bytes, and the handler opens them for whoever touches them.
        unsafe { libc::mprotect(with_exposed_provenance_mut(pages.start), pages.len(), protection) == 0 }
    }

    fn record_stack(&self, instruction: usize) {
        let mut walked = [null_mut(); FRAMES];
        // SAFETY: both calls get room for what they write. Every command has walked the stack, so that needs no set-up.
        unsafe {
            let mut stack: libc::stack_t = std::mem::zeroed();
            libc::sigaltstack(std::ptr::null(), &mut stack);
            if stack.ss_flags & libc::SS_ONSTACK == 0 || stack.ss_size >= ROOMY_STACK {
                libc::backtrace(walked.as_mut_ptr(), FRAMES as c_int);
            }
        }
        let callers = walked.iter().map(|frame| frame.addr()).skip_while(|&frame| frame != instruction).skip(1);
        // Frames are taken for return addresses, which lie just past the instruction that they stand for.
        let frames = [instruction + 1].into_iter().chain(callers).chain(std::iter::repeat(0));
        self.frames.iter().zip(frames).for_each(|(cell, frame)| cell.store(frame, SeqCst));
    }
}
