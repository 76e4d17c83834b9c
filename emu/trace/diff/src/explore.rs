//! Runs a trace's launches under other schedules, and says what that changes.
//!
//! Each launch starts from its recorded inputs under every schedule, so a difference never spreads to a later launch.

mod attempt;
mod commands;
mod judge;
mod writes;

pub use commands::{first_unlike_read, has_same_order, has_several_queues};

use crate::Result;
use attempt::Launch;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;
use wavegrind_command::Command;
use wavegrind_findings::{Finding, Identity, Kind, Severity};
use wavegrind_replay::{Replayer, Setup};
use wavegrind_schedule::Schedule;
use wavegrind_session::Config;
use wavegrind_trace::Trace;

/// What only another schedule has shown.
pub struct Discovery {
    pub finding: Finding,
    pub schedule: Schedule,
    /// The kernel's source, for finding the file that it came from.
    pub source: Option<String>,
}

/// The schedules to try after `own`. They are the same each time, so that an exploration is too.
pub fn other_schedules(own: Schedule, count: usize) -> impl Iterator<Item = Schedule> {
    let all = [Schedule::Reference, Schedule::Reverse].into_iter().chain((1..).map(Schedule::Random));
    all.filter(move |&schedule| schedule != own).take(count)
}

/// Tries `runs` other schedules on each launch that has several wavefronts, and returns how many such there were.
/// `progress` is given each command's index.
pub fn launches(
    trace: &Arc<Trace>,
    mut setups: Vec<Setup>,
    runs: usize,
    progress: impl Fn(usize),
    mut report: impl FnMut(Discovery),
) -> Result<u64> {
    // A launch that waits for ever must be stopped.
    setups.iter_mut().for_each(|setup| setup.config.checks = setup.config.checks.with(Kind::Hang));
    let configs = Vec::from_iter(setups.iter().map(|setup| setup.config.clone()));
    let mut replayer = Replayer::new(trace.clone(), setups);
    let mut recipes = FxHashMap::default();
    let mut known = FxHashSet::default();
    let mut hanging = FxHashSet::default();
    let mut explored = 0;
    for index in 0..trace.len() {
        progress(index);
        let process = trace.process_of(index)?;
        let step = trace.step(index)?;
        if let Command::Build { program, recipe, .. } = &step.command {
            recipes.insert((process, *program), recipe.clone());
        }
        let config = &configs[process];
        let Some(command) = step.launch().filter(|_| step.status == 0) else { continue };
        let kernel = (process, command.program, command.kernel.clone());
        // A hang can take seconds to show, and once is enough.
        if !config.checks_for(&command.kernel).has(Kind::Hang) || hanging.contains(&kernel) {
            continue;
        }
        replayer.seek(index);
        let (step, stage) = replayer.upcoming()?;
        let Some(launch) = Launch::new(stage, &step, index)? else { continue };
        explored += 1;
        for (schedule, finding) in explore(&launch, config, runs, &mut known)? {
            if finding.kind == Kind::Hang {
                hanging.insert(kernel.clone());
            }
            let source = recipes.get(&(process, command.program)).and_then(|recipe| recipe.sources.first());
            report(Discovery {
                finding: Finding { call: Some(step.call.clone()), ..finding },
                schedule,
                source: source
                    .and_then(wavegrind_machine::readable_text)
                    .map(|text| String::from_utf8_lossy(text).into()),
            });
        }
    }
    Ok(explored)
}

/// Stops at the first schedule that gives a wrong result or hangs. `known` has the findings that are not new.
fn explore(
    launch: &Launch,
    config: &Config,
    runs: usize,
    known: &mut FxHashSet<Identity>,
) -> Result<Vec<(Schedule, Finding)>> {
    let index = launch.index;
    let own = config.schedule;
    let first = launch.run(own, None)?;
    known.extend(first.findings.iter().map(Finding::identity));
    let mut found = Vec::new();
    let mut causes = FxHashSet::default();
    for schedule in other_schedules(own, if first.has_hung { 0 } else { runs }) {
        let other = launch.run(schedule, None)?;
        let faults = other.findings.iter().filter(|fault| fault.severity != Severity::Note && config.wants(fault));
        for mut finding in faults.filter(|fault| known.insert(fault.identity())).cloned() {
            finding.notes.push(format!("command {index} has this under the schedule `{schedule}`, and not `{own}`"));
            found.push((schedule, finding));
        }
        if other.has_hung {
            break;
        }
        let differences = judge::compare(launch, &first, other)?;
        let is_wrong = differences.iter().any(|finding| finding.severity == Severity::Error);
        found.extend(differences.into_iter().filter(|new| causes.insert(new.cause)).map(|new| (schedule, new)));
        if is_wrong {
            break;
        }
    }
    Ok(found)
}
