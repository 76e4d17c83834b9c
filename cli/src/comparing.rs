//! Turns what the user names into the two traces of a comparison, and compares them.

use crate::checking::{ProgramOutput, check_and_conclude};
use crate::conclude::Reporter;
use crate::kernel_files::{for_each_location, search_folders};
use crate::progress::Progress;
use crate::recorded_findings::RecordedFindings;
use crate::recording::{self, Level, TraceRequest};
use crate::signals::Signals;
use crate::status;
use anyhow::{Context, Result, bail, ensure};
use std::cell::LazyCell;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;
use wavegrind_diff::{Comparison, Criteria, Difference, KernelFilter, Rerun, Runs, Target};
use wavegrind_files::{Output, Plan};
use wavegrind_findings::{Checks, Kind, Location};
use wavegrind_machine::Profile;
use wavegrind_report::SourceFinder;
use wavegrind_session::{Config, SOURCE_NAME, private_folder};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Comparing")]
pub struct Against {
    /// `gpu`, part of a real platform's or device's name, or emu:PROFILE[+QUIRK] [default: gpu]
    #[arg(long, value_name = "TARGET")]
    pub against: Option<String>,
    /// Build options for the target alone, after each program's own
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    target_options: Option<String>,
    /// Send a real device even the kernels that were found to hang or to leave their buffers
    #[arg(long)]
    risky: bool,
    /// How long a real device may take over one command before it counts as hung
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
}

/// What there is to compare.
#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
pub enum Subject<'a> {
    /// To be recorded on the emulator, in the file `keep` if that is given.
    Program { arguments: &'a [OsString], config: Config, reporter: &'a Reporter, keep: Option<Output> },
    /// One or two.
    Traces(&'a [PathBuf]),
}

pub struct Prepared {
    pub runs: Runs,
    /// The program's exit status, if it failed.
    pub failure: Option<u8>,
    /// Whether its run on the emulator has findings that fail a run.
    pub has_findings: bool,
}

impl Against {
    pub fn prepare(&self, subject: Subject, kernels: &KernelFilter) -> Result<Prepared> {
        if let Subject::Traces([left, right]) = subject {
            ensure!(self.against.is_none(), "two traces are compared with each other, so --against has no use");
            ensure!(self.target_options.is_none(), "two traces are compared with each other, so nothing is built");
            let runs = Runs::of_recordings(recording::open(left)?, recording::open(right)?);
            return Ok(Prepared { runs, failure: None, has_findings: false });
        }
        let target: Target = self.name().parse()?;
        let limits = target.limits()?;
        // An open trace outlives its file.
        let signals = Signals::hold();
        let folder = private_folder().context("cannot make a temporary folder")?;
        let (path, exit) = match subject {
            Subject::Traces([path]) => (path.clone(), status::PASSED),
            Subject::Traces(_) => bail!("give one trace, two traces, or `--` and a program"),
            Subject::Program { arguments, mut config, reporter, keep } => {
                let temporary = || Plan::default().output("--trace", &folder.path().join("emulated.trace"));
                let output = keep.map_or_else(temporary, Ok)?;
                let path = output.name().to_owned();
                config.devices = cut_down(&config.devices, &limits, folder.path())?;
                // What overflows is left to the device, and a comparison shows which choice that has made.
                config.checks = Checks::ALL.without(Kind::Overflow);
                let config = config.for_all_kernels();
                let trace = TraceRequest { output: Some(output), level: Level::Commands };
                (path, check_and_conclude(arguments, ProgramOutput::Untouched, config, reporter, trace)?)
            }
        };
        ensure!(exit != status::BROKEN, "there is no run to compare");
        signals.forget_interrupt();
        signals.check()?;
        let left = recording::open(&path)?;
        let failure = Some(exit).filter(|&exit| exit != status::PASSED && !left.ending().failures.is_empty());
        let progress = Progress::new("running on the target", left.len() as u64);
        let runs = self.rerun(kernels.clone()).record(left, &path, |index| {
            progress.reach(index as u64);
            signals.received().is_none()
        });
        signals.check()?;
        Ok(Prepared { runs: runs?, failure, has_findings: exit != status::PASSED && failure.is_none() })
    }

    pub fn name(&self) -> &str {
        self.against.as_deref().unwrap_or("gpu")
    }

    /// How to run a trace on the target.
    pub fn rerun(&self, kernels: KernelFilter) -> Rerun {
        Rerun {
            target: self.name().into(),
            build_options: self.target_options.clone().unwrap_or_default(),
            kernels,
            is_risky: self.risky,
            timeout: Duration::from_secs(self.timeout),
        }
    }
}

/// Compares two runs, in the user's terms. `program` is the one that made them, if that is known.
pub fn compare(
    runs: &Runs,
    criteria: &Criteria,
    reporter: &Reporter,
    program: Option<&OsString>,
) -> Result<Comparison> {
    let progress = Progress::new("comparing", runs.left.len() as u64);
    let comparison = wavegrind_diff::compare(runs, criteria, |index| progress.reach(index as u64));
    let mut comparison = comparison.context("cannot compare the runs")?;
    let recorded = [&runs.left, &runs.right].map(|trace| RecordedFindings::of(trace));
    comparison.suppress(|finding| recorded.iter().any(|own| reporter.hides(&own.entry(finding.clone()))));
    name_files(&mut comparison, program.map(Path::new));
    Ok(comparison)
}

/// Moves the places in kernels' source strings into the files that those came from.
fn name_files(comparison: &mut Comparison, program: Option<&Path>) {
    let roots = LazyCell::new(|| search_folders(program));
    let mut finder = SourceFinder::default();
    for Difference { places, finding, source, .. } in
        comparison.differences.iter_mut().chain(&mut comparison.suppressed)
    {
        let Some(source) = source else { continue };
        let mut name_file = |at: &mut Location| {
            if at.file == SOURCE_NAME
                && let Some(found) = finder.find(&roots, source, at.line)
            {
                (at.file, at.line) = found;
            }
        };
        let samples = places.iter_mut().flat_map(|place| &mut place.samples);
        samples.filter_map(|sample| sample.writer.as_mut()?.location.as_mut()).for_each(&mut name_file);
        if let Some(finding) = finding {
            for_each_location(&mut finding.locations, name_file);
        }
    }
}

/// Writes each card's profile with nothing that the target lacks, and returns the files' paths.
fn cut_down(cards: &[String], limits: &[wavegrind_diff::Limits], folder: &Path) -> Result<Vec<String>> {
    let pairs = cards.iter().cycle().zip(limits.iter().cycle()).take(cards.len().max(limits.len()));
    let write = |(number, (card, limits)): (usize, (&String, &wavegrind_diff::Limits))| {
        let path = std::path::absolute(folder.join(format!("card-{number}.toml")))?;
        // The default card gives way to the target's own, whose wavefronts and macros the program may rely on.
        let own_card = limits.own_card.as_ref().filter(|_| cards == Config::default().devices);
        let card = own_card.cloned().map_or_else(|| Profile::find(card), Ok)?;
        fs::write(&path, limits.cut(&card)?.text)?;
        Ok(path.display().to_string())
    };
    pairs.enumerate().map(write).collect()
}
