use crate::checking::{ProgramOutput, check, record};
use crate::comparing::{self, Against};
use crate::conclude::Reporter;
use crate::options::{Emulation, Suppressing};
use crate::project::ProjectChoice;
use crate::recorded_findings::RecordedFindings;
use crate::recording::{Level, TraceOptions};
use crate::signals::Signals;
use crate::{recording, status, terminal};
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use wavegrind_files::Plan;
use wavegrind_findings::Finding;
use wavegrind_findings::text::printable;
use wavegrind_model::{Counterpart, Debugger, Difference, Subject};
use wavegrind_session::Config;

/// Step through a recorded run, forwards and backwards, and look at its lanes and its memory
#[derive(clap::Args)]
pub struct Debug {
    /// A trace, or two to show side by side
    #[arg(value_name = "TRACE", num_args = 1..=2, required_unless_present = "program", conflicts_with = "program")]
    traces: Vec<PathBuf>,
    /// Record this program first
    #[arg(last = true, value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
    /// Use no terminal: run the --ex commands, print to stdout, and leave
    #[arg(long)]
    batch: bool,
    /// A debugger command to run first; `help` lists them
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    ex: Vec<String>,
    /// For `dap`: only record the program, in this file
    #[arg(long, hide = true, requires = "program")]
    record_to: Option<PathBuf>,
    #[command(flatten)]
    against: Against,
    #[command(flatten)]
    emulation: Emulation,
    #[command(flatten)]
    suppressing: Suppressing,
    #[command(flatten)]
    project: ProjectChoice,
}

impl Debug {
    pub fn execute(self) -> Result<u8> {
        if let Some(path) = &self.record_to {
            return self.record_only(path);
        }
        let has_terminal = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
        ensure!(self.batch || has_terminal, "the debugger needs a terminal; without one, use --batch and --ex");
        let Some(debugger) = self.open()? else { return Ok(status::BROKEN) };
        if self.batch {
            return batch(debugger, &self.ex);
        }
        // The view catches them, and restores the terminal.
        let _held = Signals::hold();
        wavegrind_view::run(debugger, &self.ex).context("the terminal failed")?;
        Ok(status::PASSED)
    }

    pub(super) fn for_editor(self) -> Result<Self> {
        ensure!(!self.batch && self.ex.is_empty(), "--batch and --ex are not for an editor");
        Ok(self)
    }

    fn settings(&self, plan: &Plan) -> Result<(Config, Reporter)> {
        let project = self.project.clone().load(plan)?;
        let config = self.emulation.clone().configure(&project.emulation)?;
        let reporter = Reporter::suppressing(plan, &self.suppressing, &project, &config)?;
        Ok((config, reporter))
    }

    /// It passes if there is a trace to debug, whatever has become of the program. If not, its last line says why.
    fn record_only(&self, path: &Path) -> Result<u8> {
        let plan = Plan::default();
        plan.program(&self.program)?;
        let (config, reporter) = self.settings(&plan)?;
        let request = TraceOptions { trace: Some(path.into()), trace_level: Level::Accesses }.claim(&plan)?;
        let _held = Signals::hold();
        let checked = check(&self.program, ProgramOutput::Untouched, config, &reporter, request)?;
        let cause = checked.report.failures.last().filter(|_| checked.failure == Some(status::BROKEN)).cloned();
        checked.conclude(&reporter)?;
        cause.iter().for_each(terminal::say);
        Ok(if cause.is_some() { status::BROKEN } else { status::PASSED })
    }

    /// `None` if the program's run has failed, and has said why.
    pub(super) fn open(&self) -> Result<Option<Debugger>> {
        let (config, reporter) = self.settings(&Plan::default())?;
        let takes_shortcuts = config.shortcuts;
        let (subject, counterpart) = match &self.traces[..] {
            traces if traces.len() == 2 || self.against.against.is_some() => {
                self.compare(config, &reporter).map(|(own, other)| (own, Some(other)))?
            }
            [path] => (Subject { name: self.name(0), trace: recording::open(path)? }, None),
            _ => {
                let recorded = record(&self.program, ProgramOutput::Untouched, Level::Accesses, config, &reporter)?;
                let Some((trace, _)) = recorded else { return Ok(None) };
                (Subject { name: self.name(0), trace }, None)
            }
        };
        let recorded = RecordedFindings::of(&subject.trace);
        let hides = |finding: &Finding| reporter.hides(&recorded.entry(finding.clone()));
        let mut debugger = Debugger::open(subject, counterpart, &hides).context("cannot read the trace")?;
        debugger.takes_shortcuts = takes_shortcuts;
        self.source_roots().for_each(|root| debugger.look_for_sources_in(root));
        Ok(Some(debugger))
    }

    /// Kernels lie in the working directory, or beside the trace, the program or its script.
    fn source_roots(&self) -> impl Iterator<Item = &Path> {
        let named = self.traces.iter().take(1).map(PathBuf::as_path).chain(self.program.iter().take(2).map(Path::new));
        [Path::new(".")].into_iter().chain(named.filter(|path| path.is_file()).filter_map(Path::parent))
    }

    /// What to call the first run, or the second.
    fn name(&self, run: usize) -> String {
        let given = self.traces.get(run).map(|path| path.as_os_str()).or(self
            .program
            .first()
            .filter(|_| run == 0)
            .map(OsString::as_os_str));
        given.map_or(self.against.name().into(), |name| {
            Path::new(name).file_name().unwrap_or(name).display().to_string()
        })
    }

    fn compare(&self, config: Config, reporter: &Reporter) -> Result<(Subject, Counterpart)> {
        let subject = match self.program.is_empty() {
            true => comparing::Subject::Traces(&self.traces),
            false => comparing::Subject::Program { arguments: &self.program, config, reporter, keep: None },
        };
        let criteria = wavegrind_diff::Criteria::default();
        let runs = self.against.prepare(subject, &criteria.kernels)?.runs;
        let comparison = comparing::compare(&runs, &criteria, reporter, self.program.first())?;
        let describe = |difference: &wavegrind_diff::Difference| Difference {
            command: difference.command,
            verdict: difference.verdict.name().into(),
            is_fault: difference.verdict.is_fault(),
            message: difference.message.clone(),
            details: difference.render(false),
        };
        let counterpart = Counterpart {
            subject: Subject { name: self.name(1), trace: runs.right },
            differences: comparison.differences.iter().map(describe).collect(),
            pairs: comparison.pairs.into_iter().collect(),
        };
        Ok((Subject { name: self.name(0), trace: runs.left }, counterpart))
    }
}

/// As in gdb, a command that fails does not keep the later ones from running.
fn batch(mut debugger: Debugger, commands: &[String]) -> Result<u8> {
    let mut verdict = status::PASSED;
    for command in commands {
        match debugger.execute(command) {
            Ok(reply) if reply.wants_to_quit => break,
            Ok(reply) => {
                let position = reply.has_moved.then(|| debugger.position());
                let parts = [reply.text].into_iter().chain(position).filter(|text| !text.is_empty());
                terminal::print(String::from_iter(parts.map(|text| printable(&text) + "\n")))?;
            }
            Err(error) => {
                terminal::say(format!("error: {command}: {error:#}"));
                verdict = status::BROKEN;
            }
        }
    }
    Ok(verdict)
}
