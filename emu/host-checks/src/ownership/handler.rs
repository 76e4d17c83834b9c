//! Our handler for `SIGSEGV`. It is installed only while pages are protected, and passes on every fault but ours.
//!
//! The program may install a handler over ours, and pass faults on to us in turn. Were we to go in front of that one
//! with the same function, a fault would circle for ever. So each action that we displace gets a function of its own.
#![allow(unsafe_code)]

use super::guard;
use libc::{SA_RESETHAND, SA_SIGINFO, SIG_DFL, SIG_IGN, SIGSEGV, sigaction, siginfo_t};
use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// The code of a fault on a page that is mapped.
const SEGV_ACCERR: c_int = 2;
const HANDLERS: [Handler; 8] =
    [handle::<0>, handle::<1>, handle::<2>, handle::<3>, handle::<4>, handle::<5>, handle::<6>, handle::<7>];

/// What each of our handlers stands in front of.
static DISPLACED: [OnceLock<sigaction>; HANDLERS.len()] = [const { OnceLock::new() }; HANDLERS.len()];
static USERS: AtomicUsize = AtomicUsize::new(0);

/// Keeps our handler in place. It is made and dropped under the checks' lock.
pub struct Installed(());

impl Installed {
    pub fn new() -> Option<Self> {
        let present = present_action();
        if displaced_by(&present).is_none() {
            let is_same =
                |other: &sigaction| other.sa_sigaction == present.sa_sigaction && other.sa_flags == present.sa_flags;
            let index = DISPLACED.iter().position(|slot| is_same(slot.get_or_init(|| present)))?;
            // The displaced handler must find the mask and the stack that it asked for.
            let sa_flags = present.sa_flags & !SA_RESETHAND | SA_SIGINFO;
            set_action(&sigaction { sa_sigaction: HANDLERS[index] as usize, sa_flags, ..present });
        }
        USERS.fetch_add(1, SeqCst);
        Some(Self(()))
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        if USERS.fetch_sub(1, SeqCst) == 1
            && let Some(displaced) = displaced_by(&present_action())
        {
            set_action(displaced);
        }
    }
}

pub fn program_handles_faults() -> bool {
    let present = present_action();
    !matches!(displaced_by(&present).unwrap_or(&present).sa_sigaction, SIG_DFL | SIG_IGN)
}

/// `None` unless the action is ours.
fn displaced_by(action: &sigaction) -> Option<&'static sigaction> {
    DISPLACED[HANDLERS.iter().position(|&handler| handler as usize == action.sa_sigaction)?].get()
}

fn present_action() -> sigaction {
    // SAFETY: zeros are a valid action, and the call only fills it in.
    unsafe {
        let mut action = std::mem::zeroed();
        sigaction(SIGSEGV, null(), &mut action);
        action
    }
}

fn set_action(action: &sigaction) {
    // SAFETY: the handler is ours, or one that the program had installed.
    unsafe { sigaction(SIGSEGV, action, null_mut()) };
}

extern "C" fn handle<const INDEX: usize>(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the system describes the signal and the interrupted thread, and each thread has its `errno`.
    let is_ours = unsafe {
        let errno = *libc::__errno_location();
        let is_ours = info.as_ref().zip(context.cast::<libc::ucontext_t>().as_ref()).is_some_and(|(info, context)| {
            info.si_code == SEGV_ACCERR && guard::handle_fault(info.si_addr().addr(), instruction(context))
        });
        *libc::__errno_location() = errno;
        is_ours
    };
    if let Some(displaced) = DISPLACED[INDEX].get().filter(|_| !is_ours) {
        pass_on(displaced, signal, info, context);
    }
}

/// Does what the system would have done without us.
fn pass_on(action: &sigaction, signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the description is the system's, and the flags say which type the program's handler has.
    unsafe {
        let was_sent = info.as_ref().is_some_and(|info| info.si_code <= 0);
        match action.sa_sigaction {
            SIG_IGN if was_sent => {}
            SIG_DFL | SIG_IGN => {
                set_action(action);
                // A real fault happens again by itself.
                if was_sent {
                    libc::raise(signal);
                }
            }
            handler => {
                if action.sa_flags & SA_RESETHAND != 0 {
                    set_action(&sigaction { sa_sigaction: SIG_DFL, ..*action });
                }
                if action.sa_flags & SA_SIGINFO != 0 {
                    std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
                } else {
                    std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal);
                }
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn instruction(context: &libc::ucontext_t) -> usize {
    context.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
}

#[cfg(target_arch = "aarch64")]
fn instruction(context: &libc::ucontext_t) -> usize {
    context.uc_mcontext.pc as usize
}
