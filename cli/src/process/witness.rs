//! Tells a signal that was sent to the tool alone from one that was sent to its whole process group.
//!
//! Nothing in a signal says which it was. So an idle child of the same group blocks all signals, and has one
//! pending only if the group got it.
#![allow(unsafe_code)]

use rustix::process::Pid;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// A service manager signals the processes of a job one after another.
const SENDER_DELAY: Duration = Duration::from_millis(10);

/// With no child, it has received nothing, and every signal is passed on.
pub struct Witness {
    child: Option<Child>,
    /// What earlier children had pending, and has not been asked about. Signal `n` is bit `n - 1`.
    pending: u64,
}

impl Witness {
    pub fn start() -> Self {
        Self { child: spawn(), pending: 0 }
    }

    pub fn id(&self) -> Option<Pid> {
        self.child.as_ref().map(Pid::from_child)
    }

    /// Whether it has received a signal since it was last asked about that one.
    pub fn has_received(&mut self, signal: i32) -> bool {
        std::thread::sleep(SENDER_DELAY);
        // Only a new process has nothing pending.
        let earlier = std::mem::replace(&mut self.child, spawn());
        self.pending |= earlier.as_ref().and_then(pending_signals).unwrap_or(0);
        earlier.into_iter().for_each(end);
        let bit = 1 << (signal - 1);
        let has_received = self.pending & bit != 0;
        self.pending &= !bit;
        has_received
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        self.child.take().into_iter().for_each(end);
    }
}

/// It is not a copy of the tool, which `pkill wavegrind` would signal too. It ends with its input, so with us.
fn spawn() -> Option<Child> {
    let mut command = Command::new("cat");
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let block_signals = || {
        // SAFETY: `sigfillset` initialises the set.
        unsafe {
            let mut all = std::mem::zeroed();
            libc::sigfillset(&raw mut all);
            libc::sigprocmask(libc::SIG_BLOCK, &raw const all, std::ptr::null_mut());
        }
        Ok(())
    };
    // SAFETY: both calls are allowed between `fork` and `exec`.
    unsafe { command.pre_exec(block_signals) }.spawn().ok()
}

fn pending_signals(child: &Child) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
    u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("ShdPnd:"))?.trim(), 16).ok()
}

fn end(mut child: Child) {
    // Waiting closes its input. It fails only if the child has been reaped with the program's orphans.
    let _ = child.wait();
}
