//! Goes through a trace's steps, and holds what the emulator does against what was recorded.

use crate::mismatch::{bystanders, compare, compare_bystander, first_unwritten};
use crate::{Error, Executed, Mismatch, Result, Setup, Stage};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::sync::Arc;
use wavegrind_command::{Command, Recipe, Work};
use wavegrind_engine::observer::Control;
use wavegrind_machine::{Outcome, Profile, limits};
use wavegrind_session::coverage::News;
use wavegrind_trace::{Process, Step, Trace};

pub struct Replayer {
    trace: Arc<Trace>,
    setups: Arc<[Setup]>,
    /// By process, for those that have begun and are not known to have ended.
    stages: FxHashMap<usize, Progress>,
    position: usize,
    /// By the index of their commands, the recipes to build in place of the recorded ones.
    edited: BTreeMap<usize, Arc<Recipe>>,
}

struct Progress {
    stage: Stage,
    /// It has been through its steps before this one.
    reached: usize,
}

/// One step, run again.
pub struct Replayed {
    pub index: usize,
    pub step: Step,
    /// Empty for a command that had failed when it was recorded, or fails now.
    pub outcome: Outcome,
    pub mismatches: Vec<Mismatch>,
    pub coverage: Option<News>,
}

impl Replayer {
    /// Takes a setup for each of the trace's processes, such as [`Setup::recorded`] gives.
    pub fn new(trace: Arc<Trace>, setups: impl Into<Arc<[Setup]>>) -> Self {
        let setups = setups.into();
        assert_eq!(setups.len(), trace.processes().len());
        Self { trace, setups, stages: FxHashMap::default(), position: 0, edited: BTreeMap::new() }
    }

    /// Has some commands build other recipes. The replay then goes on from its own results, so it must not seek.
    pub fn with_edits(self, edited: BTreeMap<usize, Arc<Recipe>>) -> Self {
        Self { edited, ..self }
    }

    pub fn trace(&self) -> &Arc<Trace> {
        &self.trace
    }

    /// The index of the next step.
    pub fn position(&self) -> usize {
        self.position
    }

    /// Moves in either direction. The steps passed over are not run: their recorded effects are taken, when needed.
    pub fn seek(&mut self, index: usize) {
        self.stages.retain(|_, progress| progress.reached <= index);
        self.position = index;
    }

    /// As [`Self::seek`], but going back it keeps the machine where it can, with all that has been compiled. What the
    /// checks remember from command to command is not taken back, so this is for looking at launches, not judging them.
    pub fn turn_to(&mut self, index: usize) -> Result<()> {
        let process = self.trace.process_of(index)?;
        if let Some(mut progress) = self.stages.remove(&process) {
            if progress.reached > index && progress.stage.rewind(&self.trace, process, index, progress.reached)? {
                progress.reached = index;
            }
            self.stages.insert(process, progress);
        }
        self.seek(index);
        Ok(())
    }

    /// The next step, and its process's machine just as the command finds it. Whatever is executed there must
    /// be undone with a [`Stage::snapshot`].
    pub fn upcoming(&mut self) -> Result<(Step, &mut Stage)> {
        let trace = &self.trace;
        let index = self.position;
        let step_at = |index| {
            let mut step = trace.step(index)?;
            if let (Command::Build { recipe, .. }, Some(edited)) = (&mut step.command, self.edited.get(&index)) {
                *recipe = edited.clone();
            }
            Ok::<_, Error>(step)
        };
        let step = step_at(index)?;
        let process = trace.process_of(index)?;
        if !self.stages.contains_key(&process) {
            self.stages.retain(|&other, _| trace.lineage(other, index..usize::MAX).next().is_some());
        }
        let progress = match self.stages.entry(process) {
            Occupied(entry) => entry.into_mut(),
            Vacant(entry) => {
                entry.insert(Progress { stage: Stage::new(trace.clone(), self.setups[process].clone()), reached: 0 })
            }
        };
        for earlier in trace.lineage(process, progress.reached..index) {
            progress.stage.skip(&step_at(earlier)?)?;
            progress.reached = earlier + 1;
        }
        progress.reached = index;
        step.host_writes.iter().try_for_each(|patch| progress.stage.overwrite(patch))?;
        Ok((step, &mut progress.stage))
    }

    /// The machine that [`Self::upcoming`] has got ready, as it is now.
    pub fn stage(&self) -> Option<&Stage> {
        Some(&self.stages.get(&self.trace.process_of(self.position).ok()?)?.stage)
    }

    /// Runs the next step. Where the result is not the recorded one, it says so and goes on from the recorded one.
    /// `control` is for a launch, and must not leave groups out.
    pub fn advance(&mut self, control: Control) -> Result<Replayed> {
        let trace = self.trace.clone();
        let index = self.position;
        let process = trace.process_of(index)?;
        let is_edited = !self.edited.is_empty();
        let (step, stage) = self.upcoming()?;
        let refusal = refusal(&trace.processes()[process], stage, &step, is_edited);
        let mut outcome = Outcome::default();
        let mut coverage = None;
        let mut mismatches = Vec::from_iter(refusal.map(Mismatch::Failed));
        if step.status == 0 && mismatches.is_empty() {
            let bystanders = if is_edited { bystanders(stage, &step) } else { Vec::new() };
            let Executed { outcome: result, host_after } = stage.execute(&step, control)?;
            stage.account(&step, result.as_ref().err())?;
            match result {
                Ok(own) => {
                    coverage = stage.machine.coverage_news(&step.command);
                    mismatches = compare(&trace, stage, (index, &step), host_after, &own.printed)?;
                    mismatches.extend(bystanders.into_iter().filter_map(compare_bystander));
                    if is_edited && mismatches.is_empty() {
                        mismatches.extend(first_unwritten(&trace, stage, &step)?);
                    }
                    outcome = own;
                }
                Err(error) => mismatches.push(Mismatch::Failed(error.to_string())),
            }
        }
        if step.status != 0 || matches!(mismatches[..], [Mismatch::Failed(_)]) {
            stage.adopt(&step)?;
        } else if !mismatches.is_empty() && !is_edited {
            step.effects.iter().try_for_each(|patch| stage.overwrite(patch))?;
        }
        if trace.lineage(process, index + 1..usize::MAX).next().is_none() {
            outcome.findings.extend(stage.machine.unread_stains());
        }
        outcome.findings.retain(|finding| self.setups[process].config.wants(finding));
        self.position += 1;
        self.stages.entry(process).and_modify(|progress| progress.reached = index + 1);
        Ok(Replayed { index, step, outcome, mismatches, coverage })
    }
}

/// Why a launch would be refused, now that its card or its kernel is another.
fn refusal(process: &Process, stage: &Stage, step: &Step, is_edited: bool) -> Option<String> {
    let (Command::Run { device, work: Work::Launch(launch), .. }, 0) = (&step.command, step.status) else {
        return None;
    };
    let recorded = process.devices.get(device.0)?.profile.as_ref();
    let is_other = |profile: &&Profile| recorded.is_some_and(|recorded| is_edited || profile.text != *recorded);
    let profile = stage.machine.profiles().get(device.0).filter(is_other)?;
    let (program, kernel) = stage.machine.kernel(launch.program, &launch.kernel).ok()?;
    let info = program.kernel_info(kernel).ok()?;
    limits::check_launch(profile, &program.module().kernels[kernel], &info, launch).err().map(|error| error.to_string())
}
