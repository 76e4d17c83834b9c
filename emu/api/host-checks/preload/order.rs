//! Follows the order that locks, semaphores, barriers and the starts and ends of threads make between threads.
//!
//! Each thread and each such object has a vector clock, in a table by its address. Distant addresses may share one,
//! which adds order and never loses any. Until the driver has set a clock, each function only forwards its call.

use super::{Pointer, RTLD_NEXT, dlsym, mode};
use core::ffi::{c_char, c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

/// The driver's threads take turns at these.
const COMPONENTS: usize = 32;
const CLOCK_BITS: u32 = 13;
/// The key of a clock that all threads release to as they create another.
const CREATION: usize = 1;
const ENOSYS: c_int = 38;

static CLOCKS: [[AtomicU64; COMPONENTS]; 1 << CLOCK_BITS] =
    [const { [const { AtomicU64::new(0) }; COMPONENTS] }; 1 << CLOCK_BITS];
static USED_COMPONENTS: AtomicUsize = AtomicUsize::new(0);
static CREATIONS_UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

#[link(name = "c")]
unsafe extern "C" {
    safe fn pthread_self() -> usize;
    safe fn dlerror() -> *const c_char;
    fn dlvsym(handle: Pointer, name: *const c_char, version: *const c_char) -> Pointer;
}

fn clock(key: usize) -> &'static [AtomicU64; COMPONENTS] {
    &CLOCKS[key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - CLOCK_BITS)]
}

fn join(into: usize, from: usize) {
    for (into, from) in clock(into).iter().zip(clock(from)).take(USED_COMPONENTS.load(Relaxed)) {
        let time = from.load(Relaxed);
        if into.load(Relaxed) < time {
            into.fetch_max(time, Relaxed);
        }
    }
}

/// The key of this thread's clock. A new thread may run before its creator can pass it anything.
fn this_thread() -> usize {
    if CREATIONS_UNDER_WAY.load(SeqCst) > 0 {
        join(pthread_self(), CREATION);
    }
    pthread_self()
}

#[unsafe(no_mangle)]
extern "C" fn wavegrind_order_release(key: usize) {
    if USED_COMPONENTS.load(Relaxed) > 0 {
        join(key, this_thread());
    }
}

#[unsafe(no_mangle)]
extern "C" fn wavegrind_order_acquire(key: usize) {
    if USED_COMPONENTS.load(Relaxed) > 0 {
        join(pthread_self(), key);
    }
}

#[unsafe(no_mangle)]
extern "C" fn wavegrind_order_pass(into: usize, from: usize) {
    join(into, from);
}

#[unsafe(no_mangle)]
extern "C" fn wavegrind_order_time(key: usize, component: usize) -> u64 {
    clock(key)[component % COMPONENTS].load(Relaxed)
}

/// Raises this thread's time in one component to at least `time`, and returns it.
#[unsafe(no_mangle)]
extern "C" fn wavegrind_order_raise(component: usize, time: u64) -> u64 {
    let component = component % COMPONENTS;
    if USED_COMPONENTS.load(Relaxed) <= component {
        USED_COMPONENTS.fetch_max(component + 1, Relaxed);
    }
    clock(this_thread())[component].fetch_max(time, Relaxed).max(time)
}

use {wavegrind_order_acquire as acquire, wavegrind_order_release as release};

/// These functions take only integers and pointers, so one signature forwards them all.
type Function = unsafe extern "C" fn(usize, usize, usize, usize) -> c_int;

/// `name` ends in a zero.
#[cold]
fn look_up(name: &str) -> Pointer {
    mode();
    // SAFETY: the names are C strings.
    unsafe {
        let next = dlsym(RTLD_NEXT, name.as_ptr().cast());
        // Before glibc 2.36, `dlsym` gives the condition variables of 2002.
        let is_old = name.starts_with("pthread_cond") && next == dlvsym(RTLD_NEXT, name.as_ptr().cast(), c"GLIBC_2.2.5".as_ptr());
        let found = if is_old { dlvsym(RTLD_NEXT, name.as_ptr().cast(), c"GLIBC_2.3.2".as_ptr()) } else { next };
        // The program must not find an error of ours there.
        dlerror();
        found
    }
}

/// Defines groups of functions, each with what is done around the call.
macro_rules! follow {
    ($([$($name:ident),* $(,)?] => $around:expr,)*) => {
        $($(
            mod $name {
                use super::*;

                static NEXT: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

                pub fn next() -> Option<Function> {
                    if NEXT.load(Relaxed).is_null() {
                        NEXT.store(look_up(concat!(stringify!($name), "\0")), Relaxed);
                    }
                    // SAFETY: the address is null, or that of a function that takes only integers and pointers.
                    unsafe { core::mem::transmute::<Pointer, Option<Function>>(NEXT.load(Relaxed)) }
                }

                #[unsafe(no_mangle)]
                unsafe extern "C" fn $name(a: usize, b: usize, c: usize, d: usize) -> c_int {
                    let Some(next) = next() else { return ENOSYS };
                    // SAFETY: the caller keeps the contract of the function that this stands in for.
                    let call = || unsafe { next(a, b, c, d) };
                    if USED_COMPONENTS.load(Relaxed) == 0 && !$around.may_block_from_the_start() {
                        return call();
                    }
                    $around.run(a, b, call)
                }
            }
        )*)*

        /// A signal handler may post a semaphore, and must not call `dlsym`.
        extern "C" fn look_up_all() {
            $($($name::next();)*)*
        }
    };
}

/// What a function means for the order. Its first argument is the object.
#[derive(Clone, Copy)]
enum Effect {
    None,
    Acquires,
    Releases,
    /// Its second argument is the mutex.
    WaitsForCondition,
    MeetsAtBarrier,
    Creates,
}

impl Effect {
    /// The driver may set its first clock while such a call waits.
    fn may_block_from_the_start(self) -> bool {
        matches!(self, Self::Acquires | Self::WaitsForCondition | Self::MeetsAtBarrier)
    }

    #[inline(always)]
    fn run(self, object: usize, second: usize, call: impl FnOnce() -> c_int) -> c_int {
        match self {
            Self::Releases | Self::MeetsAtBarrier => release(object),
            Self::WaitsForCondition => release(second),
            Self::Creates => {
                release(CREATION);
                CREATIONS_UNDER_WAY.fetch_add(1, SeqCst);
            }
            Self::None | Self::Acquires => {}
        }
        let status = call();
        match self {
            Self::Acquires if status == 0 => acquire(object),
            Self::MeetsAtBarrier => acquire(object),
            Self::WaitsForCondition => acquire(second),
            Self::Creates => {
                if status == 0 {
                    // SAFETY: the call has just stored the new thread there.
                    release(unsafe { core::ptr::with_exposed_provenance::<usize>(object).read_volatile() });
                }
                CREATIONS_UNDER_WAY.fetch_sub(1, SeqCst);
            }
            _ => {}
        }
        status
    }
}

follow! {
    [
        pthread_mutex_lock, pthread_mutex_trylock, pthread_mutex_timedlock, pthread_mutex_clocklock,
        pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock,
        pthread_rwlock_wrlock, pthread_rwlock_trywrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock,
        pthread_spin_lock, pthread_spin_trylock, mtx_lock, mtx_trylock, mtx_timedlock,
        sem_wait, sem_trywait, sem_timedwait, sem_clockwait,
        pthread_join, pthread_tryjoin_np, pthread_timedjoin_np, pthread_clockjoin_np, thrd_join,
    ] => Effect::Acquires,
    [pthread_mutex_unlock, pthread_rwlock_unlock, pthread_spin_unlock, mtx_unlock, sem_post] => Effect::Releases,
    [pthread_cond_wait, pthread_cond_timedwait, pthread_cond_clockwait, cnd_wait, cnd_timedwait] => Effect::WaitsForCondition,
    [pthread_barrier_wait] => Effect::MeetsAtBarrier,
    [pthread_create, thrd_create] => Effect::Creates,
    // There are two versions of condition variables, and a program must not get some functions of each.
    [pthread_cond_init, pthread_cond_destroy, pthread_cond_signal, pthread_cond_broadcast] => Effect::None,
}

#[used]
#[unsafe(link_section = ".init_array")]
static INITIALISER: extern "C" fn() = look_up_all;
