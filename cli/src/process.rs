//! Starts the user's program with the emulator as its only OpenCL platform, and waits for it.

use anyhow::{Context, Result};
use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, mpsc};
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
    command.args(arguments).env("OCL_ICD_VENDORS", vendors).env(wavegrind_session::VARIABLE, folder);
    Ok(command)
}

static SIGNALS_END_US: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));

/// Undoes [`stop_catching_signals`] for good, for a caller that handles them itself.
pub fn leave_signals_to_caller() {
    SIGNALS_END_US.store(false, Ordering::Relaxed);
}

/// Lets signals end us again, for a command that has more to do after [`supervise`].
pub fn stop_catching_signals() -> Result<()> {
    let end_us = |signal| signal_hook::flag::register_conditional_default(signal, SIGNALS_END_US.clone()).map(drop);
    Ok([SIGINT, SIGQUIT, SIGTERM].into_iter().try_for_each(end_us)?)
}

/// Runs a command to its end, calling `poll` now and then. Signals that would end us go to it instead.
pub fn supervise(mut command: Command, mut poll: impl FnMut()) -> Result<ExitStatus> {
    let mut signals = SignalsInfo::<WithRawSiginfo>::new([SIGCHLD, SIGTERM])?;
    let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    // Only now, so that the program still inherits it if `nohup` or a shell has these ignored.
    [SIGINT, SIGQUIT, SIGHUP].into_iter().try_for_each(|signal| signals.add_signal(signal))?;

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
