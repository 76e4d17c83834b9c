//! Stepping and running, in either direction.

use crate::Direction::{self, Backward, Forward};
use crate::debugger::Follow;
use crate::recorded_memory::Phase;
use crate::search::Search;
use crate::tape::Stop;
use crate::{Debugger, MemorySource, Rerun, Spot};
use anyhow::{Result, bail};
use wavegrind_command::Work;

/// How far a step goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    Statement,
    Line,
    /// To the next line that is not in a function that this one calls.
    Over,
    Out,
    Barrier,
}

impl Rerun {
    fn depth(&self) -> usize {
        self.points().count()
    }

    fn completes(&self, kind: StepKind, depth: usize) -> bool {
        let Stop { starts_line, has_ended, .. } = self.stop();
        match kind {
            StepKind::Statement => true,
            StepKind::Line => starts_line,
            StepKind::Over => starts_line && self.depth() <= depth,
            StepKind::Out => has_ended || self.depth() < depth,
            StepKind::Barrier => has_ended || self.statement().is_some_and(|statement| statement.is_barrier),
        }
    }
}

impl Debugger {
    /// Takes one step. Returns the message of a breakpoint or watchpoint that cuts it short.
    pub(crate) fn step(&mut self, kind: StepKind, direction: Direction) -> Result<Option<String>> {
        let Some(rerun) = self.rerun.as_mut().filter(|rerun| rerun.is_placed()) else {
            return self.enter_launch(direction, self.command).map(|()| None);
        };
        let from = rerun.stop();
        let depth = rerun.depth() - rerun.frame;
        let lane = rerun.lane;
        let follow = self.follow;
        let is_at_edge = if direction == Forward { from.has_ended } else { from.is_first };
        if is_at_edge {
            if !rerun.advance(direction)? && !rerun.advance_group(direction)? {
                let next = self.command + usize::from(direction == Forward);
                return self.enter_launch(direction, next).map(|()| None);
            }
            rerun.select_from(rerun.mask());
            return Ok(None);
        }
        let breakpoints = &mut self.breakpoints;
        let mut report = None;
        breakpoints.arm(rerun)?;
        rerun.scan(direction, |rerun| {
            let stop = rerun.stop();
            let is_followed = follow == Follow::Group
                || (stop.wave == from.wave && (follow == Follow::Wavefront || rerun.is_active(lane)));
            let is_done = is_followed && (rerun.completes(kind, depth) || (stop.is_first && follow != Follow::Group));
            // A breakpoint would select its own lane, so it does not count where the step ends anyway.
            report = breakpoints.test(rerun, direction, !is_followed || is_done)?;
            Ok(is_done || report.is_some())
        })?;
        if rerun.wave() != from.wave {
            rerun.select_from(rerun.mask());
        }
        Ok(report)
    }

    /// Enters the first launch from a command on, or backwards the last one before it.
    fn enter_launch(&mut self, direction: Direction, from: usize) -> Result<()> {
        let mut launches = self.timeline.launches.iter().copied();
        let launch = match direction {
            Forward => launches.find(|&launch| launch >= from),
            Backward => launches.rfind(|&launch| launch < from),
        };
        let Some(launch) = launch else {
            bail!("the trace has no {} launch", if direction == Forward { "further" } else { "earlier" })
        };
        let rerun = self.open_launch(launch)?;
        rerun.enter_launch(direction)
    }

    /// Runs to a breakpoint, or to the trace's end. Returns the message for the user.
    pub(crate) fn resume(&mut self, direction: Direction) -> Result<String> {
        let count = self.trace().len();
        let start = self.command;
        let is_inside = self.rerun().is_some();
        let is_ahead = !is_inside && direction == Forward && self.timeline.launches.contains(&start);
        if is_inside && let Some(report) = self.run_launch(direction)? {
            return Ok(report);
        }
        if is_inside
            && direction == Backward
            && let Some(report) = self.pass_writes(start, Phase::Before, direction)?
        {
            return Ok(report);
        }
        if is_ahead && let Some(report) = self.run_whole_launch(start, direction)? {
            return Ok(report);
        }
        let commands: Vec<usize> = match direction {
            _ if self.breakpoints.all.is_empty() => Vec::new(),
            Forward => (start + 1..count).collect(),
            Backward => (0..start).rev().collect(),
        };
        for command in commands {
            if self.catching.has_passed(command, direction) {
                return self.go_to(command).map(|()| String::new());
            }
            self.activity.reach(format!("command {command} of {count}"))?;
            if let Some(report) = self.run_command(command, direction)? {
                return Ok(report);
            }
        }
        self.go_to(if direction == Forward { count } else { 0 })?;
        if let Some(problem) = self.breakpoints.problem() {
            bail!(problem);
        }
        Ok(format!("No more history: this is the {} of the trace.", if direction == Forward { "end" } else { "start" }))
    }

    fn run_command(&mut self, command: usize, direction: Direction) -> Result<Option<String>> {
        if self.timeline.launches.binary_search(&command).is_err() {
            return self.pass_writes(command, Phase::After, direction);
        }
        let pass_host = |this: &mut Self| this.pass_writes(command, Phase::Before, direction);
        let run = |this: &mut Self| this.run_whole_launch(command, direction);
        match direction {
            Forward => pass_host(self)?.map_or_else(|| run(self), |report| Ok(Some(report))),
            Backward => run(self)?.map_or_else(|| pass_host(self), |report| Ok(Some(report))),
        }
    }

    /// Tests the watchpoints against what the host writes ahead of a command, and on up to a phase of the command.
    fn pass_writes(&mut self, command: usize, last: Phase, direction: Direction) -> Result<Option<String>> {
        let step = self.trace().step(command)?;
        let patches = step.host_writes.iter().chain(step.effects.iter().filter(|_| last == Phase::After));
        let roots = Vec::from_iter(patches.map(|patch| patch.memory));
        let recorded = &mut self.recorded;
        let contents = |spot: &Spot| {
            let MemorySource::Device(root) = spot.source else { return Ok(None) };
            let mut at = |phase| recorded.bytes(root, spot.range.clone(), command, phase);
            roots.contains(&root).then(|| Ok([at(Phase::BeforeHost)?, at(last)?])).transpose()
        };
        let Some(report) = self.breakpoints.test_writes(direction, contents)? else { return Ok(None) };
        self.go_to(command)?;
        let is_by_host =
            last == Phase::Before || step.effects.is_empty() || matches!(step.work(), Some(Work::Unmap(_)));
        let cause = if is_by_host { "\nThe host writes it through a pointer, before this command." } else { "" };
        Ok(Some(report + cause))
    }

    fn run_whole_launch(&mut self, command: usize, direction: Direction) -> Result<Option<String>> {
        let step = self.trace().step(command)?;
        let program = self.program(command)?;
        if !self.breakpoints.may_stop(command, &step, &program) {
            return Ok(None);
        }
        self.open_launch(command)?;
        self.run_launch(direction)
    }

    /// Runs the rest of the open launch, or all of it if no group is shown.
    fn run_launch(&mut self, direction: Direction) -> Result<Option<String>> {
        let Some(rerun) = &mut self.rerun else { return Ok(None) };
        let breakpoints = &mut self.breakpoints;
        if !breakpoints.arm(rerun)? {
            return Ok(None);
        }
        let mut search: Option<Search> = None;
        loop {
            while rerun.is_placed() && rerun.advance(direction)? {
                if let Some(report) = breakpoints.test(rerun, direction, false)? {
                    return Ok(Some(report));
                }
            }
            // What a group's tape has shown may narrow the search.
            let terms = breakpoints.search_terms(rerun).filter(|_| self.takes_shortcuts);
            search.take_if(|search| !search.is_for(&terms));
            let search = search.get_or_insert_with(|| Search::new(rerun, direction, terms));
            let Some(group) = search.next(rerun)? else { return Ok(None) };
            rerun.enter(group, direction)?;
            breakpoints.begin_group(rerun);
            if let Some(report) = breakpoints.test(rerun, direction, false)? {
                return Ok(Some(report));
            }
        }
    }
}
