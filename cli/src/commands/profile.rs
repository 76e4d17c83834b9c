mod counting;

use crate::checking::{ProgramOutput, record};
use crate::conclude::Reporter;
use crate::options::{Emulation, Suppressing, note_profiles};
use crate::project::ProjectChoice;
use crate::recording::{self, Level};
use crate::{outputs, status, terminal};
use anyhow::{Result, ensure};
use counting::Counting;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use wavegrind_files::Plan;
use wavegrind_findings::Checks;
use wavegrind_profiler::comparison::Comparison;
use wavegrind_profiler::{Report, View, json, text};
use wavegrind_session::matches_any;

/// Rank the source lines that would cost a card most, and say what to change
///
/// It counts arithmetic, idle lanes, memory transactions and bank conflicts, and shows each transfer's route. --kernel
/// and --except-kernel choose the kernels to count.
#[derive(clap::Args)]
pub struct Profile {
    /// A recorded run, or two to compare: from before a change, and from after it
    #[arg(value_name = "TRACE", num_args = 1..=2, required_unless_present = "program", conflicts_with = "program")]
    traces: Vec<PathBuf>,
    /// The program and its arguments
    #[arg(last = true, value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
    /// How many lines to rank
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Rank and show only the lines of these files; `*` and `?` are wildcards, and the end of a path is enough
    #[arg(long, value_name = "FILE,...", value_delimiter = ',')]
    file: Vec<String>,
    /// Show the source of every kernel, and every transfer
    #[arg(long)]
    all: bool,
    /// Print JSON instead of text. The program's own output goes to stderr
    #[arg(long)]
    json: bool,
    /// Write the JSON to a file as well
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    emulation: Emulation,
    #[command(flatten)]
    suppressing: Suppressing,
    #[command(flatten)]
    project: ProjectChoice,
}

impl Profile {
    pub fn execute(self) -> Result<u8> {
        let plan = Plan::default();
        plan.program(&self.program)?;
        self.traces.iter().try_for_each(|path| plan.input("a trace to profile", path))?;
        let json_file = outputs::claim(&plan, "--report", self.report.as_deref())?;
        let asked = self.emulation.own_config()?;
        note_profiles(&plan, &asked)?;
        let counting = Counting { emulation: self.emulation.clone(), asked };
        let (reports, status) = match self.program.is_empty() {
            true => {
                let count = |path: &PathBuf| counting.count(recording::open(path)?, path);
                (self.traces.iter().map(count).collect::<Result<_>>()?, status::PASSED)
            }
            false => match self.run_program(&plan, counting)? {
                Some((report, status)) => (vec![report], status),
                None => return Ok(status::BROKEN),
            },
        };
        let is_filtered = self.emulation.kernel.is_some();
        ensure!(!is_filtered || reports.iter().any(Report::has_kernels), "--kernel matches no kernel that ran");

        let files = Vec::from_iter(self.file.iter().flat_map(|file| [file.clone(), format!("*/{file}")]));
        let wants_file = |file: &str| files.is_empty() || matches_any(&files, file);
        let view = View { top: self.top, is_whole: self.all, wants_file: &wants_file };
        ensure!(
            files.is_empty() || reports.iter().any(|report| view.has_lines(report)),
            "--file matches no line that has a cost"
        );
        let write = |as_json: bool| match &reports[..] {
            [before, after] if as_json => Comparison::new([before, after], &view).json(),
            [before, after] => Comparison::new([before, after], &view).text(),
            _ if as_json => json::write(&reports[0], &view),
            _ => text::write(&reports[0], &view),
        };
        terminal::print(write(self.json))?;
        json_file.map(|file| file.write(write(true))).transpose()?;
        Ok(status)
    }

    /// Gives its exit status too, unless the run proves nothing.
    fn run_program(&self, plan: &Plan, counting: Counting) -> Result<Option<(Report, u8)>> {
        let emulation = Emulation { checks: self.emulation.checks.or(Some(Checks::NONE)), ..self.emulation.clone() };
        let output = if self.json { ProgramOutput::ToStderr } else { ProgramOutput::Untouched };
        let project = self.project.clone().load(plan)?;
        let config = emulation.configure(&project.emulation)?;
        note_profiles(plan, &config)?;
        let reporter = Reporter::suppressing(plan, &self.suppressing, &project, &config)?;
        let Some((trace, status)) = record(&self.program, output, Level::Commands, config, &reporter)? else {
            return Ok(None);
        };
        let counting =
            Counting { emulation: Emulation { threads: self.emulation.threads, ..Emulation::default() }, ..counting };
        Ok(Some((counting.count(trace, Path::new(&self.program[0]))?, status)))
    }
}
