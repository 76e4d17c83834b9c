//! Passes a thread's place in the order to a thread that it creates.
//!
//! The new thread must fetch it. Its creator cannot even read its id, whose memory the thread may have freed by then.

use super::order::{acquire, release};
use core::ffi::c_int;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

type ThreadFunction = unsafe extern "C" fn(usize) -> usize;

/// What a thread that has not started yet is to run. Its address is also the key of a clock.
pub struct Handover {
    /// 0 while it is free.
    function: AtomicUsize,
    argument: AtomicUsize,
}

/// They are not allocated, since an allocator may create threads.
static HANDOVERS: [Handover; 1024] =
    [const { Handover { function: AtomicUsize::new(0), argument: AtomicUsize::new(0) } }; 1024];

unsafe extern "C" {
    safe fn sched_yield() -> c_int;
}

impl Handover {
    /// `create` takes the `arguments`, among which the thread's function is at `position`, and its argument next.
    pub fn create_thread(
        mut arguments: [usize; 4],
        position: usize,
        create: impl FnOnce([usize; 4]) -> c_int,
    ) -> c_int {
        let Some([function, argument]) = arguments.get_mut(position..position + 2) else { return create(arguments) };
        let handover = Self::take(*function);
        handover.argument.store(*argument, Relaxed);
        release(handover.key());
        *function = (Self::start as unsafe extern "C" fn(&Self) -> usize) as usize;
        *argument = handover.key();
        let status = create(arguments);
        if status != 0 {
            handover.function.store(0, Release);
        }
        status
    }

    fn take(function: usize) -> &'static Self {
        // In turn, since a clock keeps what its earlier users have left in it.
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        loop {
            let handover = &HANDOVERS[NEXT.fetch_add(1, Relaxed) % HANDOVERS.len()];
            if handover.function.compare_exchange(0, function, Acquire, Relaxed).is_ok() {
                return handover;
            }
            sched_yield();
        }
    }

    fn key(&self) -> usize {
        core::ptr::from_ref(self).expose_provenance()
    }

    /// # Safety
    /// Only the thread that it was taken for may call this, once.
    unsafe extern "C" fn start(&self) -> usize {
        acquire(self.key());
        let argument = self.argument.load(Relaxed);
        let function = self.function.swap(0, Release);
        // SAFETY: the program has passed it as a thread's function. C11's return an `int`, in the same register.
        unsafe { core::mem::transmute::<usize, ThreadFunction>(function)(argument) }
    }
}
