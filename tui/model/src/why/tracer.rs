//! Runs launches again for `why`, on a machine of its own, so that the debugger stays where it is.

use super::extent::Extent;
use super::journal::{Goal, Journal};
use super::plan::Plan;
use super::writes::Writes;
use super::{Actor, Seen};
use crate::Activity;
use crate::listener::Listener;
use crate::runner::Runner;
use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use wavegrind_command::ProgramId;
use wavegrind_engine::observer::Control;
use wavegrind_replay::{Replayer, Setup};
use wavegrind_trace::Trace;

/// The last writer is sought from the last group back, in batches of this size at first.
const FIRST_BATCH: u64 = 64;

pub struct Tracer {
    trace: Arc<Trace>,
    setups: Vec<Setup>,
    activity: Arc<Activity>,
    runner: Option<Runner>,
    /// By process, program and kernel.
    plans: FxHashMap<(usize, ProgramId, usize), Arc<Plan>>,
    journal: Option<Arc<Journal>>,
}

/// What a search for the last write has come to.
pub(super) enum LastWrite {
    /// With how often that work-item had written the bytes before.
    By(Actor, u64),
    /// With the work-item that would have been next to write them.
    Not(Option<Actor>),
}

impl LastWrite {
    fn of(writes: &Writes) -> Self {
        writes.last.map_or_else(|| Self::Not(writes.next_in_line()), |(actor, earlier)| Self::By(actor, earlier))
    }
}

impl Tracer {
    pub fn new(trace: Arc<Trace>, setups: Vec<Setup>, activity: Arc<Activity>) -> Self {
        Self { trace, setups, activity, runner: None, plans: FxHashMap::default(), journal: None }
    }

    pub(super) fn open(&mut self, command: usize) -> Result<&mut Runner> {
        if self.runner.as_ref().is_none_or(|runner| runner.command != command) {
            self.activity.reach(format!("following the value through command {command}"))?;
            let replayer = match self.runner.take() {
                Some(runner) => runner.leave()?,
                None => Replayer::new(self.trace.clone(), self.setups.clone()),
            };
            self.runner = Some(Runner::new(replayer, command, self.activity.clone())?);
        }
        self.runner.as_mut().context("the launch is not open")
    }

    /// Opens a launch, to run a plan's code.
    pub(super) fn plan(&mut self, command: usize) -> Result<(&mut Runner, Arc<Plan>)> {
        self.open(command)?;
        let runner = self.runner.as_mut().context("the launch is not open")?;
        let plan = match self.plans.entry((self.trace.process_of(command)?, runner.launch.program, runner.kernel)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Arc::new(Plan::new(runner)?)),
        };
        runner.follows_earlier |= plan.has_global_atomics;
        runner.groups_may_wait |= plan.symbols.groups_may_wait;
        Ok((runner, plan.clone()))
    }

    pub(super) fn listen(&mut self, actor: Actor, listener: &mut dyn Listener) -> Result<()> {
        let (runner, plan) = self.plan(actor.command)?;
        runner.listen(actor.group, Control { code: Some(&plan.code), ..Control::default() }, listener)
    }

    /// With the number of the goal's entry, or else of the entry that would follow the last.
    pub(super) fn journal(&mut self, actor: Actor, goal: &Goal) -> Result<(Arc<Journal>, u64)> {
        if let Some(known) = self.journal.as_ref().filter(|known| known.actor == actor) {
            match *goal {
                Goal::Entry(number) if known.serves(number) => return Ok((known.clone(), number)),
                Goal::End if !known.has_reached_goal => return Ok((known.clone(), known.end())),
                _ => {}
            }
        }
        self.journal = None;
        let (runner, plan) = self.plan(actor.command)?;
        let journal = Arc::new(Journal::record(runner, &plan, actor, goal)?);
        let may_end = matches!(goal, Goal::End | Goal::Statement(_));
        ensure!(journal.has_reached_goal || may_end, "the work-item goes another way when it runs again");
        let number = journal.end() - u64::from(journal.has_reached_goal);
        Ok((self.journal.insert(journal).clone(), number))
    }

    /// The last write before a work-item sees an extent, by its own group or by those that ran before it.
    pub(super) fn last_write_before(&mut self, extent: &Extent, reader: Actor, seen: Seen) -> Result<LastWrite> {
        let (runner, plan) = self.plan(reader.command)?;
        let mut writes = Writes::new(runner, extent).until(&plan, reader, seen);
        runner.listen(reader.group, Control { code: Some(&plan.code), ..Control::default() }, &mut writes)?;
        // No work-item reads another group's writes unless the groups follow each other, but the user may.
        let sees_earlier = runner.follows_earlier || !matches!(seen, Seen::ByEntry(..));
        if writes.last.is_none() && sees_earlier && !writes.is_local() && !runner.groups_may_wait {
            let position = runner.order().position_of(reader.group);
            return self.last_write_in(extent, reader.command, position);
        }
        Ok(LastWrite::of(&writes))
    }

    /// The last write by the groups of a launch that come before a position.
    pub(super) fn last_write_in(&mut self, extent: &Extent, command: usize, end: u64) -> Result<LastWrite> {
        let (runner, _) = self.plan(command)?;
        let mut writes = Writes::new(runner, extent);
        let mut end = end.min(runner.group_count());
        let mut batch = if runner.follows_earlier || runner.groups_may_wait { end } else { FIRST_BATCH };
        while writes.last.is_none() && end > 0 {
            runner.activity.check()?;
            let start = end.saturating_sub(batch);
            let control = Control { in_order: true, detail: runner.quickest_detail(), ..Control::default() };
            runner.survey(start..end, control, &mut writes)?;
            end = start;
            batch *= 2;
        }
        Ok(LastWrite::of(&writes))
    }
}
