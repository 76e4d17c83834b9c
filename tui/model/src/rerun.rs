//! One launch, run again a group at a time.

use crate::Direction::{self, Backward, Forward};
use crate::kernel::Kernel;
use crate::program::Program;
use crate::runner::{Roots, Runner};
use crate::tape::{Stop, Tape, TapeRecorder, TapeRequest};
use anyhow::{Error, Result, anyhow, ensure};
use std::sync::Arc;
use wavegrind_command::Grid;
use wavegrind_engine::observer::{Control, Detail};
use wavegrind_findings::text::coordinates;
use wavegrind_schedule::Order;
use wavegrind_trace::Step;

/// How many stops a tape holds. A later tape is longer, because the group must run from its start to record each one.
const WINDOW: std::ops::RangeInclusive<u64> = 2048..=1 << 18;
/// A tape also holds this many stops behind the wanted one, so that stepping back a little needs no new tape.
const MARGIN: u64 = 256;

/// The debugger's position within a launch.
pub struct Rerun {
    pub command: usize,
    pub grid: Grid,
    /// Counted with x running fastest.
    pub group: u64,
    pub lane: usize,
    /// The selected frame of the call stack; 0 is the innermost.
    pub frame: usize,
    pub program: Arc<Program>,
    pub(crate) tape: Tape,
    pub(crate) kernel: Arc<Kernel>,
    pub(crate) step: Step,
    pub(crate) roots: Roots,
    pub(crate) runner: Runner,
}

impl Rerun {
    /// No group is shown yet.
    pub(crate) fn new(mut runner: Runner, program: Arc<Program>, kernel: Arc<Kernel>) -> Self {
        runner.groups_may_wait |= kernel.symbols.groups_may_wait;
        Self {
            command: runner.command,
            grid: runner.grid(),
            group: 0,
            lane: 0,
            frame: 0,
            tape: Tape::default(),
            step: runner.step.clone(),
            roots: runner.roots(),
            program,
            kernel,
            runner,
        }
    }

    /// Whether a group is shown. None is at first, nor after an attempt to show one has failed.
    pub(crate) fn is_placed(&self) -> bool {
        !self.tape.stops.is_empty()
    }

    pub(crate) fn stop(&self) -> Stop {
        self.tape.stop()
    }

    pub fn group_count(&self) -> u64 {
        self.runner.group_count()
    }

    /// In which the groups start.
    pub(crate) fn order(&self) -> Order {
        self.runner.order()
    }

    /// Of the present group, in that order.
    pub(crate) fn position(&self) -> u64 {
        self.order().position_of(self.group)
    }

    /// Goes to the launch's first stop, or backwards to its last.
    pub(crate) fn enter_launch(&mut self, direction: Direction) -> Result<()> {
        let position = if direction == Forward { 0 } else { self.group_count() - 1 };
        self.enter(self.order().at(position), direction)
    }

    pub fn group_id(&self) -> [u64; 3] {
        self.grid.group_id(self.group)
    }

    pub(crate) fn group_index(&self, id: [u64; 3]) -> Result<u64> {
        let last = self.grid.group_counts().map(|count| count - 1);
        self.grid.group_index(id).ok_or_else(|| self.no_such("work-group", id, last))
    }

    /// The index of a work-item's group, and its own there.
    pub(crate) fn locate(&self, item: [u64; 3]) -> Result<(u64, usize)> {
        let last = [0, 1, 2].map(|axis| self.grid.offset[axis].wrapping_add(self.grid.global[axis] - 1));
        let (group, index) = self.grid.locate(item).ok_or_else(|| self.no_such("work-item", item, last))?;
        Ok((self.group_index(group)?, index as usize))
    }

    fn no_such(&self, what: &str, wanted: [u64; 3], last: [u64; 3]) -> Error {
        let [wanted, last] = [wanted, last].map(|id| coordinates(id, self.grid.dimensions));
        anyhow!("there is no {what} {wanted}; the last is {last}")
    }

    /// Goes to a stop of a group, or to its last if it has fewer. `heading` says which stops will be wanted next.
    pub(crate) fn show(&mut self, group: u64, tick: u64, heading: Direction) -> Result<()> {
        let is_last = !self.tape.has_more && tick >= self.tape.first;
        if !(self.is_placed() && group == self.group && (self.tape.holds(tick) || is_last)) {
            self.record(group, tick, heading)?;
        }
        self.frame = 0;
        self.tape.seek(tick)
    }

    /// Makes global memory show the work of all earlier groups, from now on.
    pub(crate) fn follow_earlier(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.runner.follows_earlier, true) && self.is_placed() && self.position() > 0 {
            let tick = self.tape.tick();
            self.tape = Tape::default();
            self.record(self.group, tick, Forward)?;
            self.tape.seek(tick)?;
        }
        Ok(())
    }

    fn record(&mut self, group: u64, target: u64, heading: Direction) -> Result<()> {
        let progress = format!("command {}, work-group {group} of {}", self.command, self.group_count());
        let is_far = (WINDOW.start() + 1..u64::MAX).contains(&target);
        self.runner.activity.reach(if is_far { format!("{progress}, statement {target}") } else { progress })?;
        let position = self.order().position_of(group);
        self.drop_tape(position)?;
        let length = target.clamp(*WINDOW.start(), *WINDOW.end());
        let start = match heading {
            _ if target == u64::MAX => 0,
            Forward => target.saturating_sub(MARGIN),
            Backward => (target + MARGIN).saturating_sub(length),
        };
        let window = start..start + length;
        let Kernel { symbols, lines, .. } = &*self.kernel;
        let recorder = TapeRecorder::new(TapeRequest { group, window, target, symbols, lines });
        let control =
            Control { observer: Some(&recorder), in_order: true, detail: Detail::Debug, ..Control::default() };
        self.runner.run(position..position + 1, control)?;
        self.tape = recorder.finish();
        self.group = group;
        ensure!(self.is_placed(), "work-group {group} never starts, as the launch hangs before it");
        Ok(())
    }

    /// Shows no group. If playing the tape brings global memory to what the group at a position needs, it does so.
    pub(crate) fn drop_tape(&mut self, position: u64) -> Result<()> {
        let mut tape = std::mem::take(&mut self.tape);
        if tape.stops.is_empty() || self.runner.groups_may_wait {
            return Ok(());
        }
        let wanted = self.runner.needed_before(position);
        let before = self.runner.needed_before(self.position());
        if wanted == before && tape.first == 0 {
            tape.play_to(0)?;
        } else if wanted == before + 1 && !tape.has_more {
            tape.play_to(tape.changes.len())?;
        } else {
            return Ok(());
        }
        self.runner.assume_done(wanted);
        Ok(())
    }

    /// Goes to the first stop of a group, or backwards to its last.
    pub(crate) fn enter(&mut self, group: u64, direction: Direction) -> Result<()> {
        self.show(group, if direction == Forward { 0 } else { u64::MAX }, direction)?;
        self.select_from(self.stop().mask);
        Ok(())
    }

    /// Keeps the selected lane if it is one of these.
    pub(crate) fn select_from(&mut self, lanes: u64) {
        if lanes >> self.lane & 1 == 0 && lanes != 0 {
            self.lane = lanes.trailing_zeros() as usize;
        }
    }

    /// Moves by one stop, unless the group has no more.
    pub(crate) fn advance(&mut self, direction: Direction) -> Result<bool> {
        let tick = self.tape.tick();
        let next = match direction {
            Forward => Some(tick + 1).filter(|&next| self.tape.has_more || self.tape.holds(next)),
            Backward => tick.checked_sub(1),
        };
        next.map_or(Ok(false), |next| self.show(self.group, next, direction).map(|()| true))
    }

    /// Moves to the schedule's neighbouring group, unless the launch has no more.
    pub(crate) fn advance_group(&mut self, direction: Direction) -> Result<bool> {
        let next = match direction {
            Forward => Some(self.position() + 1).filter(|&next| next < self.group_count()),
            Backward => self.position().checked_sub(1),
        };
        next.map_or(Ok(false), |next| self.enter(self.order().at(next), direction).map(|()| true))
    }

    /// Moves within the group until a test holds, and returns whether one did. The present stop is not tested.
    pub(crate) fn scan(
        &mut self,
        direction: Direction,
        mut test: impl FnMut(&mut Self) -> Result<bool>,
    ) -> Result<bool> {
        while self.advance(direction)? {
            if test(self)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// As `scan`, forwards from a group's very first stop.
    pub(crate) fn search(&mut self, group: u64, mut test: impl FnMut(&mut Self) -> Result<bool>) -> Result<bool> {
        self.enter(group, Forward)?;
        Ok(test(self)? || self.scan(Forward, test)?)
    }
}
