mod changes;
mod edits;
mod tally;

use crate::checking::Checked;
use crate::conclude::{Reporter, scope_of};
use crate::extent::Extent;
use crate::options::{Emulation, Reporting, note_profiles};
use crate::progress::Progress;
use crate::project::ProjectChoice;
use crate::{recording, terminal};
use anyhow::{Context, Result, ensure};
use changes::Changes;
use edits::{Replacement, edited_recipes};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tally::Tally;
use wavegrind_files::Plan;
use wavegrind_findings::text::counted;
use wavegrind_findings::{Checks, Finding, Kind};
use wavegrind_machine::Profile;
use wavegrind_replay::{Catalog, Replayer, Setup};
use wavegrind_session::Config;
use wavegrind_trace::Trace;

/// Run a trace again without its program, check it, and verify every byte against the recording
///
/// The devices, quirks, checks and schedule are the recorded ones, unless options name others.
#[derive(clap::Args)]
pub struct Replay {
    /// A recorded run
    trace: PathBuf,
    /// Build NEW in place of the source that the file, kernel or included file OLD names, and fail if a result differs
    #[arg(long, value_name = "OLD=NEW")]
    source: Vec<Replacement>,
    #[command(flatten)]
    emulation: Emulation,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    project: ProjectChoice,
}

impl Replay {
    pub fn execute(self) -> Result<u8> {
        let plan = Plan::default();
        plan.input("the trace to replay", &self.trace)?;
        self.source.iter().try_for_each(|replacement| replacement.note_inputs(&plan))?;
        Reporter::default().attend(&plan, self.reporting, self.project, |_, reporter| {
            note_profiles(&plan, &self.emulation.own_config()?)?;
            reporter.begin()?;
            check(&recording::open(&self.trace)?, &self.trace, self.emulation, &self.source, reporter)?
                .conclude(reporter)
        })
    }
}

/// Replays the trace that was opened from `path`, and shows its findings.
pub fn check(
    trace: &Arc<Trace>,
    path: &Path,
    emulation: Emulation,
    replacements: &[Replacement],
    reporter: &Reporter,
) -> Result<Checked> {
    let failed = || format!("cannot replay {}", path.display());
    let progress = Progress::new("verifying", trace.file_bytes());
    trace.verify(|at| progress.reach(at)).with_context(failed)?;
    drop(progress);

    let mut tally = Tally::new(trace, path, reporter, emulation.checks.unwrap_or(Checks::ALL));
    let mut setups = setups(trace, emulation.clone()).with_context(failed)?;
    setups.iter_mut().for_each(|setup| setup.config.follows_lines = reporter.wants_lines());
    setups.iter().for_each(|setup| tally.report.scope.absorb(scope_of(&setup.config)));
    let edited = edited_recipes(trace, &setups, replacements)?;
    tally.note_edits(edited.values().cloned(), replacements.iter().map(|replacement| &*replacement.new));
    let mut changes = (!edited.is_empty()).then(|| Changes::new(Catalog::new(trace, &setups)));
    let replayer = Replayer::new(trace.clone(), &setups[..]).with_edits(edited);
    replay_all(replayer, trace, &mut tally, changes.as_mut(), &failed())?;
    tally.add_unchecked(trace, emulation.kernel).with_context(failed)?;

    let commands = counted(trace.len() as u64, "command");
    match (changes, tally.differing) {
        (Some(changes), _) => tally.report.failures.extend(changes.finish()),
        (None, 0) => terminal::say(format!("replayed {commands}, and all gave the recorded bytes")),
        (None, count) => terminal::say(format!(
            "replayed {commands}; {count} gave other results, and the replay went on from the recorded ones"
        )),
    }
    let ending = trace.ending();
    let mut report = tally.into_report();
    report.failures.extend(ending.failures.iter().map(|failure| format!("when it was recorded, {failure}")));
    if ending.cut_short.is_some() && ending.failures.is_empty() {
        report.failures.push("the trace is truncated, so the rest of its run is not checked".into());
    }
    let has_failed = !report.failures.is_empty() || trace.is_empty();
    Ok(Checked { report, extent: Extent::of(false, has_failed), failure: None, has_out_of_order_queue: false })
}

/// Takes each step, with the host's recorded findings in their places between. `failed` starts the message of an error.
fn replay_all(
    mut replayer: Replayer,
    trace: &Trace,
    tally: &mut Tally,
    mut changes: Option<&mut Changes>,
    failed: &str,
) -> Result<()> {
    let progress = Progress::new("replaying", trace.len() as u64);
    let host_findings = trace.host_findings().collect::<Result<Vec<_>, _>>().context(failed.to_owned())?;
    // The trace's ending has what was unchecked, and the replay itself finds the undefined bits that are left at the end.
    let is_repeated =
        |finding: &Finding| !matches!(finding.kind, Kind::Unchecked | Kind::Uninitialized | Kind::SubGroup);
    let mut host_findings = host_findings.into_iter().filter(|(_, finding)| is_repeated(finding)).peekable();
    for index in 0..=trace.len() {
        while let Some((_, finding)) = host_findings.next_if(|(before, _)| *before <= index) {
            progress.aside(|| tally.repeat(finding));
        }
        if index < trace.len() {
            let replayed = replayer.advance(Default::default());
            let mut replayed = replayed.with_context(|| format!("{failed}, at command {index}"))?;
            if let Some(changes) = &mut changes {
                progress.aside(|| changes.follow(&replayed))?;
                replayed.mismatches.clear();
            }
            progress.aside(|| tally.follow(replayed))?;
            progress.reach(index as u64);
        }
    }
    Ok(())
}

/// Each process's recorded setup, with what the options change. A project's file changes nothing.
pub fn setups(trace: &Trace, emulation: Emulation) -> Result<Vec<Setup>> {
    let asked = emulation.own_config()?;
    let change = |Setup { mut profiles, config }: Setup| {
        if emulation.device.is_some() {
            let named = asked.devices.len();
            let count = profiles.len();
            ensure!(named == 1 || named == count, "the run had {count} devices: name one profile for all, or for each");
            let names = asked.devices.iter().cycle().take(count);
            profiles = names.map(|name| Profile::find(name)).collect::<Result<_, _>>()?;
        }
        let config = Config {
            quirks: if emulation.quirk.is_some() { asked.quirks.clone() } else { config.quirks },
            checks: emulation.checks.unwrap_or(config.checks),
            kernels: emulation.kernel.clone().unwrap_or(config.kernels),
            except_kernels: emulation.except_kernel.clone().unwrap_or(config.except_kernels),
            strict: emulation.strict || config.strict,
            lockstep: emulation.lockstep.unwrap_or(config.lockstep),
            schedule: emulation.schedule.unwrap_or(config.schedule),
            loop_budget: emulation.loop_budget.or(config.loop_budget),
            ..asked.clone()
        };
        Ok(Setup { profiles, config })
    };
    Setup::recorded(trace)?.into_iter().map(change).collect()
}
