mod judge;
mod reproducer;

use super::replay;
use crate::comparing::{self, Against, Subject};
use crate::conclude::Reporter;
use crate::options::{Emulation, note_profiles};
use crate::progress::Progress;
use crate::recorded_findings::RecordedFindings;
use crate::{recording, status, terminal};
use anyhow::{Context, Result, bail, ensure};
use judge::{Referee, Symptom};
use reproducer::Reproducer;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use wavegrind_diff::{Criteria, Difference, KernelFilter, Side};
use wavegrind_files::Plan;
use wavegrind_findings::Checks;
use wavegrind_replay::{Catalog, Replayer, Setup};
use wavegrind_shrink::{Case, Culprit, Trial};
use wavegrind_trace::Trace;

/// Cut a trace down to the smallest launch that still shows a finding, or a difference from a device
///
/// It takes the first error, or else the first warning; with --against, the first difference. --command, --kernel and
/// --checks choose another.
#[derive(clap::Args)]
#[command(mut_arg("against", |against| against.help(
    "Shrink a difference from `gpu`, part of a real platform's or device's name, or emu:PROFILE[+QUIRK]"
)))]
pub struct Shrink {
    /// A recorded run
    trace: PathBuf,
    /// The folder for the launch file, its data and the C program
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The command to start from
    #[arg(long, value_name = "N")]
    command: Option<usize>,
    /// When to stop searching, and write the smallest launch so far
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    time_limit: u32,
    #[command(flatten)]
    against: Against,
    #[command(flatten)]
    emulation: Emulation,
}

impl Shrink {
    pub fn execute(self) -> Result<u8> {
        let plan = Plan::default();
        plan.input("the trace to shrink", &self.trace)?;
        note_profiles(&plan, &self.emulation.own_config()?)?;
        let trace = recording::open(&self.trace)?;
        let reproducer = Reproducer::claim(&plan, &self.output)?;
        // What the recording did not look for can be shrunk too.
        let checks = Some(self.emulation.checks.unwrap_or(Checks::ALL));
        let setups = replay::setups(&trace, Emulation { checks, ..self.emulation.clone() })?;
        let mut catalog = Catalog::new(&trace, &setups);
        let commands = self.command.map_or(0..trace.len(), |index| index..index.saturating_add(1));
        ensure!(commands.end <= trace.len(), "the trace has no command {}", commands.start);

        let symptom = match self.against.against {
            Some(_) => {
                Symptom::Difference(self.first_difference(commands)?, self.against.rerun(KernelFilter::default()))
            }
            None => Symptom::Finding(first_finding(&trace, &setups, commands)?),
        };
        let index = symptom.command();
        if trace.step(index)?.launch().is_none() {
            terminal::say(format!("command {index} is no launch, so it is written as it is"));
            return reproducer.write_program(&mut catalog, index).map(|()| status::PASSED);
        }
        let case = Case::of(&mut catalog, &setups[trace.process_of(index)?], index);
        let first = Trial::run(case.with_context(|| format!("cannot shrink command {index}"))?)?;
        let size = first.case.size();
        let mut referee = Referee::new(symptom, Duration::from_secs(self.time_limit.into()))?;
        referee.confirm(&first)?;
        let best = wavegrind_shrink::shrink(first, &mut referee)?;
        let (symptom, tries) = referee.finish();

        match &symptom {
            Symptom::Finding(culprit) => {
                let finding = culprit.shown_by(&best).unwrap_or(&culprit.finding).clone();
                terminal::show(&RecordedFindings::of(&trace).entry(finding));
            }
            Symptom::Difference(difference, _) => terminal::show_difference(difference),
        }
        let kernel = &best.case.launch.kernel;
        terminal::say(format!(
            "command {index}, a launch of `{kernel}`, went from {size} to {}{tries}",
            best.case.size()
        ));
        reproducer.write_launch(&best)?;
        Ok(status::PASSED)
    }

    /// A device's fault comes before all others.
    fn first_difference(&self, commands: Range<usize>) -> Result<Difference> {
        let kernels = KernelFilter {
            only: self.emulation.kernel.clone().unwrap_or_default(),
            except: self.emulation.except_kernel.clone().unwrap_or_default(),
        };
        let runs = self.against.prepare(Subject::Traces(std::slice::from_ref(&self.trace)), &kernels)?.runs;
        let comparison =
            comparing::compare(&runs, &Criteria { kernels, ..Criteria::default() }, &Reporter::silent(), None)?;
        let is_wanted = |own: &&Difference| {
            commands.contains(&own.command)
                && own.side == Side::Right
                && (self.command.is_some() || !own.verdict.passes())
        };
        match comparison.differences.iter().filter(is_wanted).min_by_key(|own| std::cmp::Reverse(own.verdict)) {
            Some(difference) => Ok(difference.clone()),
            None => bail!(
                "there is nothing to shrink: `wavegrind diff` finds no such difference from {}",
                self.against.name()
            ),
        }
    }
}

fn first_finding(trace: &Arc<Trace>, setups: &[Setup], commands: Range<usize>) -> Result<Culprit> {
    let progress = Progress::new("looking for a finding", trace.len() as u64);
    let culprit = Culprit::first(Replayer::new(trace.clone(), setups), commands, |index| progress.reach(index as u64))?;
    culprit.context(
        "there is nothing to shrink: no kernel has such a finding. One of the host's needs the program, and a difference \
         from a device needs --against",
    )
}
