mod json;

use crate::comparing::{Against, Prepared, Subject, compare};
use crate::conclude::Reporter;
use crate::options::{Emulation, Suppressing, note_profiles};
use crate::project::ProjectChoice;
use crate::status;
use crate::{outputs, terminal, unchecked};
use anyhow::{Context, Result, ensure};
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use wavegrind_diff::{Comparison, Criteria, Difference, KernelFilter, Runs, Side, Verdict};
use wavegrind_files::{Output, Plan};
use wavegrind_findings::text::counted;
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_replay::{Catalog, Setup, export};
use wavegrind_trace::Trace;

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
    /// The cards that the program runs on, before they are cut down to the target's limits [default: the target's own, else gfx906]
    #[arg(long, value_name = "PROFILE,...", value_delimiter = ',', conflicts_with = "traces")]
    device: Option<Vec<String>>,
    /// How many loop iterations a wavefront may run before it counts as hung
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), conflicts_with = "traces")]
    loop_budget: Option<u64>,
    /// Compare only these kernels' launches; `*` and `?` are wildcards
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    kernel: Vec<String>,
    /// Leave these kernels' launches out
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    except_kernel: Vec<String>,
    /// For two traces whose kernels differ: how far a float may move, as a part of the largest one in its read
    #[arg(long, value_name = "FRACTION", value_parser = parse_tolerance, conflicts_with = "program")]
    tolerance: Option<f64>,
    #[command(flatten)]
    suppressing: Suppressing,
    #[command(flatten)]
    against: Against,
    #[command(flatten)]
    project: ProjectChoice,
}

impl Diff {
    pub fn execute(self) -> Result<u8> {
        let plan = Plan::default();
        plan.program(&self.program)?;
        self.traces.iter().try_for_each(|path| plan.input("being compared", path))?;
        let report = outputs::claim(&plan, "--report", self.report.as_deref())?;
        let mut comparison = Comparison::default();
        let result = self.compare(&plan, &mut comparison);
        // However it failed, no earlier report is left to pass for this one.
        comparison.gaps.extend(result.as_ref().err().map(|error| format!("{error:#}")));
        let written = report.map(|file| file.write(json::write(&comparison))).transpose();
        let status = result?;
        written?;
        Ok(status)
    }

    /// Fills in `comparison` as far as it gets, and returns the exit status.
    fn compare(self, plan: &Plan, comparison: &mut Comparison) -> Result<u8> {
        let reproducer = outputs::claim(plan, "--reproducer", self.reproducer.as_deref())?;
        ensure!(
            self.tolerance.is_none() || self.traces.len() == 2,
            "--tolerance is for two traces whose kernels differ"
        );
        let kernels = KernelFilter { only: self.kernel, except: self.except_kernel };
        let criteria = Criteria { kernels, tolerance: self.tolerance.unwrap_or(0.0) };
        let project = self.project.load(plan)?;
        let emulation = Emulation { device: self.device, loop_budget: self.loop_budget, ..Emulation::default() };
        let mut config = emulation.configure(&project.emulation)?;
        config.except_kernels.extend(criteria.kernels.except.iter().cloned());
        let reporter =
            Reporter::suppressing(plan, &self.suppressing, &project, &config)?.only_for(&criteria.kernels.only);
        let subject = if self.program.is_empty() {
            Subject::Traces(&self.traces)
        } else {
            note_profiles(plan, &config)?;
            let keep = self.trace.map(|path| plan.output("--trace", &path)).transpose()?;
            Subject::Program { arguments: &self.program, config, reporter: &reporter, keep }
        };
        let Prepared { runs, failure, has_findings } = self.against.prepare(subject, &criteria.kernels)?;
        *comparison = compare(&runs, &criteria, &reporter, self.program.first())?;
        if has_findings {
            comparison.gaps.push("the run on the emulator has findings, so its results are no standard".into());
        }
        for (path, trace) in self.traces.iter().zip([&runs.left, &runs.right]) {
            comparison.gaps.extend(escaped(trace).map(|finding| format!("in {}, {}", path.display(), finding.message)));
        }
        show(comparison, &self.traces);
        let fault = comparison.differences.iter().find(|difference| difference.verdict.is_fault());
        match (fault, &reproducer) {
            (Some(fault), Some(file)) => reproduce(&runs, fault, file)?,
            (Some(_), None) => {
                terminal::say("`--reproducer FILE.c` writes the first faulty command as a stand-alone C program");
            }
            _ => {}
        }
        ensure!(comparison.compared > 0 || fault.is_some(), "no command could be compared");
        Ok(failure.unwrap_or(if comparison.passes() { status::PASSED } else { status::FOUND }))
    }
}

fn parse_tolerance(text: &str) -> Result<f64> {
    Some(text.parse()?).filter(|part| (0.0..1.0).contains(part)).context("it must be at least 0, and less than 1")
}

/// The findings about work that escaped a recorded run, and so its trace. A kernel filter leaves no command out.
fn escaped(trace: &Trace) -> impl Iterator<Item = &Finding> {
    let findings = trace.ending().findings.iter().map(|placed| &placed.raw);
    findings.filter(|own| {
        own.kind == Kind::Unchecked && own.severity == Severity::Error && !unchecked::is_about_the_filter(own)
    })
}

/// The program expects the bytes of the run that is not blamed.
fn reproduce(runs: &Runs, fault: &Difference, file: &Output) -> Result<()> {
    let (trace, index) = match fault.side {
        Side::Left => (&runs.right, fault.other.context("the call made no command that could be reproduced")?),
        Side::Right => (&runs.left, fault.command),
    };
    let text = export::c_program(&mut Catalog::new(trace, &Setup::recorded(trace)?), index)?;
    file.write(text)?;
    terminal::say(format!("wrote {} as {}", fault.title(), file.name().display()));
    Ok(())
}

fn show(comparison: &Comparison, traces: &[PathBuf]) {
    let Comparison { differences, skipped, gaps, .. } = comparison;
    if comparison.is_by_results {
        terminal::say("note: the runs' kernels differ, so what the host reads back is compared");
    }
    let mut seen = HashMap::<_, u64>::new();
    for difference in differences {
        let count = seen.entry((difference.verdict, &difference.call, &difference.kernel)).or_default();
        *count += 1;
        if *count <= if difference.verdict.passes() { 1 } else { FAULTS_SHOWN } {
            let mut difference = difference.clone();
            if let ([first, second], false) = (traces, comparison.is_by_results && !difference.verdict.is_fault()) {
                let blamed = if difference.side == Side::Left { first } else { second };
                difference.notes.push(format!("the run that is off is {}", blamed.display()));
            }
            terminal::show_difference(&difference);
        }
    }
    for skipped in skipped {
        let commands = counted(skipped.count as u64, "command") + if skipped.count == 1 { " was" } else { " were" };
        terminal::say(format!("error: {commands} not compared, from command {}: {}", skipped.first, skipped.reason));
    }
    gaps.iter().for_each(|gap| terminal::say(format!("error: {gap}")));
    if let Some(first) = differences.iter().find(|difference| difference.verdict.is_fault()) {
        terminal::say(format!("the first fault is a {} at {}", first.verdict.name(), first.title()));
    }
    terminal::say(summary(comparison));
}

fn summary(Comparison { differences, suppressed, compared, left_out, skipped, gaps, .. }: &Comparison) -> String {
    let tally = |verdict: Verdict| {
        let count = differences.iter().filter(|difference| difference.verdict == verdict).count();
        (count > 0).then(|| format!("{count} {}", verdict.name()))
    };
    let tallies = Vec::from_iter(Verdict::ALL.into_iter().rev().filter_map(tally));
    let found = if tallies.is_empty() { "no difference".into() } else { tallies.join(", ") };
    let caveat = if skipped.is_empty() && gaps.is_empty() { "" } else { "; the comparison is incomplete" };
    let aside = [(suppressed.len(), "suppressed"), (*left_out, "left out by the kernel filter")];
    let aside = aside.into_iter().filter(|&(count, _)| count > 0).map(|(count, what)| format!("; {count} {what}"));
    format!("compared {}: {found}{}{caveat}", counted(*compared as u64, "command"), String::from_iter(aside))
}
