use crate::collect::Collector;
use crate::conclude::{Extent, Reporter};
use crate::options::{Emulation, Reporting, checked_devices, note_profiles};
use crate::project::ProjectChoice;
use crate::recording::{self, Level, Recording, TraceOptions, TraceRequest};
use crate::signals::{self, Signals};
use crate::{process, status, terminal, test_runner};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use wavegrind_diff::Target;
use wavegrind_files::Plan;
use wavegrind_findings::Checks;
use wavegrind_host_checks::preload;
use wavegrind_report::Report;
use wavegrind_session::{Config, Counter, private_folder};
use wavegrind_trace::{Ending, Trace};

/// Run an unmodified program on the emulator, and check all that it does with OpenCL or HIP
#[derive(clap::Args)]
pub struct Run {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
    /// Run on a vendor's driver, with no checks: `gpu`, or part of a platform's or device's name
    #[arg(long, value_name = "TARGET", num_args = 0..=1, require_equals = true, default_missing_value = "gpu")]
    #[arg(conflicts_with_all = ["device", "quirk"])]
    passthrough: Option<String>,
    /// For the CMake module: the program is one of many tests, which may not use OpenCL and whose output is judged
    #[arg(long, hide = true)]
    one_test: bool,
    #[command(flatten)]
    emulation: Emulation,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    recording: TraceOptions,
    #[command(flatten)]
    project: ProjectChoice,
}

impl Run {
    pub fn execute(self) -> Result<u8> {
        let plan = Plan::default();
        plan.program(&self.program)?;
        let reporter = if self.one_test { Reporter::for_one_test() } else { Reporter::default() };
        reporter.attend(&plan, self.reporting, self.project, |project, reporter| {
            let mut config = self.emulation.configure(project)?;
            self.passthrough.map(|target| pass_through(&target, &mut config)).transpose()?;
            note_profiles(&plan, &config)?;
            supervise(&self.program, Output::Untouched, config, reporter, self.recording.claim(&plan)?)
        })
    }
}

fn pass_through(target: &str, config: &mut Config) -> Result<()> {
    match target.parse()? {
        Target::Emulated { names, quirks, .. } => {
            config.devices = checked_devices(&names)?;
            config.quirks = quirks;
        }
        Target::Real(name) => {
            terminal::say(format!("passing through to {}; nothing is checked", wavegrind_passthrough::find(&name)?));
            config.passthrough = Some(name);
            config.checks = Checks::NONE;
        }
    }
    Ok(())
}

/// Where the program's stdout goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Untouched,
    /// For a command whose own stdout must hold nothing else.
    ToStderr,
    /// For a second run. Its stderr is dropped too, and it gets no input.
    Discarded,
}

/// A run whose findings have been shown, and not yet summed up.
pub struct Checked {
    pub report: Report,
    pub extent: Extent,
    /// The exit status, if the findings do not decide it.
    pub failure: Option<u8>,
    pub has_out_of_order_queue: bool,
}

impl Checked {
    /// Returns the exit status.
    pub fn conclude(self, reporter: &Reporter) -> Result<u8> {
        let verdict = reporter.conclude(self.report, self.extent)?;
        Ok(self.failure.unwrap_or(verdict))
    }
}

/// Runs a program on the emulator, reports on it, and returns the exit status.
pub fn supervise(
    program: &[OsString],
    output: Output,
    config: Config,
    reporter: &Reporter,
    trace: TraceRequest,
) -> Result<u8> {
    let _held = Signals::hold();
    check(program, output, config, reporter, trace)?.conclude(reporter)
}

pub fn check(
    program: &[OsString],
    output: Output,
    mut config: Config,
    reporter: &Reporter,
    trace: TraceRequest,
) -> Result<Checked> {
    let held = Signals::hold();
    reporter.begin()?;
    let recording = Recording::start(trace, &mut config)?;
    let mut collector = Collector::new(&config, reporter)?;

    let mut command = process::command(program, collector.folder.path())?;
    preload::install(&mut command, collector.folder.path(), config.checks)
        .context("cannot set up the checks of heap blocks")?;
    if config.passthrough.is_none() {
        wavegrind_loader::provide(&mut command, collector.folder.path()).context("cannot set up an OpenCL loader")?;
    } else if config.trace.is_some() {
        // On AMD's drivers it would load binaries from earlier runs, and the trace would lack their source.
        command.env("PYOPENCL_NO_CACHE", "1");
    }
    match output {
        Output::Untouched => &mut command,
        Output::ToStderr => command.stdout(std::io::stderr()),
        Output::Discarded => command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()),
    };
    let questions = test_runner::listen(collector.folder.path())?;
    let ended = process::supervise(command, &held, questions, |asked| match asked {
        Some((question, way_back)) => drop(way_back.send(collector.answer(question, reporter))),
        // A poll that fails is tried again below, once the program has ended.
        None => drop(collector.poll(reporter)),
    });
    let ended = collector.poll(reporter).and(ended);
    let is_void = collector.folder.count(Counter::Processes) == 0;
    let has_failed = collector.folder.count(Counter::Failures) > 0;
    let was_killed = ended.as_ref().is_ok_and(|ended| ended.exit.signal().is_some());
    let is_partial = has_failed || !ended.as_ref().is_ok_and(|ended| ended.exit.success()) || held.received().is_some();
    let extent = Extent::of(is_void, is_partial);
    let failure = match &ended {
        Err(error) => Some((status::BROKEN, format!("error: {error:#}"))),
        Ok(_) if has_failed => Some((status::BROKEN, "wavegrind itself failed, so the run proves nothing".into())),
        Ok(ended) if ended.exit.success() && is_void && !reporter.is_for_one_test() => {
            Some((status::BROKEN, NEVER_REACHED.into()))
        }
        Ok(ended) => program_failure(ended.exit),
    };
    // A program that is killed has left everything undone, and its status says so.
    if let Some(ended) = ended.ok().filter(|_| !was_killed) {
        collector.add_unchecked(ended.unchecked, reporter);
    }
    collector.show_rest(reporter);

    let mut report = collector.report();
    report.failures.extend(failure.iter().map(|(_, message)| message.clone()));
    let ending = Ending {
        cut_short: report.failures.first().filter(|_| was_killed).cloned(),
        failures: report.failures.clone(),
        findings: collector.placed(reporter),
    };
    let loss = recording.finish(&collector, ending, extent);
    report.failures.extend(loss.clone());
    Ok(Checked {
        report,
        extent,
        failure: failure.map(|(status, _)| status).or(loss.map(|_| status::BROKEN)),
        has_out_of_order_queue: collector.folder.count(Counter::OutOfOrderCommands) > 0,
    })
}

/// Runs a program, and gives its trace and exit status unless the run proves nothing.
pub fn record(
    program: &[OsString],
    output: Output,
    trace_level: Level,
    config: Config,
    reporter: &Reporter,
) -> Result<Option<(Arc<Trace>, u8)>> {
    let held = Signals::hold();
    let folder = private_folder().context("cannot make a temporary folder")?;
    let path = folder.path().join("run.trace");
    let request = TraceOptions { trace: Some(path.clone()), trace_level }.claim(&Plan::default())?;
    let status = supervise(program, output, config, reporter, request)?;
    held.forget_interrupt();
    held.check()?;
    (status != status::BROKEN).then(|| Ok((recording::open(&path)?, status))).transpose()
}

const NEVER_REACHED: &str = "the program never reached the emulator, so nothing was checked. It must call OpenCL \
    through an ICD loader (libOpenCL.so), and keep OCL_ICD_VENDORS in its environment. A HIP \
    program must be built with `wavegrind hipcc`";

fn program_failure(exit: ExitStatus) -> Option<(u8, String)> {
    match (exit.code(), exit.signal()) {
        (Some(code @ 1..), _) => Some((code as u8, format!("the program exited with status {code}"))),
        (_, Some(signal)) => {
            Some((signals::exit_status(signal), format!("the program was killed by {}", signals::name(signal))))
        }
        _ => None,
    }
}
