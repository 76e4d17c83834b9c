//! Follows the order that locks, semaphores, barriers and the starts and ends of threads make between threads.
//!
//! Each thread and each such object has a vector clock, in a table by its address. Distant addresses may share one,
//! which adds order and never loses any. Until the driver has set a clock, each function only forwards its call.

use super::handover::Handover;
use super::{Pointer, RTLD_NEXT, dlsym, mode};
use core::ffi::{c_char, c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

/// The driver's threads take turns at these.
const COMPONENTS: usize = 32;
const CLOCK_BITS: u32 = 13;
const ENOSYS: c_int = 38;
/// The caller has the mutex nonetheless.
const EOWNERDEAD: c_int = 130;

static CLOCKS: [[AtomicU64; COMPONENTS]; 1 << CLOCK_BITS] =
    [const { [const { AtomicU64::new(0) }; COMPONENTS] }; 1 << CLOCK_BITS];
static USED_COMPONENTS: AtomicUsize = AtomicUsize::new(0);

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

#[unsafe(no_mangle)]
pub extern "C" fn wavegrind_order_release(key: usize) {
    if USED_COMPONENTS.load(Relaxed) > 0 {
        join(key, pthread_self());
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn wavegrind_order_acquire(key: usize) {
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
    clock(pthread_self())[component].fetch_max(time, Relaxed).max(time)
}

pub use {wavegrind_order_acquire as acquire, wavegrind_order_release as release};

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
        let is_old = name.starts_with("pthread_cond")
            && next == dlvsym(RTLD_NEXT, name.as_ptr().cast(), c"GLIBC_2.2.5".as_ptr());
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
                    let call = |[a, b, c, d]: [usize; 4]| unsafe { next(a, b, c, d) };
                    if USED_COMPONENTS.load(Relaxed) == 0 && !$around.may_block_from_the_start() {
                        return call([a, b, c, d]);
                    }
                    $around.run([a, b, c, d], call)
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
    /// With the position of the new thread's function, which its argument follows.
    Creates(usize),
}

impl Effect {
    /// The driver may set its first clock while such a call waits.
    fn may_block_from_the_start(self) -> bool {
        matches!(self, Self::Acquires | Self::WaitsForCondition | Self::MeetsAtBarrier)
    }

    #[inline(always)]
    fn run(self, arguments: [usize; 4], call: impl FnOnce([usize; 4]) -> c_int) -> c_int {
        let [object, second, ..] = arguments;
        match self {
            Self::Releases | Self::MeetsAtBarrier => release(object),
            Self::WaitsForCondition => release(second),
            Self::Creates(function) => return Handover::create_thread(arguments, function, call),
            Self::None | Self::Acquires => {}
        }
        let status = call(arguments);
        match self {
            Self::Acquires if matches!(status, 0 | EOWNERDEAD) => acquire(object),
            Self::MeetsAtBarrier => acquire(object),
            Self::WaitsForCondition => acquire(second),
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
    [pthread_create] => Effect::Creates(2),
    [thrd_create] => Effect::Creates(1),
    // There are two versions of condition variables, and a program must not get some functions of each.
    [pthread_cond_init, pthread_cond_destroy, pthread_cond_signal, pthread_cond_broadcast] => Effect::None,
}

#[used]
#[unsafe(link_section = ".init_array")]
static INITIALISER: extern "C" fn() = look_up_all;
