mod json;

use crate::comparing::{Against, Prepared, Subject, compare};
use crate::conclude::check_writable;
use crate::options::Emulation;
use crate::project::ProjectChoice;
use crate::status;
use crate::terminal;
use anyhow::{Context, Result, ensure};
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use wavegrind_diff::{Comparison, Difference, Runs, Side, Verdict};
use wavegrind_findings::text::counted;
use wavegrind_replay::{Catalog, Setup, export};

/// How many faults of one call or kernel are shown. Of a harmless difference, one is.
const FAULTS_SHOWN: u64 = 3;

/// Compare a run with a device or with another run, command by command, and say whose fault each difference is
#[derive(clap::Args)]
pub struct Diff {
    /// One trace to run again on the target, or two to compare with each other
    #[arg(value_name = "TRACE", num_args = 1..=2, required_unless_present = "program", conflicts_with = "program")]
    traces: Vec<PathBuf>,
    /// A program to record on the emulator, and its arguments
    #[arg(last = true, value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
    /// Write the differences as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write the first faulty command as a stand-alone C program
    #[arg(long, value_name = "FILE")]
    reproducer: Option<PathBuf>,
    /// Keep the program's run on the emulator
    #[arg(long, value_name = "FILE", conflicts_with = "traces")]
    trace: Option<PathBuf>,
    /// The cards that the program runs on, before they are cut down to the target's limits [default: gfx906]
    #[arg(long, value_name = "PROFILE,...", value_delimiter = ',', conflicts_with = "traces")]
    device: Option<Vec<String>>,
    /// How many loop iterations a wavefront may run before it counts as hung
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), conflicts_with = "traces")]
    loop_budget: Option<u64>,
    #[command(flatten)]
    against: Against,
    #[command(flatten)]
    project: ProjectChoice,
}

impl Diff {
    pub fn execute(self) -> Result<u8> {
        for path in self.report.iter().chain(&self.reproducer) {
            let is_input =
                |trace: &PathBuf| trace.canonicalize().is_ok_and(|own| path.canonicalize().ok() == Some(own));
            ensure!(!self.traces.iter().any(is_input), "{} is being compared; write to another file", path.display());
        }
        self.report.iter().try_for_each(|path| check_writable(path).with_context(|| cannot_write(path)))?;
        let subject = if self.program.is_empty() {
            Subject::Traces(&self.traces)
        } else {
            let emulation = Emulation { device: self.device, loop_budget: self.loop_budget, ..Emulation::default() };
            Subject::Program {
                arguments: &self.program,
                config: emulation.configure(&self.project.load()?)?,
                keep: self.trace,
            }
        };
        let Prepared { runs, failure } = self.against.prepare(subject)?;
        let comparison = compare(&runs, self.program.first())?;
        show(&comparison, &self.traces);
        if let Some(path) = &self.report {
            fs::write(path, json::write(&comparison)).with_context(|| cannot_write(path))?;
        }
        let fault = comparison.differences.iter().find(|difference| difference.verdict.is_fault());
        match (fault, &self.reproducer) {
            (Some(fault), Some(path)) => reproduce(&runs, fault, path)?,
            (Some(_), None) => {
                terminal::say("`--reproducer FILE.c` writes the first faulty command as a stand-alone C program");
            }
            _ => {}
        }
        let is_vacuous = comparison.compared == 0 && !comparison.skipped.is_empty() && fault.is_none();
        ensure!(!is_vacuous, "no command could be compared");
        Ok(failure.unwrap_or(if fault.is_some() { status::FOUND } else { status::PASSED }))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// The program expects the bytes of the run that is not blamed.
fn reproduce(runs: &Runs, fault: &Difference, path: &Path) -> Result<()> {
    let (trace, index) = match fault.side {
        Side::Left => (&runs.right, fault.other.context("the call made no command that could be reproduced")?),
        Side::Right => (&runs.left, fault.command),
    };
    let text = export::c_program(&mut Catalog::new(trace, &Setup::recorded(trace)?), index)?;
    fs::write(path, text).with_context(|| cannot_write(path))?;
    terminal::say(format!("wrote {} as {}", fault.title(), path.display()));
    Ok(())
}

fn show(Comparison { differences, compared, skipped, .. }: &Comparison, traces: &[PathBuf]) {
    let mut seen = HashMap::<_, u64>::new();
    for difference in differences {
        let count = seen.entry((difference.verdict, &difference.call, &difference.kernel)).or_default();
        *count += 1;
        if *count <= if difference.verdict.is_fault() { FAULTS_SHOWN } else { 1 } {
            let mut difference = difference.clone();
            if let [first, second] = traces {
                let blamed = if difference.side == Side::Left { first } else { second };
                difference.notes.push(format!("the run that is off is {}", blamed.display()));
            }
            terminal::show_difference(&difference);
        }
    }
    for skipped in skipped {
        let commands = counted(skipped.count as u64, "command") + if skipped.count == 1 { " was" } else { " were" };
        terminal::say(format!("warning: {commands} not compared, from command {}: {}", skipped.first, skipped.reason));
    }
    if let Some(first) = differences.iter().find(|difference| difference.verdict.is_fault()) {
        terminal::say(format!("the first fault is a {} at {}", first.verdict.name(), first.title()));
    }
    let tally = |verdict: Verdict| {
        let count = differences.iter().filter(|difference| difference.verdict == verdict).count();
        (count > 0).then(|| format!("{count} {}", verdict.name()))
    };
    let tallies = Vec::from_iter(Verdict::ALL.into_iter().rev().filter_map(tally));
    let found = if tallies.is_empty() { "no difference".into() } else { tallies.join(", ") };
    terminal::say(format!("compared {}: {found}", counted(*compared as u64, "command")));
}
