//! The parent's side of a rerun: starts the child, sees how it ends, and starts another if the driver ended it.

use super::beacon::{Beacon, Phase, Position};
use super::{Files, Job};
use crate::note;
use crate::{Error, Limits, Result};
use opencl_sys::CL_INVALID_OPERATION;
use rustc_hash::FxHashMap;
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use wavegrind_trace::{Step, Trace, Writer};

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// A process whose GPU has hung may outlive its kill for good.
const TIME_TO_DIE: Duration = Duration::from_secs(5);
/// Each new process builds the programs again.
const MOST_RESTARTS: usize = 32;
/// A kernel's later launches are not sent once it has crashed this often, or has hung.
const MOST_CRASHES: u32 = 3;
/// The exit statuses of our own errors, and of a panic.
const OWN_FAILURES: [i32; 2] = [125, 101];

enum End {
    Exited(ExitStatus),
    Overdue,
}

pub struct Supervisor<'a> {
    job: Job,
    files: &'a Files,
    source: &'a Trace,
    /// `None` for an emulated one.
    device: Option<&'a Limits>,
    /// By kernel.
    crashes: FxHashMap<String, u32>,
}

impl<'a> Supervisor<'a> {
    pub fn new(job: Job, files: &'a Files, source: &'a Trace, device: Option<&'a Limits>) -> Self {
        Self { job, files, source, device, crashes: FxHashMap::default() }
    }

    /// Returns why the last commands were not run, if they were not.
    pub fn run(mut self, mut goes_on: impl FnMut(usize) -> bool) -> Result<Option<String>> {
        let beacon = Beacon::open(&self.files.beacon)?;
        for _ in 0..=MOST_RESTARTS {
            beacon.reach(None);
            let end = self.watch(self.start()?, &beacon, &mut goes_on)?;
            let position = beacon.read()?;
            let has_hung = matches!(end, End::Overdue) && position.phase != Phase::Lost;
            match position.phase {
                Phase::Finished => return Ok(None),
                Phase::Lost => {}
                _ => {
                    let cause = self.describe(&end)?;
                    if !self.add_failed_step(position, &end, &cause)? {
                        return Ok(Some(format!("the target could not be made ready for its next command: {cause}")));
                    }
                }
            }
            // A GPU may still be busy with it, and the next command would get the blame.
            if has_hung && !self.device.is_some_and(|device| device.is_cpu) {
                return Ok(Some("the target got no more commands after one that hung".into()));
            }
            self.count_against_kernel(position, has_hung)?;
        }
        Ok(Some(format!("the target got no more commands after it had failed {} times", MOST_RESTARTS + 1)))
    }

    fn start(&self) -> Result<Child> {
        let files = self.files;
        std::fs::write(&files.job, serde_json::to_vec(&self.job).map_err(std::io::Error::from)?)?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["rerun", "--"]).arg(&files.job).envs(files.job.parent().map(|folder| ("TMPDIR", folder)));
        Ok(command.stdin(Stdio::null()).stdout(File::create(&files.stdout)?).spawn()?)
    }

    fn watch(&self, mut child: Child, beacon: &Beacon, goes_on: &mut impl FnMut(usize) -> bool) -> Result<End> {
        let mut position = Position::default();
        let mut since = Instant::now();
        loop {
            let exit = child.try_wait()?;
            let present = beacon.read()?;
            if std::mem::replace(&mut position, present) != present {
                since = Instant::now();
            }
            // Ctrl-C reaches the child too, and is no crash.
            if !goes_on(position.command.unwrap_or(0)) {
                return kill(child).and(Err(Error::Interrupted));
            }
            if let Some(exit) = exit {
                return Ok(End::Exited(exit));
            }
            if self.device.is_some() && position.phase != Phase::Own && since.elapsed() > self.job.rerun.timeout {
                return kill(child).map(|()| End::Overdue);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Fails if the end is our own doing.
    fn describe(&self, end: &End) -> Result<String> {
        let End::Exited(exit) = end else {
            return Ok(format!("the driver hung: it had not finished after {} s", self.job.rerun.timeout.as_secs()));
        };
        if self.device.is_none() || exit.code().is_some_and(|code| OWN_FAILURES.contains(&code)) {
            return Err(Error::Request("the commands could not be run on the target".into()));
        }
        Ok(match (exit.code(), exit.signal().and_then(signal_hook::low_level::signal_name)) {
            (Some(code), _) => format!("the driver crashed: it exited with status {code}"),
            _ if was_killed(end) => "its process was killed, perhaps for lack of memory".into(),
            (None, signal) => format!("the driver crashed, with {}", signal.unwrap_or("a signal")),
        })
    }

    /// Writes the step of the command that the child did not finish. Returns whether there is one.
    fn add_failed_step(&self, position: Position, end: &End, cause: &str) -> Result<bool> {
        let output = Trace::open(&self.files.output)?;
        let Some(process) = output.processes().len().checked_sub(1) else { return Ok(false) };
        let done = output.lineage(process, 0..usize::MAX).count();
        let next = self.source.lineage(process, 0..usize::MAX).nth(done);
        let Some(index) = next.filter(|_| next == position.command) else { return Ok(false) };
        let (name, text) = match end {
            _ if position.phase != Phase::Running || was_killed(end) => {
                (note::SKIPPED, format!("the target was lost for a cause that need not lie in the command: {cause}"))
            }
            End::Overdue => (note::HUNG, cause.into()),
            End::Exited(_) => (note::CRASHED, cause.into()),
        };
        let Step { call, command, .. } = self.source.step(index)?;
        let step = Step { status: CL_INVALID_OPERATION, notes: vec![(name.into(), text)], ..Step::new(&call, command) };
        let writer = Writer::resume(self.files.output.clone(), &output, drop);
        writer.iter().for_each(|writer| writer.step(&step));
        Ok(writer.is_some_and(|writer| !writer.has_stopped()))
    }

    fn count_against_kernel(&mut self, position: Position, has_hung: bool) -> Result<()> {
        let step = position.command.map(|index| self.source.step(index)).transpose()?;
        if let Some(launch) = step.as_ref().and_then(Step::launch) {
            let count = self.crashes.entry(launch.kernel.to_string()).or_default();
            *count += 1;
            self.job.abandoned.extend((has_hung || *count == MOST_CRASHES).then(|| launch.kernel.to_string()));
        }
        Ok(())
    }
}

/// No driver sends itself this signal.
fn was_killed(end: &End) -> bool {
    matches!(end, End::Exited(exit) if exit.signal() == Some(signal_hook::consts::SIGKILL))
}

fn kill(mut child: Child) -> Result<()> {
    child.kill()?;
    let since = Instant::now();
    while child.try_wait()?.is_none() && since.elapsed() < TIME_TO_DIE {
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}
