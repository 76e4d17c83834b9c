use crate::collect::Collector;
use crate::conclude::Reporter;
use crate::options::{Emulation, Reporting};
use crate::project::ProjectChoice;
use crate::recording::{Recording, TraceOptions};
use crate::signals::{self, Signals};
use crate::{launch, status};
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use wavegrind_report::Report;
use wavegrind_session::Session;
use wavegrind_threads::Thread;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Run one kernel with no host program, from a file of its source, sizes, arguments and expected results
#[derive(clap::Args)]
pub struct Launch {
    /// The launch file
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,
    #[command(flatten)]
    emulation: Emulation,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    recording: TraceOptions,
    #[command(flatten)]
    project: ProjectChoice,
}

impl Launch {
    pub fn execute(self) -> Result<u8> {
        let project = self.project.load()?;
        ensure!(self.emulation.device.iter().flatten().count() < 2, "a launch runs on one device");
        let mut config = self.emulation.configure(&project)?;
        let reporter = Reporter::new(self.reporting.or(&project))?;
        let held = Signals::hold();
        let recording = Recording::start(self.recording, &mut config)?;
        let mut collector = Collector::new(&config)?;

        let launched = until_interrupted(self.file, Session::join(collector.folder.path())?, &held);
        collector.poll(&reporter)?;
        let signal = held.received().filter(|_| launched.is_err());
        let mut broken = launched.is_err();
        let mut failures = launched.unwrap_or_else(|error| vec![format!("error: {error:#}")]);
        let loss = recording.finish(&collector, &failures, signal.is_some());
        broken |= loss.is_some();
        failures.extend(loss);
        let verdict = reporter.conclude(Report { failures, ..collector.report() })?;
        Ok(signal.map_or(if broken { status::BROKEN } else { verdict }, signals::exit_status))
    }
}

/// A kernel cannot be stopped half-way, so it gets a thread that a signal leaves behind.
fn until_interrupted(file: PathBuf, session: Session, held: &Signals) -> Result<Vec<String>> {
    let (sender, result) = mpsc::channel();
    Thread::new("run")
        .spawn(move || drop(sender.send(launch::run(&file, &wavegrind_files::Plan::default(), &Arc::new(session)))))
        .context("cannot start a thread")?;
    loop {
        match result.recv_timeout(SIGNAL_INTERVAL) {
            Err(RecvTimeoutError::Timeout) => held.check()?,
            ended => return ended.context("internal error in the launch")?,
        }
    }
}
