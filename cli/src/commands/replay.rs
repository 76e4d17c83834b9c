use crate::conclude::Reporter;
use crate::options::{Emulation, Reporting};
use crate::progress::Progress;
use crate::project::{Project, ProjectChoice};
use crate::recording;
use crate::terminal;
use anyhow::{Context, Result, ensure};
use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::path::PathBuf;
use wavegrind_command::Work;
use wavegrind_device::Profile;
use wavegrind_findings::text::counted;
use wavegrind_findings::{Checks, Finding, Identity, Kind, Severity};
use wavegrind_replay::{Difference, Mismatch, Replayed, Replayer, Setup};
use wavegrind_report::{Entry, Report};
use wavegrind_session::Config;
use wavegrind_trace::{Placed, Trace};

/// After this many, differing commands are only counted.
const MISMATCHES_SHOWN: usize = 20;

/// Run a trace again without its program, check it, and verify every byte against the recording
///
/// The devices, quirks and checks are the recorded ones, unless options name others.
#[derive(clap::Args)]
pub struct Replay {
    /// A recorded run
    trace: PathBuf,
    #[command(flatten)]
    emulation: Emulation,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    project: ProjectChoice,
}

impl Replay {
    pub fn execute(self) -> Result<u8> {
        let reporter = Reporter::new(self.reporting.or(&self.project.load()?))?;
        let trace = recording::open(&self.trace)?;
        let failed = || format!("cannot replay {}", self.trace.display());
        let progress = Progress::new("verifying", trace.file_bytes());
        trace.verify(|at| progress.reach(at)).with_context(failed)?;
        drop(progress);

        let checks = self.emulation.checks.unwrap_or(Checks::ALL);
        let mut replayer = Replayer::new(trace.clone(), setups(&trace, self.emulation).with_context(failed)?);
        let mut tally = Tally::new(&trace, &reporter, checks);
        let progress = Progress::new("replaying", trace.len() as u64);
        let mut host_findings = trace.host_findings().collect::<Result<Vec<_>, _>>().with_context(failed)?;
        for index in 0..=trace.len() {
            for (_, finding) in host_findings.extract_if(.., |(before, _)| *before == index) {
                progress.aside(|| tally.repeat(finding));
            }
            if index < trace.len() {
                let replayed = replayer.advance(Default::default());
                let replayed = replayed.with_context(|| format!("{}, at command {index}", failed()))?;
                progress.aside(|| tally.follow(replayed))?;
                progress.reach(index as u64);
            }
        }
        drop(progress);

        let commands = counted(trace.len() as u64, "command");
        terminal::say(match tally.differing {
            0 => format!("replayed {commands}, and all gave the recorded bytes"),
            count => format!(
                "replayed {commands}; {count} gave other results, and the replay went on from the recorded ones"
            ),
        });
        trace.ending().failures.iter().for_each(|failure| terminal::say(format!("when it was recorded, {failure}")));
        reporter.conclude(tally.report)
    }
}

/// Each process's recorded setup, with what the options change. A project's file changes nothing.
pub fn setups(trace: &Trace, emulation: Emulation) -> Result<Vec<Setup>> {
    let asked = emulation.clone().configure(&Project::default())?;
    let change = |Setup { mut profiles, config }: Setup| {
        if emulation.device.is_some() {
            let (named, count) = (asked.devices.len(), profiles.len());
            ensure!(named == 1 || named == count, "the run had {count} devices: name one profile for all, or for each");
            let names = asked.devices.iter().cycle().take(count);
            profiles = names.map(|name| Profile::find(name)).collect::<Result<_, _>>()?;
        }
        let config = Config {
            quirks: if emulation.quirk.is_some() { asked.quirks.clone() } else { config.quirks },
            checks: emulation.checks.unwrap_or(config.checks),
            kernels: emulation.kernel.clone().unwrap_or(config.kernels),
            loop_budget: emulation.loop_budget.or(config.loop_budget),
            ..asked.clone()
        };
        Ok(Setup { profiles, config })
    };
    Setup::recorded(trace)?.into_iter().map(change).collect()
}

/// What the replay has come to so far.
struct Tally<'a> {
    reporter: &'a Reporter,
    /// The kinds of recorded finding to repeat.
    checks: Checks,
    placed: HashMap<Identity, &'a Placed>,
    /// Each finding's place in the report.
    seen: HashMap<Identity, usize>,
    report: Report,
    differing: usize,
}

impl<'a> Tally<'a> {
    fn new(trace: &'a Trace, reporter: &'a Reporter, checks: Checks) -> Self {
        let placed = trace.ending().findings.iter().map(|placed| (placed.raw.identity(), placed)).collect();
        Self { reporter, checks, placed, seen: HashMap::new(), report: Report::default(), differing: 0 }
    }

    /// For a finding that a replay cannot make again.
    fn repeat(&mut self, finding: Finding) {
        if self.checks.has(finding.kind) {
            self.add(finding);
        }
    }

    fn add(&mut self, mut finding: Finding) {
        match self.seen.entry(finding.identity()) {
            Occupied(place) => {
                let count = &mut self.report.entries[*place.get()].finding.count;
                *count = count.saturating_add(finding.count);
            }
            Vacant(place) => {
                let host = self.placed.get(place.key()).map_or(Vec::new(), |placed| placed.apply_to(&mut finding));
                let entry = Entry { finding, host };
                self.reporter.show(&entry);
                place.insert(self.report.entries.len());
                self.report.entries.push(entry);
            }
        }
    }

    fn follow(&mut self, Replayed { index, step, outcome, mismatches }: Replayed) -> Result<()> {
        match step.work() {
            Some(Work::Launch(_)) => self.report.launches += 1,
            Some(Work::Unmap(_) | Work::Migrate { .. }) | None => {}
            Some(_) => self.report.transfers += 1,
        }
        let with_call = |finding| Finding { call: Some(step.call.clone()), ..finding };
        // The trace does not say which other cards were asked about.
        let is_warning = |finding: &Finding| finding.kind == Kind::Portability && finding.severity != Severity::Note;
        if !outcome.findings.iter().any(is_warning) {
            let recorded = step.findings.iter().filter(|finding| is_warning(finding));
            recorded.for_each(|finding| self.repeat(with_call(finding.clone())));
        }
        outcome.findings.into_iter().for_each(|finding| self.add(with_call(finding)));
        self.differing += usize::from(!mismatches.is_empty());
        for mismatch in &mismatches {
            let message = format!("command {index} ({}) {}", step.call, describe(mismatch));
            match mismatch {
                Mismatch::Failed(_) if self.report.failures.len() < MISMATCHES_SHOWN => {
                    self.report.failures.push(message)
                }
                _ if self.differing <= MISMATCHES_SHOWN => terminal::say(message),
                _ => {}
            }
        }
        terminal::print_from_kernel(&outcome.printed)
    }
}

fn describe(mismatch: &Mismatch) -> String {
    let differs = |difference: &Difference, start: usize, what: &str| {
        let bytes = counted(difference.offsets().count() as u64, "byte");
        let first = start + difference.offsets().next().unwrap_or(0);
        format!("differs from the recording in {bytes} of {what}, first at byte {first}")
    };
    match mismatch {
        Mismatch::Failed(cause) => format!("fails, which it did not when recorded: {cause}"),
        Mismatch::Memory { memory, offset, difference } => {
            differs(difference, *offset, &format!("buffer {}", memory.0))
        }
        Mismatch::Host(difference) => differs(difference, 0, "what the host reads"),
        Mismatch::Printed(difference) => differs(difference, 0, "what the kernel prints"),
    }
}
