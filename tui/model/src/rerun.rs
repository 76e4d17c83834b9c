//! One launch, run again a group at a time.

use crate::Activity;
use crate::Direction::{self, Backward, Forward};
use crate::program::{Line, Program};
use crate::recorder::{Recorder, Request};
use crate::scene::Compiled;
use crate::tape::{Stop, Tape};
use anyhow::{Context, Error, Result, anyhow, ensure};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use wavegrind_command::{Grid, MemoryId};
use wavegrind_engine::observer::{Control, Detail};
use wavegrind_engine::stepping::Symbols;
use wavegrind_findings::text::coordinates;
use wavegrind_record::Snapshot;
use wavegrind_replay::{Replayer, Stage};
use wavegrind_schedule::{Order, Schedule};
use wavegrind_trace::Step;

/// How many stops a tape holds. A later tape is longer, because the group must run from its start to record each one.
const WINDOW: std::ops::RangeInclusive<u64> = 2048..=1 << 18;
/// A tape also holds this many stops behind the wanted one, so that stepping back a little needs no new tape.
const MARGIN: u64 = 256;
/// Global memory is saved whenever the groups since the last checkpoint have taken this long.
const CHECKPOINT_PERIOD: Duration = Duration::from_millis(30);
const MAX_CHECKPOINT_BYTES: usize = 512 << 20;
/// Earlier groups run in this many batches, between which the work can be cancelled.
const BATCHES: u64 = 256;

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
    pub(crate) symbols: Symbols,
    /// By site number.
    pub(crate) lines: Vec<Option<Line>>,
    pub(crate) tape: Tape,
    pub(crate) compiled: Mutex<Compiled>,
    pub(crate) step: Step,
    schedule: Schedule,
    replayer: Replayer,
    activity: Arc<Activity>,
    /// Whether global memory shows what earlier groups wrote. Unless a group depends on that, it
    /// runs alone until someone looks.
    follows_earlier: bool,
    /// Saved global memory, by the number of groups that had run.
    checkpoints: BTreeMap<u64, Snapshot>,
    checkpoint_bytes: usize,
}

impl Rerun {
    /// Gets ready for the replayer's next step. No group is shown yet.
    pub(crate) fn new(mut replayer: Replayer, program: Arc<Program>, activity: Arc<Activity>) -> Result<Self> {
        let command = replayer.position();
        let trace = replayer.trace().clone();
        let (step, stage) = replayer.upcoming()?;
        let launch = step.launch().context("the command is not a launch")?;
        let (loaded, kernel) = stage.machine.kernel(launch.program, &launch.kernel)?;
        let symbols = loaded.symbols(kernel)?;
        let lines = symbols.statements.iter().map(|at| program.line(at.as_ref()?.point.origin.span)).collect();
        let written = stage.stretches(&step)?.into_iter().filter(|stretch| stretch.writes);
        ensure!(launch.grid.local.iter().all(|&size| size > 0), "the launch has an empty work-group");
        Ok(Self {
            command,
            schedule: trace.processes()[trace.process_of(command)?].schedule,
            grid: launch.grid,
            group: 0,
            lane: 0,
            frame: 0,
            follows_earlier: step.in_order || !trace.processes()[trace.process_of(command)?].is_emulated(),
            checkpoint_bytes: written.map(|stretch| stretch.storage.size()).sum(),
            checkpoints: [(0, stage.snapshot(&step)?)].into(),
            tape: Tape::default(),
            compiled: Mutex::default(),
            program,
            symbols,
            lines,
            step,
            replayer,
            activity,
        })
    }

    /// Undoes the launch's writes, and gives the replayer back.
    pub(crate) fn leave(self) -> Result<Replayer> {
        self.checkpoints[&0].restore()?;
        Ok(self.replayer)
    }

    fn stage(&self) -> Result<&Stage> {
        self.replayer.stage().context("the launch has no machine")
    }

    /// The allocation that a storage belongs to.
    pub(crate) fn root_of(&self, storage: &Arc<wavegrind_memory::Storage>) -> Option<MemoryId> {
        let stretches = self.stage().ok()?.stretches(&self.step).ok()?;
        stretches.into_iter().find(|stretch| Arc::ptr_eq(&stretch.storage, storage)).map(|stretch| stretch.root)
    }

    /// Whether a group is shown. None is at first, nor after an attempt to show one has failed.
    pub(crate) fn is_placed(&self) -> bool {
        !self.tape.stops.is_empty()
    }

    pub(crate) fn stop(&self) -> Stop {
        self.tape.stop()
    }

    pub fn group_count(&self) -> u64 {
        self.grid.group_counts().into_iter().fold(1, u64::saturating_mul)
    }

    /// In which the groups start.
    pub(crate) fn order(&self) -> Order {
        self.schedule.groups(self.group_count())
    }

    /// Of the present group, in that order.
    fn position(&self) -> u64 {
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
        if !std::mem::replace(&mut self.follows_earlier, true) && self.is_placed() && self.position() > 0 {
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
        self.activity.reach(if is_far { format!("{progress}, statement {target}") } else { progress })?;
        let together = self.symbols.groups_may_wait;
        let position = self.order().position_of(group);
        self.prepare_memory(if self.follows_earlier && !together { position } else { 0 })?;
        let length = target.clamp(*WINDOW.start(), *WINDOW.end());
        let start = match heading {
            _ if target == u64::MAX => 0,
            Forward => target.saturating_sub(MARGIN),
            Backward => (target + MARGIN).saturating_sub(length),
        };
        let window = start..start + length;
        let symbols = &self.symbols;
        let lines = &self.lines;
        let recorder = Recorder::new(Request { group, window, target, symbols, lines });
        let groups = (!together).then_some(position..position + 1);
        self.run(Control { observer: Some(&recorder), groups, in_order: true, detail: Detail::Debug, schedule: None })?;
        self.tape = recorder.finish();
        self.group = group;
        ensure!(self.is_placed(), "work-group {group} never starts, as the launch hangs before it");
        Ok(())
    }

    fn run(&self, control: Control) -> Result<()> {
        self.stage()?.execute(&self.step, control)?.outcome?;
        Ok(())
    }

    /// Drops the tape, and makes global memory as it is after the first `wanted` groups.
    fn prepare_memory(&mut self, wanted: u64) -> Result<()> {
        let mut tape = std::mem::take(&mut self.tape);
        if !tape.stops.is_empty() && !self.symbols.groups_may_wait {
            let before = if self.follows_earlier { self.position() } else { 0 };
            if wanted == before && tape.first == 0 {
                return tape.play_to(0);
            } else if wanted == before + 1 && !tape.has_more {
                return tape.play_to(tape.changes.len());
            }
        }
        let (&(mut done), checkpoint) = self.checkpoints.range(..=wanted).next_back().context("no checkpoint")?;
        checkpoint.restore()?;
        let mut since = Instant::now();
        while done < wanted {
            self.activity.reach(format!("command {}, running work-group {done} of {wanted}", self.command))?;
            let end = wanted.min(done + self.group_count().div_ceil(BATCHES));
            self.run(Control { groups: Some(done..end), ..Control::default() })?;
            done = end;
            let has_room = (self.checkpoints.len() + 1) * self.checkpoint_bytes <= MAX_CHECKPOINT_BYTES;
            if since.elapsed() > CHECKPOINT_PERIOD && has_room {
                self.checkpoints.insert(done, self.stage()?.snapshot(&self.step)?);
                since = Instant::now();
            }
        }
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
