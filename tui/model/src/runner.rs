//! Runs any groups of one launch, as often as wanted, on the memory that they found.

use crate::Activity;
use crate::listener::{Listener, Listening};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};
use wavegrind_command::{Grid, Launch, MemoryId};
use wavegrind_engine::observer::{Control, Detail};
use wavegrind_engine::{Outcome, Program};
use wavegrind_findings::Kind;
use wavegrind_memory::Storage;
use wavegrind_record::Snapshot;
use wavegrind_replay::{Replayer, Stage, Stretch};
use wavegrind_schedule::{Order, Schedule};
use wavegrind_trace::Step;

/// Global memory is saved whenever the groups since the last checkpoint have taken this long.
const CHECKPOINT_PERIOD: Duration = Duration::from_millis(30);
const MAX_CHECKPOINT_BYTES: usize = 512 << 20;
/// Earlier groups run in this many batches, between which the work can be cancelled.
const BATCHES: u64 = 256;
/// A smaller batch would mostly be the cost of starting it.
const LEAST_BATCH: u64 = 16;

pub struct Runner {
    pub command: usize,
    pub step: Step,
    pub launch: Launch,
    /// The launch's program on the machine, and the number of its kernel.
    pub program: Arc<Program>,
    pub kernel: usize,
    /// Whether groups find what earlier ones wrote. Unless they depend on that, each runs alone until someone looks.
    pub follows_earlier: bool,
    /// Whether a group may wait for another, so that all must run together.
    pub groups_may_wait: bool,
    /// Whether the order in which wavefronts take turns may show in the results.
    pub depends_on_turns: bool,
    pub activity: Arc<Activity>,
    schedule: Schedule,
    stretches: Vec<Stretch>,
    replayer: Replayer,
    /// Set while global memory is just as this many groups have left it.
    done: Option<u64>,
    /// Saved global memory, by the number of groups that had run.
    checkpoints: BTreeMap<u64, Snapshot>,
}

impl Runner {
    pub fn new(mut replayer: Replayer, command: usize, activity: Arc<Activity>) -> Result<Self> {
        replayer.turn_to(command)?;
        let trace = replayer.trace().clone();
        let process = &trace.processes()[trace.process_of(command)?];
        let (step, stage) = replayer.upcoming()?;
        let launch = step.launch().context("the command is not a launch")?.clone();
        ensure!(launch.grid.local.iter().all(|&size| size > 0), "the launch has an empty work-group");
        let (program, kernel) = stage.machine.kernel(launch.program, &launch.kernel)?;
        let depends_on_order = step.in_order || !process.is_emulated();
        let info = program.kernel_info(kernel)?;
        let has_race =
            step.findings.iter().any(|finding| matches!(finding.kind, Kind::DataRace | Kind::WaveDependence));
        Ok(Self {
            command,
            follows_earlier: depends_on_order,
            groups_may_wait: info.polls_global_memory,
            depends_on_turns: depends_on_order || has_race || info.depends_on_turns,
            schedule: process.schedule,
            stretches: stage.stretches(&step)?,
            done: Some(0),
            checkpoints: [(0, stage.snapshot(&step)?)].into(),
            step,
            launch,
            program,
            kernel,
            activity,
            replayer,
        })
    }

    /// Undoes the launch's writes, and gives the replayer back.
    pub fn leave(mut self) -> Result<Replayer> {
        self.prepare(0)?;
        Ok(self.replayer)
    }

    pub fn stage(&self) -> Result<&Stage> {
        self.replayer.stage().context("the launch has no machine")
    }

    pub fn grid(&self) -> Grid {
        self.launch.grid
    }

    pub fn group_count(&self) -> u64 {
        self.grid().group_counts().into_iter().fold(1, u64::saturating_mul)
    }

    /// In which the groups start.
    pub fn order(&self) -> Order {
        self.schedule.groups(self.group_count())
    }

    /// The allocations that the kernel uses.
    pub fn roots(&self) -> Roots {
        Roots(self.stretches.iter().map(|stretch| (stretch.storage.clone(), stretch.root)).collect())
    }

    /// The quickest code that goes as the tape's does. Wavefronts take turns after so many iterations, which
    /// optimising changes.
    pub fn quickest_detail(&self) -> Detail {
        if self.depends_on_turns { Detail::Debug } else { Detail::Optimize }
    }

    /// How many groups must have run before the one at a position starts.
    pub fn needed_before(&self, position: u64) -> u64 {
        if self.follows_earlier && !self.groups_may_wait { position } else { 0 }
    }

    /// Tells it that global memory has been brought to where this many groups leave it.
    pub fn assume_done(&mut self, groups: u64) {
        self.done = Some(groups);
    }

    /// Runs the groups at some positions. If they may wait for others, it runs all.
    pub fn run(&mut self, positions: Range<u64>, control: Control) -> Result<Outcome> {
        self.prepare(self.needed_before(positions.start))?;
        self.done = None;
        self.execute(Control { groups: (!self.groups_may_wait).then_some(positions), ..control })
    }

    /// As `run`, for a listener that lets the groups end. Their work is kept for the next positions.
    pub fn survey(&mut self, positions: Range<u64>, control: Control, listener: &mut dyn Listener) -> Result<Outcome> {
        let listening = Listening::new(listener);
        let control = Control { observer: Some(&listening), ..control };
        if self.groups_may_wait || (self.done != Some(positions.start) && !self.follows_earlier) {
            return self.run(positions, control);
        }
        self.prepare(positions.start)?;
        self.done = None;
        let outcome = self.execute(Control { groups: Some(positions.clone()), ..control })?;
        self.done = (!outcome.hung).then_some(positions.end);
        Ok(outcome)
    }

    /// Runs one group, for a listener that may halt it.
    pub fn listen(&mut self, group: u64, control: Control, listener: &mut dyn Listener) -> Result<()> {
        self.activity.check()?;
        let position = self.order().position_of(group);
        let listening = Listening::new(listener);
        self.run(position..position + 1, Control { observer: Some(&listening), in_order: true, ..control }).map(drop)
    }

    fn execute(&self, control: Control) -> Result<Outcome> {
        Ok(self.stage()?.execute(&self.step, control)?.outcome?)
    }

    /// Makes global memory as it is after the first `wanted` groups.
    fn prepare(&mut self, wanted: u64) -> Result<()> {
        let (&saved, checkpoint) = self.checkpoints.range(..=wanted).next_back().context("no checkpoint")?;
        let mut done = match self.done.take().filter(|done| (saved..=wanted).contains(done)) {
            Some(done) => done,
            None => checkpoint.restore().map(|()| saved)?,
        };
        let written = self.stretches.iter().filter(|stretch| stretch.writes);
        let checkpoint_bytes: usize = written.map(|stretch| stretch.storage.size()).sum();
        let mut since = Instant::now();
        while done < wanted {
            self.activity.reach(format!("command {}, running work-group {done} of {wanted}", self.command))?;
            let end = wanted.min(done + self.group_count().div_ceil(BATCHES).max(LEAST_BATCH));
            self.execute(Control { groups: Some(done..end), ..Control::default() })?;
            done = end;
            let has_room = (self.checkpoints.len() + 1) * checkpoint_bytes <= MAX_CHECKPOINT_BYTES;
            if since.elapsed() > CHECKPOINT_PERIOD && has_room {
                self.checkpoints.insert(done, self.stage()?.snapshot(&self.step)?);
                since = Instant::now();
            }
        }
        self.done = Some(wanted);
        Ok(())
    }
}

/// Which allocation each of a launch's storages belongs to.
pub struct Roots(Vec<(Arc<Storage>, MemoryId)>);

impl Roots {
    pub fn of(&self, storage: &Arc<Storage>) -> Option<MemoryId> {
        self.0.iter().find(|(own, _)| Arc::ptr_eq(own, storage)).map(|&(_, root)| root)
    }
}
