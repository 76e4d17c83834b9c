//! Stops a thread as it touches a decoy, to learn the byte and the line, and to report before the program can crash.
//!
//! This uses `userfaultfd`, which takes a privilege. The kind that needs none is of no use: under it, a system call
//! that is handed a decoy fails. Without it a touch is still found, from the marks that it leaves.
#![allow(unsafe_code)]

use super::reporter;
use super::unwind::{self, Activity};
use crate::descriptor::Descriptor;
use crate::heap;
use linux_raw_sys::general::{
    UFFD_FEATURE_EXACT_ADDRESS, UFFD_FEATURE_MINOR_SHMEM, UFFD_FEATURE_THREAD_ID, UFFD_PAGEFAULT_FLAG_WRITE,
    UFFDIO_REGISTER_MODE_MINOR, UFFDIO_REGISTER_MODE_MISSING, uffd_msg, uffdio_api, uffdio_range, uffdio_register,
};
use linux_raw_sys::ioctl::{UFFDIO_API, UFFDIO_REGISTER, UFFDIO_UNREGISTER, UFFDIO_WAKE};
use std::ops::Range;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use wavegrind_threads::Thread;

const API_VERSION: u64 = 0xaa;
const POLL_MILLISECONDS: i32 = 1000;

/// Only locked under the checks' lock, so no fork finds it held.
static STATE: Mutex<State> = Mutex::new(State { queue: None, stopped: Vec::new() });

struct State {
    /// `None` until it is first needed. The listening thread owns it.
    queue: Option<Weak<FaultQueue>>,
    /// The address and the cause of each fault whose thread waits.
    stopped: Vec<(usize, Activity)>,
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl State {
    fn queue(&self) -> Option<Arc<FaultQueue>> {
        self.queue.as_ref()?.upgrade()
    }
}

/// From now on a thread that touches this decoy waits, if the system allows that.
pub fn catch_in(pages: &Range<usize>) {
    // A minor fault is one on a page that the file has, and the page tables do not.
    register(pages, UFFDIO_REGISTER_MODE_MINOR);
}

/// The same for anonymous pages that have never been touched. Says whether the system allows it.
pub fn catch_in_empty(pages: &Range<usize>) -> bool {
    register(pages, UFFDIO_REGISTER_MODE_MISSING)
}

fn register(pages: &Range<usize>, mode: u32) -> bool {
    let queue = state().queue.get_or_insert_with(|| listen().unwrap_or_default()).upgrade();
    let request = uffdio_register { range: range(pages), mode: mode.into(), ioctls: 0 };
    queue.is_some_and(|queue| queue.control(UFFDIO_REGISTER, request))
}

/// Lets all threads touch these pages, also those that wait in them.
pub fn stop_catching_in(pages: &Range<usize>) {
    state().queue().inspect(|queue| _ = queue.control(UFFDIO_UNREGISTER, range(pages)));
    resume_in(pages);
}

/// The address and the cause of the first fault that waits in these pages.
pub fn first_in(pages: &Range<usize>) -> Option<(usize, Activity)> {
    first_where(|address| pages.contains(&address))
}

pub fn first_where(is_wanted: impl Fn(usize) -> bool) -> Option<(usize, Activity)> {
    let mut state = state();
    if let Some(queue) = state.queue() {
        let faults = std::iter::from_fn(|| queue.next_fault());
        state.stopped.extend(faults.map(|(address, thread, writes)| (address, unwind::activity_of(thread, writes))));
    }
    state.stopped.iter().find(|&&(address, _)| is_wanted(address)).cloned()
}

/// Has the threads that wait in these pages try again.
pub fn resume_in(pages: &Range<usize>) {
    let mut state = state();
    state.stopped.retain(|(address, _)| !pages.contains(address));
    if let Some(queue) = state.queue() {
        queue.control(UFFDIO_WAKE, range(pages));
    }
}

/// That of our own `userfaultfd`.
pub fn descriptor() -> Option<RawFd> {
    state().queue()?.0.number()
}

/// In a forked child, the queue is the parent's and its owner is gone.
pub fn forget_parent() {
    let mut state = state();
    state.queue().inspect(|queue| queue.0.close());
    *state = State { queue: None, stopped: Vec::new() };
}

fn range(pages: &Range<usize>) -> uffdio_range {
    uffdio_range { start: pages.start as u64, len: pages.len() as u64 }
}

/// Starts the thread that has faults reported.
///
/// It takes no lock, since a stopped thread may hold any. If the report does not come, it closes the queue, which lets
/// every thread go on.
fn listen() -> Option<Weak<FaultQueue>> {
    // LeakSanitizer stops all threads, ours too, and then reads the heap.
    if heap::has_leak_sanitizer() {
        return None;
    }
    let queue = Arc::new(FaultQueue::open()?);
    let handle = Arc::downgrade(&queue);
    let listener = move || while queue.await_fault() && reporter::check_now() {};
    Thread::new("fault").spawn(listener).ok().map(|_| handle)
}

/// A `userfaultfd`. Each has an inode of its own.
struct FaultQueue(Descriptor);

impl FaultQueue {
    fn open() -> Option<Self> {
        // SAFETY: the call touches no memory.
        let number = unsafe { libc::syscall(libc::SYS_userfaultfd, libc::O_CLOEXEC | libc::O_NONBLOCK) } as RawFd;
        // SAFETY: the new descriptor has no other owner.
        let opened = (number >= 0).then(|| unsafe { OwnedFd::from_raw_fd(number) })?;
        let queue = Self(Descriptor::new(opened)?);
        let features = UFFD_FEATURE_MINOR_SHMEM | UFFD_FEATURE_THREAD_ID | UFFD_FEATURE_EXACT_ADDRESS;
        queue
            .control(UFFDIO_API, uffdio_api { api: API_VERSION, features: features.into(), ioctls: 0 })
            .then_some(queue)
    }

    fn control<T>(&self, request: u32, mut argument: T) -> bool {
        assert_eq!(request as usize >> 16 & 0x3fff, size_of::<T>(), "a request's number has its argument's size");
        // SAFETY: the argument has the size that the request reads and writes.
        self.0.number().is_some_and(|number| unsafe { libc::ioctl(number, request.into(), &raw mut argument) } == 0)
    }

    /// Also returns now and then with no fault. False once the program has closed the queue.
    fn await_fault(&self) -> bool {
        let Some(number) = self.0.number() else { return false };
        let mut awaited = libc::pollfd { fd: number, events: libc::POLLIN, revents: 0 };
        // SAFETY: the list has one entry.
        unsafe { libc::poll(&mut awaited, 1, POLL_MILLISECONDS) };
        true
    }

    /// Its address, its thread's id, and whether it is a write's.
    fn next_fault(&self) -> Option<(usize, u32, bool)> {
        let number = self.0.number()?;
        // SAFETY: a message is all numbers, the read has room for one, and we have asked for no events but faults.
        unsafe {
            let mut message: uffd_msg = std::mem::zeroed();
            let has_read = libc::read(number, (&raw mut message).cast(), size_of::<uffd_msg>()) > 0;
            let fault = message.arg.pagefault;
            let writes = fault.flags & u64::from(UFFD_PAGEFAULT_FLAG_WRITE) != 0;
            has_read.then_some((fault.address as usize, fault.feat.ptid, writes))
        }
    }
}
