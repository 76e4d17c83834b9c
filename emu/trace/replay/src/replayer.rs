//! Goes through a trace's steps, and holds what the emulator does against what was recorded.

use crate::{Executed, Result, Setup, Stage};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::sync::Arc;
use wavegrind_command::{Command, MemoryId, Work};
use wavegrind_engine::observer::Control;
use wavegrind_machine::{Outcome, limits};
use wavegrind_session::coverage::News;
use wavegrind_trace::{Patch, Process, Step, Trace};

pub struct Replayer {
    trace: Arc<Trace>,
    setups: Arc<[Setup]>,
    /// By process, for those that have begun and are not known to have ended.
    stages: FxHashMap<usize, Progress>,
    position: usize,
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

pub enum Mismatch {
    /// The emulator could not execute the command.
    Failed(String),
    /// One of the step's effects, which starts at this offset of an allocation.
    Memory {
        memory: MemoryId,
        offset: usize,
        difference: Difference,
    },
    /// What a read gave the host.
    Host(Difference),
    Printed(Difference),
}

/// The whole of two runs of bytes that are not the same.
pub struct Difference {
    pub recorded: Vec<u8>,
    pub replayed: Vec<u8>,
}

impl Difference {
    fn between(recorded: Vec<u8>, replayed: Vec<u8>) -> Option<Self> {
        (recorded != replayed).then_some(Self { recorded, replayed })
    }

    /// The offsets at which they differ.
    pub fn offsets(&self) -> impl Iterator<Item = usize> {
        (0..self.recorded.len().max(self.replayed.len())).filter(|&at| self.recorded.get(at) != self.replayed.get(at))
    }
}

impl Replayer {
    /// Takes a setup for each of the trace's processes, such as [`Setup::recorded`] gives.
    pub fn new(trace: Arc<Trace>, setups: impl Into<Arc<[Setup]>>) -> Self {
        let setups = setups.into();
        assert_eq!(setups.len(), trace.processes().len());
        Self { trace, setups, stages: FxHashMap::default(), position: 0 }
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

    /// The next step, and its process's machine just as the command finds it. Whatever is executed there must
    /// be undone with a [`Stage::snapshot`].
    pub fn upcoming(&mut self) -> Result<(Step, &mut Stage)> {
        let trace = &self.trace;
        let index = self.position;
        let step = trace.step(index)?;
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
            progress.stage.skip(&trace.step(earlier)?)?;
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
        let (step, stage) = self.upcoming()?;
        let refusal = refusal(&trace.processes()[process], stage, &step);
        let mut outcome = Outcome::default();
        let mut coverage = None;
        let mut mismatches = Vec::from_iter(refusal.map(Mismatch::Failed));
        if step.status == 0 && mismatches.is_empty() {
            let Executed { outcome: result, host_after } = stage.execute(&step, control)?;
            stage.account(&step, result.as_ref().err())?;
            match result {
                Ok(own) => {
                    coverage = stage.machine.coverage_news(&step.command);
                    (mismatches, outcome) = (compare(&trace, stage, (index, &step), host_after, &own.printed)?, own)
                }
                Err(error) => mismatches.push(Mismatch::Failed(error.to_string())),
            }
        }
        if step.status != 0 || matches!(mismatches[..], [Mismatch::Failed(_)]) {
            stage.adopt(&step)?;
        } else if !mismatches.is_empty() {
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

/// Why a card other than the recorded one would not take a launch.
fn refusal(process: &Process, stage: &Stage, step: &Step) -> Option<String> {
    let (Command::Run { device, work: Work::Launch(launch), .. }, 0) = (&step.command, step.status) else {
        return None;
    };
    let recorded = process.devices.get(device.0)?.profile.as_ref()?;
    let profile = stage.machine.profiles().get(device.0).filter(|profile| profile.text != *recorded)?;
    let (program, kernel) = stage.machine.kernel(launch.program, &launch.kernel).ok()?;
    let info = program.kernel_info(kernel).ok()?;
    limits::check_launch(profile, &program.module().kernels[kernel], &info, launch).err().map(|error| error.to_string())
}

fn compare(
    trace: &Trace,
    stage: &Stage,
    (index, step): (usize, &Step),
    host: Option<Vec<u8>>,
    printed: &wavegrind_machine::Printed,
) -> Result<Vec<Mismatch>> {
    let mut mismatches = Vec::new();
    for patch in &step.effects {
        let difference = compare_memory(trace, stage, patch)?;
        mismatches.extend(difference.map(|difference| Mismatch::Memory {
            memory: patch.memory,
            offset: patch.offset,
            difference,
        }));
    }
    if let Some((recorded, replayed)) = step.host_after.as_ref().zip(host) {
        mismatches.extend(Difference::between(trace.bytes(recorded)?, replayed).map(Mismatch::Host));
    }
    // A vendor's driver prints for itself.
    if trace.processes()[trace.process_of(index)?].is_emulated() {
        let mut kept = Vec::new();
        for piece in printed.pieces_up_to(wavegrind_trace::MAX_TEXT_BYTES) {
            kept.extend(piece.map_err(wavegrind_machine::Error::from)?);
        }
        mismatches.extend(Difference::between(trace.bytes(&step.printed)?, kept).map(Mismatch::Printed));
    }
    Ok(mismatches)
}

fn compare_memory(trace: &Trace, stage: &Stage, patch: &Patch) -> Result<Option<Difference>> {
    let storage = stage.storage(patch)?;
    for piece in trace.pieces(&patch.data, 0..usize::MAX) {
        let (at, recorded) = piece?;
        if storage.to_vec(patch.offset + at..patch.offset + at + recorded.len()) != recorded {
            let recorded = trace.bytes(&patch.data)?;
            let replayed = storage.to_vec(patch.range());
            return Ok(Some(Difference { recorded, replayed }));
        }
    }
    Ok(None)
}
