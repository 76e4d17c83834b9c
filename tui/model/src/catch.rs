//! Findings as stops: a run that would pass one ends there, as at a breakpoint.

use crate::Direction::{self, Backward, Forward};
use crate::{Debugger, Reason, Reply, Request};
use anyhow::Result;
use rustc_hash::FxHashMap;
use wavegrind_findings::Severity;

/// A time in the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time {
    command: usize,
    /// Within a launch: the group's position in the schedule, and the stop's number in the group.
    stop: Option<(u64, u64)>,
}

#[derive(Default)]
pub(crate) struct Catching {
    severities: Vec<Severity>,
    /// By the findings' indices, for those that have been looked for.
    times: FxHashMap<usize, Time>,
    /// During a run: the command of the finding that will end it.
    horizon: Option<usize>,
}

impl Catching {
    /// Whether a run has passed the finding that ends it, and need look no further for breakpoints.
    pub fn has_passed(&self, command: usize, direction: Direction) -> bool {
        self.horizon.is_some_and(|horizon| if direction == Forward { command > horizon } else { command < horizon })
    }
}

impl Debugger {
    /// Has `continue` stop at the findings of these severities, and at no others.
    pub fn catch(&mut self, severities: &[Severity]) {
        self.catching.severities = severities.into();
    }

    pub fn time(&self) -> Time {
        let stop = self.rerun().map(|rerun| (rerun.order().position_of(rerun.group), rerun.tape.tick()));
        Time { command: self.command, stop }
    }

    fn return_to(&mut self, time: Time, lane: usize) -> Result<()> {
        let Some((position, tick)) = time.stop else { return self.go_to(time.command) };
        let rerun = self.open_launch(time.command)?;
        rerun.show(rerun.order().at(position), tick, Forward)?;
        rerun.lane = lane;
        Ok(())
    }

    /// The first time, this goes there.
    fn time_of(&mut self, finding: usize) -> Result<Time> {
        if !self.catching.times.contains_key(&finding) {
            self.activity.reach(format!("looking for finding {}", finding + 1))?;
            self.visit_finding(finding, 0)?;
            self.catching.times.insert(finding, self.time());
        }
        Ok(self.catching.times[&finding])
    }

    /// The nearest finding that is caught, with its time. Those of one time come in the order of their indices.
    fn next_caught(&mut self, direction: Direction) -> Result<Option<(Time, usize)>> {
        let now = self.time();
        let present = self.finding.map(|(index, _)| index).filter(|index| self.catching.times.get(index) == Some(&now));
        let findings = self.timeline.findings.iter().enumerate();
        let caught = findings.filter(|(_, found)| self.catching.severities.contains(&found.finding.severity));
        let mut ahead = Vec::from_iter(caught.map(|(index, found)| (found.command, index)));
        ahead
            .retain(|&(command, _)| if direction == Forward { command >= now.command } else { command <= now.command });
        ahead.sort_by_key(|&(command, _)| command.abs_diff(now.command));
        for of_one_command in ahead.chunk_by(|first, second| first.0 == second.0) {
            let timed = of_one_command.iter().map(|&(_, index)| Ok((self.time_of(index)?, index)));
            let timed = Result::<Vec<_>>::from_iter(timed)?.into_iter();
            let nearest = match direction {
                Forward => timed.filter(|&(time, index)| (time, Some(index)) > (now, present)).min(),
                Backward => timed.filter(|&(time, index)| (time, Some(index)) < (now, present)).max(),
            };
            if nearest.is_some() {
                return Ok(nearest);
            }
        }
        Ok(None)
    }

    /// Runs to a breakpoint or to a finding that is caught, whichever comes first.
    pub(crate) fn run_to_stop(&mut self, direction: Direction) -> Result<Reply> {
        let start = self.time();
        let lane = self.rerun().map_or(0, |rerun| rerun.lane);
        let visited = self.finding;
        let caught = self.next_caught(direction)?;
        if self.time() != start || self.finding != visited {
            self.return_to(start, lane)?;
            self.finding = visited;
        }

        let hits = |this: &Self| Vec::from_iter(this.breakpoints.all.iter().map(|each| each.hits));
        let hits_before = hits(self);
        self.catching.horizon = caught.map(|(time, _)| time.command);
        let report = self.resume(direction);
        self.catching.horizon = None;
        let report = report?;
        let comes_first = |time: Time| if direction == Forward { time < self.time() } else { time > self.time() };
        match caught.filter(|&(time, _)| hits(self) == hits_before || comes_first(time)) {
            Some((_, index)) => {
                self.breakpoints.all.iter_mut().zip(hits_before).for_each(|(each, hits)| each.hits = hits);
                self.carry_out(Request::Finding(index))
            }
            None => Ok(Reply::arrived(report, Reason::Edge(direction))),
        }
    }
}
