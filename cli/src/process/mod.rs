//! Starts the user's program with the emulator as its only OpenCL platform, and waits for it.

mod descendants;
mod witness;

use crate::signals::{self, Signals};
use crate::test_runner::Asked;
use crate::unchecked;
use anyhow::{Context, Result};
use crossbeam::channel::{self, Receiver, select};
use descendants::Descendants;
use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process};
use signal_hook::consts::SIGCHLD;
use signal_hook::iterator::Signals as Arrivals;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, fs};
use wavegrind_findings::Finding;
use wavegrind_passthrough::LOADER_VARIABLES;
use wavegrind_threads::Thread;
use witness::Witness;

const SYCL_ALLOWLIST: &str = "SYCL_DEVICE_ALLOWLIST";

const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// How long the run goes on for the processes that the program leaves behind.
const GRACE: Duration = Duration::from_secs(2);

/// The command for a program and its arguments, under the run that owns `folder`.
pub fn command(program: &[OsString], folder: &Path) -> Result<Command> {
    // Some loaders need the final slash.
    let vendors = folder.join(wavegrind_session::VENDORS).join("");
    let driver = env::current_exe().context("cannot find wavegrind's own file")?;
    fs::create_dir(&vendors)
        .and_then(|()| fs::write(vendors.join("wavegrind.icd"), [driver.as_os_str().as_bytes(), b"\n"].concat()))
        .with_context(|| format!("cannot register the driver in {}", vendors.display()))?;

    let (name, arguments) = program.split_first().context("no program is given")?;
    let mut command = Command::new(name);
    signals::restore_pipe(&mut command);
    let nested = env::var_os(wavegrind_session::VARIABLE).is_some();
    for (variable, kept) in LOADER_VARIABLES {
        command.env_remove(variable).envs(env::var_os(variable).filter(|_| !nested).map(|value| (kept, value)));
    }
    // It counts among the real platforms, and ours is now the only one.
    command.env_remove("OCL_ICD_DEFAULT_PLATFORM");
    // SYCL's runtime hides the devices of vendors that it does not know, unless it is given a list.
    if env::var_os(SYCL_ALLOWLIST).is_none() {
        command.env(SYCL_ALLOWLIST, "BackendName:opencl");
    }
    // A program that `wavegrind hipcc` has built loads this file by itself.
    command.env("WAVEGRIND_DRIVER", driver);
    command.args(arguments).env("OCL_ICD_VENDORS", vendors).env(wavegrind_session::VARIABLE, folder);
    Ok(command)
}

/// How a program ended.
pub struct Ended {
    pub exit: ExitStatus,
    /// What its other processes kept from the run.
    pub unchecked: Vec<Finding>,
}

/// Runs a command to its end, calling `attend` now and then and with each question. Signals that would end us go to it
/// instead.
pub fn supervise(
    mut command: Command,
    held: &Signals,
    mut questions: Receiver<Asked>,
    mut attend: impl FnMut(Option<Asked>),
) -> Result<Ended> {
    let arrivals = listen()?;
    let mut witness = Witness::start();
    let mut descendants = Descendants::watch();
    held.check()?;
    let child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let program = Pid::from_child(&child);
    let ticks = channel::tick(POLL_INTERVAL);
    let exit = loop {
        if let Some(exit) = descendants.reap(program) {
            break exit;
        }
        select! {
            recv(arrivals) -> signal => match signal {
                Ok(SIGCHLD) | Err(_) => {}
                Ok(signal) => pass_on(signal, program, &mut witness),
            },
            recv(questions) -> asked => match asked {
                Ok(asked) => attend(Some(asked)),
                Err(_) => questions = channel::never(),
            },
            recv(ticks) -> _ => {
                descendants.inspect(witness.id());
                attend(None);
            },
        }
    };
    drop(witness);

    let deadline = Instant::now() + GRACE;
    let mut survivors = descendants.inspect(None);
    while !survivors.is_empty() && Instant::now() < deadline && held.received().is_none() {
        let _ = arrivals.recv_timeout(POLL_INTERVAL);
        descendants.reap(program);
        survivors = descendants.inspect(None);
        attend(questions.try_recv().ok());
    }
    let outlived =
        survivors.into_iter().filter_map(descendants::name).map(|name| unchecked::outlived(&name, GRACE.as_secs()));
    let unlinked = descendants.unlinked().map(unchecked::unlinked);
    Ok(Ended { exit, unchecked: outlived.chain(unlinked).collect() })
}

fn listen() -> Result<Receiver<i32>> {
    let mut arrivals = Arrivals::new(signals::PASSED_ON.iter().chain(&[SIGCHLD]))?;
    let (sender, receiver) = channel::unbounded();
    let relay = move || arrivals.forever().try_for_each(|signal| sender.send(signal));
    Thread::new("signals").spawn(relay).context("cannot start a thread")?;
    Ok(receiver)
}

/// A signal for our whole process group, such as Ctrl-C's, has reached the program already.
fn pass_on(signal: i32, program: Pid, witness: &mut Witness) {
    let has_it = witness.has_received(signal) && getpgid(Some(program)) == Ok(getpgrp());
    if let Some(signal) = Signal::from_named_raw(signal).filter(|_| !has_it) {
        // The id is still the program's, which has not been waited for. If it has ended, there is nothing to do.
        let _ = kill_process(program, signal);
    }
}
