//! Runs the user's program on the emulator and gathers its findings, for every command that takes a program.

use crate::collect::Collector;
use crate::conclude::Reporter;
use crate::extent::Extent;
use crate::recording::{Level, Recording, TemporaryTrace, TraceRequest};
use crate::signals::{self, Signals};
use crate::{process, status, test_runner};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use wavegrind_host_checks::preload;
use wavegrind_report::Report;
use wavegrind_session::{Config, Counter};
use wavegrind_trace::{Ending, Trace};

/// Where the program's stdout goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProgramOutput {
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

/// As [`check`], but it also writes the reports and the summary, and returns the exit status.
pub fn check_and_conclude(
    program: &[OsString],
    output: ProgramOutput,
    config: Config,
    reporter: &Reporter,
    trace: TraceRequest,
) -> Result<u8> {
    let _held = Signals::hold();
    check(program, output, config, reporter, trace)?.conclude(reporter)
}

/// Runs a program on the emulator, and shows its findings as they come.
pub fn check(
    program: &[OsString],
    output: ProgramOutput,
    mut config: Config,
    reporter: &Reporter,
    trace: TraceRequest,
) -> Result<Checked> {
    let held = Signals::hold();
    reporter.begin()?;
    let recording = Recording::start(trace, &mut config)?;
    let mut collector = Collector::new(&config, reporter)?;

    let command = prepare_command(program, output, &config, collector.folder.path())?;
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

fn prepare_command(program: &[OsString], output: ProgramOutput, config: &Config, folder: &Path) -> Result<Command> {
    let mut command = process::command(program, folder)?;
    preload::install(&mut command, folder, config.checks).context("cannot set up the checks of heap blocks")?;
    if config.passthrough.is_none() {
        wavegrind_loader::provide(&mut command, folder).context("cannot set up an OpenCL loader")?;
    } else if config.trace.is_some() {
        // On AMD's drivers it would load binaries from earlier runs, and the trace would lack their source.
        command.env("PYOPENCL_NO_CACHE", "1");
    }
    match output {
        ProgramOutput::Untouched => &mut command,
        ProgramOutput::ToStderr => command.stdout(std::io::stderr()),
        ProgramOutput::Discarded => command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()),
    };
    Ok(command)
}

/// Runs a program, and gives its trace and exit status unless the run proves nothing.
pub fn record(
    program: &[OsString],
    output: ProgramOutput,
    trace_level: Level,
    config: Config,
    reporter: &Reporter,
) -> Result<Option<(Arc<Trace>, u8)>> {
    let held = Signals::hold();
    let trace = TemporaryTrace::new()?;
    let status = check_and_conclude(program, output, config, reporter, trace.request(trace_level)?)?;
    held.forget_interrupt();
    held.check()?;
    (status != status::BROKEN).then(|| Ok((trace.open()?, status))).transpose()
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
