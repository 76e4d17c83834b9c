use super::replay::setups;
use super::run::{Output, record};
use crate::options::{Emulation, note_profiles};
use crate::progress::Progress;
use crate::project::{Project, ProjectChoice};
use crate::recording::{self, Level};
use crate::{outputs, status, terminal};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wavegrind_files::Plan;
use wavegrind_findings::Checks;
use wavegrind_profiler::{Counter, Label, Profiler, Report, json, text};
use wavegrind_replay::{Mismatch, Replayer};
use wavegrind_report::SourceFinder;
use wavegrind_session::SOURCE_NAME;
use wavegrind_trace::Trace;

/// Count idle lanes, memory transactions and bank conflicts for each source line, and show each transfer's route
#[derive(clap::Args)]
pub struct Profile {
    /// A recorded run
    #[arg(required_unless_present = "program", conflicts_with = "program")]
    trace: Option<PathBuf>,
    /// The program and its arguments
    #[arg(last = true, value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
    /// Print JSON instead of annotated source. The program's own output goes to stderr
    #[arg(long)]
    json: bool,
    /// Write the JSON to a file as well
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    emulation: Emulation,
    #[command(flatten)]
    project: ProjectChoice,
}

impl Profile {
    pub fn execute(self) -> Result<u8> {
        let plan = Plan::default();
        plan.program(&self.program)?;
        self.trace.iter().try_for_each(|path| plan.input("the trace to profile", path))?;
        let json_file = outputs::claim(&plan, "--report", self.report.as_deref())?;
        let beside = self.trace.clone().unwrap_or_else(|| self.program[0].clone().into());
        let (trace, emulation, status) = match &self.trace {
            Some(path) => {
                note_profiles(&plan, &self.emulation.clone().configure(&Project::default())?)?;
                (recording::open(path)?, self.emulation, status::PASSED)
            }
            None => {
                let threads = self.emulation.threads;
                let emulation = Emulation { checks: self.emulation.checks.or(Some(Checks::NONE)), ..self.emulation };
                let output = if self.json { Output::ToStderr } else { Output::Untouched };
                let config = emulation.configure(&self.project.load(&plan)?)?;
                note_profiles(&plan, &config)?;
                let recorded = record(&self.program, output, Level::Commands, config)?;
                let Some((trace, status)) = recorded else { return Ok(status::BROKEN) };
                (trace, Emulation { threads, ..Emulation::default() }, status)
            }
        };
        let mut report = count(trace, emulation)?;
        locate(&mut report, &beside);
        terminal::print(if self.json { json::write(&report) } else { text::write(&report) })?;
        json_file.map(|file| file.write(json::write(&report))).transpose()?;
        Ok(status)
    }
}

/// Replays a trace under the profiler.
fn count(trace: Arc<Trace>, emulation: Emulation) -> Result<Report> {
    let setups = setups(&trace, Emulation { checks: Some(Checks::NONE), ..emulation })?;
    let mut replayer = Replayer::new(trace.clone(), setups);
    let mut profiler = Profiler::default();
    let progress = Progress::new("counting", trace.len() as u64);
    for index in 0..trace.len() {
        let failure =
            follow(&mut replayer, &mut profiler).with_context(|| format!("cannot profile command {index}"))?;
        if let Some(cause) = failure {
            progress.aside(|| terminal::say(format!("warning: command {index} fails, and is not counted: {cause}")));
        }
        progress.reach(index as u64);
    }
    Ok(profiler.finish())
}

/// Takes the next step, and says why if the card cannot do what the recorded one did.
fn follow(replayer: &mut Replayer, profiler: &mut Profiler) -> Result<Option<String>> {
    let index = replayer.position();
    let process = replayer.trace().process_of(index)?;
    let (step, stage) = replayer.upcoming()?;
    let label = Label { index, process, call: &step.call };
    let expected = if step.status == 0 { profiler.expect(&stage.machine, label, &step.command) } else { Ok(None) };
    let counter = expected.as_ref().ok().and_then(Option::as_ref);
    let replayed = replayer.advance(counter.map(Counter::control).unwrap_or_default())?;
    match expected {
        Ok(counter) => counter.into_iter().for_each(|counter| profiler.absorb(counter)),
        Err(error) => return Ok(Some(error.to_string())),
    }
    Ok(replayed
        .mismatches
        .into_iter()
        .find_map(|found| if let Mismatch::Failed(cause) = found { Some(cause) } else { None }))
}

/// Looks for the files that the program's strings came from: here, and beside the program or the trace.
fn locate(report: &mut Report, beside: &Path) {
    let folder = beside.canonicalize().ok().and_then(|path| Some(path.parent()?.to_owned()));
    let roots: Vec<PathBuf> = std::env::current_dir().ok().into_iter().chain(folder).collect();
    let mut finder = SourceFinder::default();
    report.locate(|file, text, line| (file == SOURCE_NAME).then(|| finder.find(&roots, text, line))?);
}
