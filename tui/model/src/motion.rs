//! Stepping and running, in either direction.

use crate::Direction::{self, Backward, Forward};
use crate::debugger::Follow;
use crate::tape::Stop;
use crate::value::scalar_of;
use crate::{Debugger, Rerun, Spot};
use anyhow::{Result, bail};
use wavegrind_ir::{CType, Scalar, Space};

/// How far a step goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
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

    fn completes(&self, stride: Stride, depth: usize) -> bool {
        let Stop { starts_line, has_ended, .. } = self.stop();
        match stride {
            Stride::Statement => true,
            Stride::Line => starts_line,
            Stride::Over => starts_line && self.depth() <= depth,
            Stride::Out => has_ended || self.depth() < depth,
            Stride::Barrier => has_ended || self.statement().is_some_and(|statement| statement.is_barrier),
        }
    }

    /// A variable, or some memory that the last statement wrote, that holds a NaN, with its lane.
    fn find_nan(&self) -> Option<(String, usize)> {
        let float = |ty: &CType| scalar_of(ty).filter(|scalar| scalar.is_float());
        let in_variables = self.variables().into_iter().filter(|each| each.space == Space::Private).find_map(|each| {
            let scalar = float(&each.ty)?;
            let lane = (0..self.items().len()).find(|&lane| self.read_variable(each, lane).bytes.has_nan(scalar))?;
            Some((each.name.clone(), lane))
        });
        in_variables.or_else(|| {
            self.tape.latest_accesses().iter().filter(|access| access.writes).find_map(|access| {
                let placed = &self.tape.objects[access.object];
                let scalar: Scalar = float(&self.element_type(access.object)?)?;
                let &(lane, offset) = access.lanes.iter().find(|&&(_, offset)| {
                    let range = offset as usize..(offset as usize).wrapping_add(access.bytes as usize);
                    offset >= 0
                        && range.end as u64 <= placed.size
                        && self.tape.read(access.object, range, 0).has_nan(scalar)
                })?;
                Some((format!("{}[{}]", placed.name, offset / scalar.size() as i64), lane))
            })
        })
    }
}

impl Debugger {
    /// Takes one step. Returns the message of a breakpoint or watchpoint that cuts it short.
    pub(crate) fn step(&mut self, stride: Stride, direction: Direction) -> Result<Option<String>> {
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
            let is_done = is_followed && (rerun.completes(stride, depth) || (stop.is_first && follow != Follow::Group));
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
        let is_inside = self.rerun().is_some();
        let is_ahead = !is_inside && direction == Forward && self.timeline.launches.contains(&self.command);
        if is_inside && let Some(report) = self.run_launch(direction)? {
            return Ok(report);
        }
        let commands: Vec<usize> = match direction {
            _ if self.breakpoints.all.is_empty() => Vec::new(),
            Forward => (self.command + usize::from(!is_ahead)..count).collect(),
            Backward => (0..self.command).rev().collect(),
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
        let trace = self.trace().clone();
        let step = trace.step(command)?;
        if self.timeline.launches.binary_search(&command).is_ok() {
            let program = self.program(command)?;
            if !self.breakpoints.may_stop(command, &step, &program) {
                return Ok(None);
            }
            self.open_launch(command)?;
            return self.run_launch(direction);
        }
        let contents = |spot: &Spot| Self::contents_around(&trace, command, spot);
        let report = self.breakpoints.test_transfer((command, &step), direction, contents)?;
        report.iter().try_for_each(|_| self.go_to(command))?;
        Ok(report)
    }

    /// Runs the rest of the open launch, or all of it if no group is shown.
    fn run_launch(&mut self, direction: Direction) -> Result<Option<String>> {
        let Some(rerun) = &mut self.rerun else { return Ok(None) };
        let breakpoints = &mut self.breakpoints;
        if !breakpoints.arm(rerun)? {
            return Ok(None);
        }
        let mut is_new_group = !rerun.is_placed();
        if is_new_group {
            rerun.enter_launch(direction)?;
        }
        loop {
            if is_new_group {
                breakpoints.begin_group(rerun);
            } else if !rerun.advance(direction)? {
                is_new_group = rerun.advance_group(direction)?;
                if is_new_group {
                    continue;
                }
                return Ok(None);
            }
            is_new_group = false;
            if let Some(report) = breakpoints.test(rerun, direction, false)? {
                return Ok(Some(report));
            }
        }
    }

    /// From the start of the present launch, runs until a variable or a store holds a NaN, and stops before
    /// the statement that did it.
    pub(crate) fn run_to_nan(&mut self) -> Result<String> {
        let first = self.upcoming_launch()?;
        for launch in Vec::from_iter(self.timeline.launches.iter().copied().filter(|&launch| launch >= first)) {
            let rerun = self.open_launch(launch)?;
            let mut found = None;
            for position in 0..rerun.group_count() {
                rerun.search(rerun.order().at(position), |rerun| {
                    found = rerun.find_nan();
                    Ok(found.is_some())
                })?;
                let Some((name, lane)) = found else { continue };
                let Stop { wave, is_first, .. } = rerun.stop();
                if !is_first {
                    rerun.scan(Backward, |rerun| Ok(rerun.wave() == wave))?;
                }
                rerun.lane = lane;
                return Ok(format!(
                    "First NaN: {} `{name}`.",
                    if is_first { "the argument" } else { "this statement puts it in" }
                ));
            }
        }
        self.go_to(self.trace().len())?;
        Ok("No variable and no store holds a NaN, from there to the end of the trace.".into())
    }
}
