use crate::collect::Collector;
use crate::conclude::Reporter;
use crate::extent::Extent;
use crate::options::{Emulation, Reporting, note_profiles};
use crate::project::ProjectChoice;
use crate::recording::{Recording, TraceOptions, TraceRequest};
use crate::signals::{self, Signals};
use crate::{status, terminal};
use anyhow::{Context, Result, ensure};
use crossbeam::channel::{self, RecvTimeoutError};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use wavegrind_files::Plan;
use wavegrind_launch_file::Listener;
use wavegrind_machine::Printed;
use wavegrind_session::{Config, Session};
use wavegrind_threads::Thread;
use wavegrind_trace::Ending;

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
        let plan = Plan::default();
        plan.input("the launch file", &self.file)?;
        Reporter::default().attend(&plan, self.reporting, self.project, |project, reporter| {
            ensure!(self.emulation.device.iter().flatten().count() < 2, "a launch runs on one device");
            let config = self.emulation.configure(&project.emulation)?;
            note_profiles(&plan, &config)?;
            check(self.file, &plan, config, reporter, self.recording.claim(&plan)?)
        })
    }
}

/// Runs a launch file, reports on it, and returns the exit status.
fn check(file: PathBuf, plan: &Plan, mut config: Config, reporter: &Reporter, trace: TraceRequest) -> Result<u8> {
    let held = Signals::hold();
    reporter.begin()?;
    let recording = Recording::start(trace, &mut config)?;
    let mut collector = Collector::new(&config, reporter)?;

    let launched = until_interrupted(file, plan.clone(), Session::join(collector.folder.path())?, &held);
    collector.poll(reporter)?;
    let has_failed = launched.is_err();
    let signal = held.received().filter(|_| has_failed);
    if !has_failed {
        collector.add_unchecked(Vec::new(), reporter);
    }
    let mut report = collector.report();
    report.failures = launched.unwrap_or_else(|error| vec![format!("error: {error:#}")]);
    let extent = Extent::of(report.launches == 0 && signal.is_none(), has_failed);
    let ending = Ending {
        cut_short: signal.and(report.failures.first().cloned()),
        failures: report.failures.clone(),
        findings: collector.placed(reporter),
    };
    let loss = recording.finish(&collector, ending, extent);
    let is_broken = has_failed || loss.is_some();
    report.failures.extend(loss);
    let verdict = reporter.conclude(report, extent)?;
    Ok(signal.map_or(if is_broken { status::BROKEN } else { verdict }, signals::exit_status))
}

/// A kernel cannot be stopped half-way, so it gets a thread that a signal leaves behind.
fn until_interrupted(file: PathBuf, plan: Plan, session: Session, held: &Signals) -> Result<Vec<String>> {
    let (sender, result) = channel::bounded(1);
    let run = move || wavegrind_launch_file::run(&file, &plan, &Arc::new(session), &mut ToTerminal);
    Thread::new("run").spawn(move || drop(sender.send(run()))).context("cannot start a thread")?;
    loop {
        match result.recv_timeout(SIGNAL_INTERVAL) {
            Err(RecvTimeoutError::Timeout) => held.check()?,
            ended => return ended.context("internal error in the launch")?,
        }
    }
}

struct ToTerminal;

impl Listener for ToTerminal {
    fn build_log(&mut self, log: &str) {
        terminal::build_log(log);
    }

    fn kernel_printed(&mut self, printed: &Printed) -> Result<()> {
        terminal::print_from_kernel(printed)
    }

    fn buffer_printed(&mut self, name: &str, elements: &[String]) -> Result<()> {
        terminal::print(format!("{name} = [{}]\n", elements.join(", ")))
    }
}
