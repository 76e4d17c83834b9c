mod discoveries;
mod reruns;

use super::replay;
use crate::checking::{Checked, ProgramOutput};
use crate::conclude::Reporter;
use crate::options::{Emulation, Reporting, note_profiles};
use crate::progress::Progress;
use crate::project::{Project, ProjectChoice};
use crate::{recording, terminal};
use anyhow::{Context, Result};
use discoveries::Discoveries;
use reruns::Reruns;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wavegrind_diff::explore;
use wavegrind_files::Plan;
use wavegrind_findings::text::counted;
use wavegrind_replay::Setup;
use wavegrind_trace::Trace;

/// Try other orders of work-groups, wavefronts and ready commands, and report what they change
///
/// The status is 1 if a schedule changes a result, hangs or has a new error. A float sum that differs only by rounding,
/// and the same items in another order, are warnings.
#[derive(clap::Args)]
pub struct Explore {
    /// A recorded run
    #[arg(required_unless_present = "program", conflicts_with = "program")]
    trace: Option<PathBuf>,
    /// A program to run, and its arguments. If it has several queues or an out-of-order one, it runs several times
    #[arg(last = true, value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
    /// How many other schedules to try: reverse, then random:1, random:2 and so on
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    #[command(flatten)]
    emulation: Emulation,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    project: ProjectChoice,
}

impl Explore {
    pub fn execute(self) -> Result<u8> {
        let plan = Plan::default();
        plan.program(&self.program)?;
        self.trace.iter().try_for_each(|path| plan.input("the trace to explore", path))?;
        Reporter::default().attend(&plan, self.reporting.clone(), self.project.clone(), |project, reporter| {
            let checked = match &self.trace {
                Some(path) => self.explore_trace(path, &plan, reporter),
                None => self.explore_program(project, &plan, reporter),
            };
            checked?.conclude(reporter)
        })
    }

    fn explore_trace(&self, path: &Path, plan: &Plan, reporter: &Reporter) -> Result<Checked> {
        note_profiles(plan, &self.emulation.own_config()?)?;
        reporter.begin()?;
        let trace = recording::open(path)?;
        let mut checked = replay::check(&trace, path, self.emulation.clone(), &[], reporter)?;
        let mut discoveries = Discoveries::for_trace(path, &self.emulation, reporter, &mut checked.report);
        self.explore_launches(&trace, replay::setups(&trace, self.emulation.clone())?, &mut discoveries)?;
        if explore::has_several_queues(&trace)? {
            terminal::say("note: a trace has its commands in one order; to try others, explore the program");
        }
        Ok(checked)
    }

    fn explore_program(&self, project: &Project, plan: &Plan, reporter: &Reporter) -> Result<Checked> {
        let config = self.emulation.clone().configure(&project.emulation)?;
        note_profiles(plan, &config)?;
        let (mut checked, trace) = reruns::record(&self.program, ProgramOutput::Untouched, config.clone(), reporter)?;
        let Some(trace) = trace else { return Ok(checked) };
        let mut discoveries = Discoveries::for_program(&self.program, &self.emulation, reporter, &mut checked.report);
        let with_config = |setup| Setup { config: config.clone(), ..setup };
        let setups = Setup::recorded(&trace)?.into_iter().map(with_config).collect();
        self.explore_launches(&trace, setups, &mut discoveries)?;
        if checked.has_out_of_order_queue || explore::has_several_queues(&trace)? {
            let reruns = Reruns { program: &self.program, config, trace, failure: checked.failure };
            reruns.explore(self.runs as usize, &mut discoveries)?;
        }
        Ok(checked)
    }

    fn explore_launches(&self, trace: &Arc<Trace>, setups: Vec<Setup>, discoveries: &mut Discoveries) -> Result<()> {
        let progress = Progress::new("exploring", trace.len() as u64);
        let reach = |index| progress.reach(index as u64);
        let explored = explore::launches(trace, setups, self.runs as usize, reach, |discovery| {
            progress.aside(|| discoveries.add(discovery))
        });
        drop(progress);
        let launches = counted(explored.context("cannot explore the launches")?, "launch");
        let schedules = counted(self.runs.into(), "other schedule");
        terminal::say(format!("explored {launches} of several wavefronts, with up to {schedules}"));
        Ok(())
    }
}
