//! Starts the user's program with the emulator as its only OpenCL platform, and waits for it.

use crate::signals::{self, Signals};
use anyhow::{Context, Result};
use libc::{SIGCHLD, SIGINT, SIGQUIT};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, thread};
use wavegrind_passthrough::LOADER_VARIABLES;

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The command for a program and its arguments, under the run that owns `folder`.
pub fn command(program: &[OsString], folder: &Path) -> Result<Command> {
    // Some loaders need the final slash.
    let vendors = folder.join("vendors/");
    let driver = env::current_exe().context("cannot find wavegrind's own file")?;
    fs::create_dir(&vendors)
        .and_then(|()| fs::write(vendors.join("wavegrind.icd"), [driver.as_os_str().as_bytes(), b"\n"].concat()))
        .with_context(|| format!("cannot register the driver in {}", vendors.display()))?;

    let (name, arguments) = program.split_first().context("no program is given")?;
    let mut command = Command::new(name);
    let nested = env::var_os(wavegrind_session::VARIABLE).is_some();
    for (variable, kept) in LOADER_VARIABLES {
        command.env_remove(variable).envs(env::var_os(variable).filter(|_| !nested).map(|value| (kept, value)));
    }
    // It counts among the real platforms, and ours is now the only one.
    command.env_remove("OCL_ICD_DEFAULT_PLATFORM");
    command.args(arguments).env("OCL_ICD_VENDORS", vendors).env(wavegrind_session::VARIABLE, folder);
    Ok(command)
}

/// Runs a command to its end, calling `poll` now and then. Signals that would end us go to it instead.
pub fn supervise(mut command: Command, held: &Signals, mut poll: impl FnMut()) -> Result<ExitStatus> {
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(signals::ENDING.iter().chain(&[SIGCHLD]))?;
    held.check()?;
    let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let (sender, received) = mpsc::channel();
    thread::spawn(move || signals.forever().try_for_each(|info| sender.send((info.si_signo, info.si_code))));
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        match received.recv_timeout(POLL_INTERVAL) {
            // The terminal sends its keys' signals to the program too.
            Ok((SIGCHLD, _) | (SIGINT | SIGQUIT, libc::SI_KERNEL)) => {}
            Ok((signal, _)) => forward(signal, &child),
            Err(_) => poll(),
        }
    }
}

#[allow(unsafe_code)]
fn forward(signal: i32, child: &Child) {
    // SAFETY: `kill` touches no memory, and the id is still the child's, which has not been waited for.
    unsafe { libc::kill(child.id() as libc::pid_t, signal) };
}
