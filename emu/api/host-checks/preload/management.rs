//! Stands in front of the C library's functions that manage memory, and announces each call to the driver.
//!
//! The driver can then take its decoys out of the way. These functions take only integers and pointers, so one
//! signature forwards them all: an argument that was not passed is a word that nobody looks at.

use super::{Pointer, RTLD_NEXT, dlsym};
use core::ffi::{c_char, c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const ENOSYS: c_int = 38;
const CLONE: usize = number(56, 220);

unsafe extern "C" {
    fn dlerror() -> *const c_char;
    fn __errno_location() -> *mut c_int;
}

#[repr(C)]
struct Hooks {
    /// Takes a system call's number and its first arguments. It answers whether `after` must be called.
    before: extern "C" fn(usize, usize, usize, usize, usize) -> bool,
    after: extern "C" fn(),
}

static HOOKS: AtomicPtr<Hooks> = AtomicPtr::new(null_mut());

type Function = unsafe extern "C" fn(usize, ...) -> isize;

/// A system call's number on this processor.
const fn number(on_x86_64: usize, on_aarch64: usize) -> usize {
    if cfg!(target_arch = "x86_64") { on_x86_64 } else { on_aarch64 }
}

/// A function that one of ours stands in front of.
struct Next {
    /// It ends in a zero.
    name: &'static str,
    address: AtomicPtr<c_void>,
}

impl Next {
    /// `None` if the C library is too old to have it.
    fn get(&self) -> Option<Function> {
        if self.address.load(Relaxed).is_null() {
            self.look_up();
        }
        // SAFETY: the address is null, or that of a function that takes only integers and pointers.
        unsafe { core::mem::transmute::<Pointer, Option<Function>>(self.address.load(Relaxed)) }
    }

    #[cold]
    fn look_up(&self) {
        // SAFETY: the name is a C string.
        let address = unsafe { dlsym(RTLD_NEXT, self.name.as_ptr().cast()) };
        if address.is_null() {
            // SAFETY: it has no preconditions. The program must not find an error of ours there.
            unsafe { dlerror() };
        }
        self.address.store(address, Relaxed);
    }
}

/// Defines each function, given the system call that it amounts to: its number, and then its first arguments.
macro_rules! announce {
    (|$a:ident, $b:ident, $c:ident, $d:ident, $e:ident| $($name:ident => $call:expr,)*) => {
        $(
            #[allow(non_snake_case)]
            mod $name {
                use super::*;

                pub static NEXT: Next = Next { name: concat!(stringify!($name), "\0"), address: AtomicPtr::new(null_mut()) };

                #[unsafe(no_mangle)]
                unsafe extern "C" fn $name($a: usize, $b: usize, $c: usize, $d: usize, $e: usize, f: usize, g: usize) -> isize {
                    // SAFETY: the caller keeps the contract of the function that this stands in for.
                    unsafe { forward(&NEXT, $call, [$a, $b, $c, $d, $e, f, g]) }
                }
            }
        )*

        /// A signal handler may call these functions, and must not call `dlsym`.
        extern "C" fn look_up_all() {
            $($name::NEXT.look_up();)*
        }
    };
}

announce! {
    |a, b, c, d, e|
    madvise => [number(28, 233), a, b, c, d],
    posix_madvise => [number(28, 233), a, b, c, d],
    process_madvise => [440, a, b, c, d],
    mlock => [number(149, 228), a, b, c, d],
    mlock2 => [number(325, 284), a, b, c, d],
    munlock => [number(150, 229), a, b, c, d],
    mlockall => [number(151, 230), a, b, c, d],
    munlockall => [number(152, 231), a, b, c, d],
    mprotect => [number(10, 226), a, b, c, d],
    pkey_mprotect => [number(329, 288), a, b, c, d],
    mseal => [462, a, b, c, d],
    mremap => [number(25, 216), a, b, c, d],
    mincore => [number(27, 232), a, b, c, d],
    msync => [number(26, 227), a, b, c, d],
    prctl => [number(157, 167), a, b, c, d],
    ioctl => [number(16, 29), a, b, c, d],
    setsockopt => [number(54, 208), a, b, c, d],
    clone => [CLONE, c, 0, 0, 0],
    _Fork => [CLONE, 0, 0, 0, 0],
    syscall => [a, b, c, d, e],
}

#[used]
#[unsafe(link_section = ".init_array")]
static INITIALISER: extern "C" fn() = look_up_all;

/// # Safety
/// The arguments must suit the function.
#[inline(always)]
unsafe fn forward(next: &Next, call: [usize; 5], [a, b, c, d, e, f, g]: [usize; 7]) -> isize {
    // SAFETY: the caller vouches for the arguments, hooks last for ever, and each thread has an `errno`.
    unsafe {
        let Some(next) = next.get() else {
            *__errno_location() = ENOSYS;
            return -1;
        };
        let hooks = HOOKS.load(Acquire).as_ref();
        let Some(hooks) = hooks.filter(|hooks| (hooks.before)(call[0], call[1], call[2], call[3], call[4])) else {
            return next(a, b, c, d, e, f, g);
        };
        let result = next(a, b, c, d, e, f, g);
        (hooks.after)();
        result
    }
}

#[unsafe(no_mangle)]
extern "C" fn wavegrind_watch_management(hooks: &'static Hooks) {
    HOOKS.store(core::ptr::from_ref(hooks).cast_mut(), Release);
}
