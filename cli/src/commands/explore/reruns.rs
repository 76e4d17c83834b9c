//! Runs a program again with its ready commands in other orders.
//!
//! Its launches keep their first schedule, so whatever differs comes of the commands' order.

use super::discoveries::Discoveries;
use crate::checking::{Checked, ProgramOutput, check};
use crate::conclude::Reporter;
use crate::recording::{Level, TemporaryTrace};
use crate::signals::Signals;
use crate::{status, terminal};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::sync::Arc;
use wavegrind_diff::explore;
use wavegrind_findings::text::counted;
use wavegrind_findings::{Cause, Finding, Kind, Severity};
use wavegrind_report::Entry;
use wavegrind_schedule::Schedule;
use wavegrind_session::Config;
use wavegrind_trace::Trace;

/// Runs a program, and gives its trace too unless the run proves nothing or was interrupted.
pub fn record(
    program: &[OsString],
    output: ProgramOutput,
    config: Config,
    reporter: &Reporter,
) -> Result<(Checked, Option<Arc<Trace>>)> {
    let held = Signals::hold();
    let trace = TemporaryTrace::new()?;
    let checked = check(program, output, config, reporter, trace.request(Level::Commands)?)?;
    held.check()?;
    let trace = (checked.failure != Some(status::BROKEN)).then(|| trace.open()).transpose()?;
    Ok((checked, trace))
}

pub struct Reruns<'a> {
    pub program: &'a [OsString],
    pub config: Config,
    /// Of the first run, as is the status with which the program failed.
    pub trace: Arc<Trace>,
    pub failure: Option<u8>,
}

struct Rerun {
    entries: Vec<Entry>,
    /// How its results differ from the first run's.
    difference: Option<Finding>,
    has_same_order: bool,
}

impl Reruns<'_> {
    pub fn explore(&self, runs: usize, discoveries: &mut Discoveries) -> Result<()> {
        let own = self.config.schedule;
        let mut tried = 0;
        for schedule in explore::other_schedules(own, runs) {
            let Rerun { entries, difference, has_same_order } = self.rerun(schedule)?;
            tried += 1;
            if difference.is_some() && self.rerun(own)?.difference.is_some() {
                terminal::say(
                    "warning: the program's results vary even under one schedule, so its commands' order is not explored",
                );
                return Ok(());
            }
            for mut entry in entries {
                if entry.finding.severity != Severity::Note && discoveries.is_new(&entry) {
                    entry
                        .finding
                        .notes
                        .push(format!("the run has this under the schedule `{schedule}`, and not `{own}`"));
                    discoveries.add_entry(entry, schedule);
                }
            }
            if let Some(finding) = difference {
                discoveries.add_entry(Entry::new(finding, Vec::new()), schedule);
                break;
            }
            // The two take opposite turns wherever there is a choice, so there was none.
            if has_same_order && (own, schedule) == (Schedule::Reference, Schedule::Reverse) {
                break;
            }
        }
        terminal::say(format!("explored the order of commands in {} of the program", counted(tried, "more run")));
        Ok(())
    }

    fn rerun(&self, schedule: Schedule) -> Result<Rerun> {
        let own = self.config.schedule;
        let config = Config { command_schedule: Some(schedule), ..self.config.clone() };
        let (checked, trace) = record(self.program, ProgramOutput::Discarded, config, &Reporter::silent())?;
        let failed = || format!("the run under `{schedule}` proves nothing: {}", checked.report.failures.join("; "));
        let trace = trace.with_context(failed)?;
        let failure = checked.report.failures.first().filter(|_| self.failure.is_none()).map(|failure| Finding {
            cause: Some(Cause::CommandOrder),
            signature: Some("the program fails".into()),
            ..Finding::new(
                Kind::OrderDependence,
                Severity::Error,
                format!("the result depends on the order of commands: under `{schedule}`, {failure}"),
            )
        });
        Ok(Rerun {
            difference: explore::first_unlike_read((&self.trace, own), (&trace, schedule))?.or(failure),
            has_same_order: explore::has_same_order(&self.trace, &trace)?,
            entries: checked.report.entries,
        })
    }
}
