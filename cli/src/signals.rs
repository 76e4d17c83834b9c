//! The signals that would end the tool, held off while it has reports to write or temporary files to remove.

use anyhow::{Result, bail};
use libc::{SIGALRM, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ};
use signal_hook::flag;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

/// Those that `nohup` or a shell has not set to be ignored. The others stay so, also for the program.
static ENDING: LazyLock<Vec<i32>> =
    LazyLock::new(|| [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal)).collect());

/// Those, and the ones that are the program's own business, which it may send to its whole process group.
pub static PASSED_ON: LazyLock<Vec<i32>> = LazyLock::new(|| {
    let programs_own = [SIGUSR1, SIGUSR2, SIGALRM].into_iter().filter(|&signal| !is_ignored(signal));
    ENDING.iter().copied().chain(programs_own).collect()
});

static HANDLING: LazyLock<Handling> = LazyLock::new(Handling::install);

struct Handling {
    ends_us: Arc<AtomicBool>,
    /// The latest signal, or 0.
    received: Arc<AtomicUsize>,
}

impl Handling {
    fn install() -> Self {
        let ends_us = Arc::new(AtomicBool::new(true));
        let received = Arc::default();
        for &signal in ENDING.iter() {
            flag::register_conditional_default(signal, ends_us.clone())
                .and_then(|_| flag::register_usize(signal, Arc::clone(&received), signal as usize))
                .expect("these signals can be caught");
        }
        Self { ends_us, received }
    }
}

/// While one of these lives, a signal is only noted.
pub struct Signals {
    ended_us: bool,
}

impl Signals {
    pub fn hold() -> Self {
        Self { ended_us: HANDLING.ends_us.swap(false, SeqCst) }
    }

    pub fn received(&self) -> Option<i32> {
        Some(HANDLING.received.load(SeqCst) as i32).filter(|&signal| signal != 0)
    }

    /// For after a program has run: Ctrl-C was meant for it, and what it has done so far is still wanted.
    pub fn forget_interrupt(&self) {
        let _ = HANDLING.received.compare_exchange(SIGINT as usize, 0, SeqCst, SeqCst);
    }

    pub fn check(&self) -> Result<()> {
        self.received().map_or(Ok(()), |signal| bail!("interrupted by {}", name(signal)))
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        HANDLING.ends_us.store(self.ended_us, SeqCst);
    }
}

pub fn name(signal: i32) -> String {
    signal_hook::low_level::signal_name(signal).map_or(format!("signal {signal}"), String::from)
}

/// As a shell gives it for a process that the signal has ended.
pub fn exit_status(signal: i32) -> u8 {
    128 + signal as u8
}

/// Makes a write past `ulimit -f` fail with an error, in place of killing the tool. The program is not affected.
pub fn survive_size_limit() {
    if !is_ignored(SIGXFSZ) {
        flag::register(SIGXFSZ, Arc::default()).expect("this signal can be caught");
    }
}

static PIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);

/// Rust ignores SIGPIPE before `main` and resets it in each child, so its first disposition is noted earlier still.
#[used]
#[allow(unsafe_code)]
#[unsafe(link_section = ".init_array")]
static NOTE_PIPE: extern "C" fn() = {
    extern "C" fn note() {
        PIPE_WAS_IGNORED.store(is_ignored(SIGPIPE), SeqCst);
    }
    note
};

/// Has the program ignore SIGPIPE if it would without the tool in front of it.
#[allow(unsafe_code)]
pub fn restore_pipe(command: &mut Command) {
    let ignore = || {
        // SAFETY: it installs no handler.
        unsafe { libc::signal(SIGPIPE, libc::SIG_IGN) };
        Ok(())
    };
    if PIPE_WAS_IGNORED.load(SeqCst) {
        // SAFETY: `signal` is allowed between `fork` and `exec`.
        unsafe { command.pre_exec(ignore) };
    }
}

/// Has a child take signals although it is started from one of our threads, which block them.
#[allow(unsafe_code)]
pub fn unblock_in(command: &mut Command) {
    let unblock = || {
        // SAFETY: zeros are a valid `sigset_t`, which `sigemptyset` fills in before it is used.
        unsafe {
            let mut none: libc::sigset_t = std::mem::zeroed();
            libc::sigemptyset(&raw mut none);
            libc::sigprocmask(libc::SIG_SETMASK, &raw const none, std::ptr::null_mut());
        }
        Ok(())
    };
    // SAFETY: both calls are allowed between `fork` and `exec`.
    unsafe { command.pre_exec(unblock) };
}

#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills in the present one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
