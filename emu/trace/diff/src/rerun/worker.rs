//! The child's side of a rerun: gives the target each command that the output does not have yet.

mod memory;

use super::beacon::{Beacon, Phase};
use super::bench::{Bench, Executed};
use super::host::HostMemory;
use super::{Files, Job};
use crate::note;
use crate::state::{RecordedState, may_change};
use crate::{Error, Result, Target};
use opencl_sys::*;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use wavegrind_command::{Command, MemoryId, ProgramId, Recipe, Work};
use wavegrind_findings::{Finding, Kind};
use wavegrind_front::{OptionError, Options};
use wavegrind_passthrough::Failure;
use wavegrind_trace::{Objects, Step, Trace, Writer, now};

/// The errors of a driver that might take a launch with another local size.
const GROUP_ERRORS: [i32; 3] = [CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, CL_OUT_OF_RESOURCES];

/// Does the work of the process that [`super::Rerun`] has started with this file.
pub fn serve_rerun(job_file: &Path) -> Result<()> {
    let files = Files::beside(job_file);
    let job: Job = serde_json::from_slice(&std::fs::read(&files.job)?).map_err(std::io::Error::from)?;
    let target: Target = job.rerun.target.parse()?;
    let source = Arc::new(Trace::open(&files.source)?);
    let earlier = Trace::open(&files.output)?;
    let beacon = Beacon::open(&files.beacon)?;
    let stdout = File::open(&files.stdout)?;
    let withheld = FxHashMap::from_iter(job.withheld.iter().map(|(index, finding)| (*index, finding)));
    let lost = Arc::new(Mutex::new(None));
    for (number, recorded) in source.processes().iter().enumerate().skip(earlier.processes().len().saturating_sub(1)) {
        beacon.reach(None);
        let (bench, process) = Bench::open(&target, recorded, &stdout, &beacon)?;
        let loss = lost.clone();
        let on_failure = move |error| *loss.lock() = Some(error);
        let writer = match number < earlier.processes().len() {
            true => Writer::resume(files.output.clone(), &earlier, on_failure),
            false => Some(Writer::join(files.output.clone(), process, on_failure)),
        };
        let writer = writer.ok_or(wavegrind_trace::Error::Inconsistent("a record belongs to no process"))?;
        let mut worker = Worker::new(&job, &source, number, bench, writer)?;
        let mut commands = source.lineage(number, 0..usize::MAX);
        worker.restore(&earlier, earlier.lineage(number, 0..usize::MAX).zip(commands.by_ref()))?;
        for index in commands {
            beacon.reach(Some(index));
            let is_alive = worker.follow(&source.step(index)?, withheld.get(&index).copied())?;
            if let Some(error) = lost.lock().take() {
                return Err(Error::Request(format!("cannot write the target's trace: {error}")));
            } else if !is_alive {
                beacon.enter(Phase::Lost);
                return Ok(());
            }
        }
    }
    beacon.enter(Phase::Finished);
    Ok(())
}

/// Why a command has no results.
enum Setback {
    /// The target could not be given what the command needs.
    Unprepared(Failure),
    Failed(Failure),
}

/// The target's side of one recorded process.
struct Worker<'a> {
    job: &'a Job,
    recorded: RecordedState,
    bench: Bench<'a>,
    writer: Writer,
    /// The programs whose kernels the filter lets through, if there is a filter.
    wanted: Option<FxHashSet<ProgramId>>,
    /// Those that the target has made.
    objects: Objects,
    programs: FxHashSet<ProgramId>,
    /// Where the allocations lay in the recording.
    addresses: FxHashMap<MemoryId, u64>,
    /// What the target's allocations hold, once they have been written.
    known: FxHashMap<MemoryId, Vec<u8>>,
}

/// The words of some build options that the emulator's compiler takes too.
fn known_options(options: &str) -> String {
    let is_known = |word: &&str| {
        !word.starts_with('-') || matches!(Options::parse(word), Ok(_) | Err(OptionError::MissingValue(_)))
    };
    match Options::parse(options) {
        Ok(_) => options.into(),
        Err(_) => Vec::from_iter(options.split_whitespace().filter(is_known)).join(" "),
    }
}

impl<'a> Worker<'a> {
    fn new(job: &'a Job, source: &Arc<Trace>, process: usize, bench: Bench<'a>, writer: Writer) -> Result<Self> {
        let filter = &job.rerun.kernels;
        let mut wanted = filter.is_set().then(FxHashSet::default);
        if let Some(wanted) = &mut wanted {
            for index in source.lineage(process, 0..usize::MAX) {
                let step = source.step(index)?;
                wanted.extend(step.launch().filter(|_| !filter.leaves_out(&step)).map(|launch| launch.program));
            }
        }
        Ok(Self {
            job,
            recorded: RecordedState::new(source.clone()),
            bench,
            writer,
            wanted,
            objects: Objects::default(),
            programs: FxHashSet::default(),
            addresses: FxHashMap::default(),
            known: FxHashMap::default(),
        })
    }

    /// Makes again what an earlier process had made and not freed. `done` pairs that one's steps with the source's.
    fn restore(&mut self, earlier: &Trace, done: impl Iterator<Item = (usize, usize)>) -> Result<()> {
        let source = self.recorded.trace.clone();
        // The step that made each, with the memory first and parents before their views.
        let mut memories = BTreeMap::new();
        let mut programs = BTreeMap::new();
        for (own, index) in done {
            let step = source.step(index)?;
            self.recorded.enter(&step)?;
            self.recorded.leave(&step)?;
            match step.command {
                Command::Run { .. } => {}
                Command::Free(memory) => drop(memories.remove(&memory)),
                Command::Unload(program) => drop(programs.remove(&program)),
                _ if earlier.step(own)?.status != 0 => {}
                Command::Allocate(new) => drop(memories.insert(new.memory, index)),
                Command::View(view) => drop(memories.insert(view.memory, index)),
                Command::Build { program, .. } => drop(programs.insert(program, index)),
            }
        }
        for index in memories.into_values().chain(programs.into_values()) {
            let mut step = self.for_target(&source.step(index)?);
            if let Command::Allocate(new) = &mut step.command {
                // Each command gives the target the bytes that it needs.
                new.contents = None;
            }
            if self.has_objects_for(&step) && self.bench.execute(&step, &mut []).is_ok() {
                self.note_made(&step)?;
            }
        }
        Ok(())
    }

    /// Returns whether the device can go on.
    fn follow(&mut self, recorded: &Step, hazard: Option<&Finding>) -> Result<bool> {
        self.recorded.enter(recorded)?;
        let mut step = Step { address: recorded.address, ..Step::new(&recorded.call, recorded.command.clone()) };
        let mut is_alive = true;
        let reason = match self.reason_to_omit(recorded, hazard) {
            Some((name, text)) => Some((name, text.into())),
            None => match self.run(recorded, &mut step)? {
                Ok(()) => None,
                Err(Setback::Unprepared(failure)) => {
                    Some((note::SKIPPED, format!("the target did not take what it needs, with error {}", failure.code)))
                }
                Err(Setback::Failed(Failure { code, detail, while_running })) => {
                    step.status = code;
                    step.error = Some(detail).filter(|text| !text.is_empty());
                    step.notes.extend((!while_running).then(|| (note::REFUSED.into(), String::new())));
                    is_alive = !while_running;
                    None
                }
            },
        };
        if let Some((name, text)) = reason {
            step.status = CL_INVALID_OPERATION;
            step.notes.push((name.into(), text));
            step.findings.extend(hazard.cloned());
        }
        self.writer.step(&step);
        self.recorded.leave(recorded).map(|()| is_alive)
    }

    /// The note for a command that is not to be run.
    fn reason_to_omit(&self, step: &Step, hazard: Option<&Finding>) -> Option<(&'static str, &'static str)> {
        let is_unwanted = |program| self.wanted.as_ref().is_some_and(|wanted| !wanted.contains(program));
        let is_abandoned = |kernel: &str| self.job.abandoned.iter().any(|own| own == kernel);
        let reason = match &step.command {
            Command::Build { program, .. } if is_unwanted(program) => return Some((note::LEFT_OUT, "")),
            _ if self.job.rerun.kernels.leaves_out(step) => return Some((note::LEFT_OUT, "")),
            _ if hazard.is_some() => {
                return Some((note::WITHHELD, "it was not run, since it could bring the device down"));
            }
            _ if step.status != 0 => "it failed when it was recorded",
            _ if step.launch().is_some_and(|launch| is_abandoned(&launch.kernel)) => {
                "its kernel has already brought the driver down"
            }
            _ if !self.has_objects_for(step) => "it needs an object or a program that the target does not have",
            _ => self.bench.obstacle(step)?,
        };
        Some((note::SKIPPED, reason))
    }

    fn has_objects_for(&self, step: &Step) -> bool {
        let has = |memory| self.objects.get(memory).is_ok();
        match &step.command {
            Command::Allocate(_) | Command::Build { .. } => true,
            Command::View(view) => has(view.parent),
            Command::Free(memory) => has(*memory),
            Command::Unload(program) => self.programs.contains(program),
            Command::Run { .. } => {
                self.objects.touched_by(&step.command).is_ok()
                    && step.launch().is_none_or(|launch| self.programs.contains(&launch.program))
            }
        }
    }

    /// A step with the build options that the target is to get.
    fn for_target(&self, recorded: &Step) -> Step {
        let mut step = recorded.clone();
        let added = &self.job.rerun.build_options;
        if let Command::Build { recipe, .. } = &mut step.command
            && !added.is_empty()
        {
            let recipe: &mut Recipe = Arc::make_mut(recipe);
            recipe.sources.iter_mut().for_each(|source| source.options += &format!(" {added}"));
        }
        step
    }

    fn note_made(&mut self, step: &Step) -> Result<()> {
        self.objects.apply(&step.command)?;
        match step.command {
            Command::Allocate(ref new) => self.addresses.extend(step.address.map(|address| (new.memory, address))),
            Command::Build { program, .. } => _ = self.programs.insert(program),
            Command::Free(memory) => {
                self.known.remove(&memory);
                self.addresses.remove(&memory);
            }
            _ => {}
        }
        Ok(())
    }

    /// The outer error is ours, and the inner one the target's.
    fn run(&mut self, recorded: &Step, step: &mut Step) -> Result<std::result::Result<(), Setback>> {
        let touches = self.recorded.objects.touched_by(&step.command)?;
        let ranges = touches.iter().map(|touch| self.recorded.around(touch)).collect::<Result<Vec<_>>>()?;
        for (touch, range) in touches.iter().zip(&ranges).filter(|_| recorded.work().is_some()) {
            if let Err(failure) = self.level(touch.object.root, range.clone(), step)? {
                self.known.remove(&touch.object.root);
                return Ok(Err(Setback::Unprepared(failure)));
            }
        }
        let mut host = self.host_memory(recorded, step, touches.first())?;
        let mut given = self.for_target(recorded);
        let relocation = self.relocation(recorded);
        let prepared = self.spoil_mapping(step, touches.first());
        let result = match prepared.and_then(|()| self.relocate(&relocation, &touches, &mut given)) {
            Ok(()) => self.execute(given, step, &mut host)?,
            Err(failure) => Err(Setback::Unprepared(failure)),
        };
        let back = relocation.reversed();
        let mut changed = touches.iter().zip(ranges).filter(|(touch, _)| may_change(&recorded.command, touch));
        let result = result.and_then(|()| {
            let observed = changed.try_for_each(|(touch, range)| self.observe(touch, range, &back, host.span(), step));
            observed.map_err(Setback::Failed)
        });
        // The device may now hold anything there, or its own pointers.
        if result.is_err() || !relocation.is_empty() {
            touches.iter().for_each(|touch| drop(self.known.remove(&touch.object.root)));
        }
        Ok(result)
    }

    /// `given` is the step as the target gets it, and `step` the one for its trace.
    fn execute(
        &mut self,
        mut given: Step,
        step: &mut Step,
        host: &mut HostMemory,
    ) -> Result<std::result::Result<(), Setback>> {
        self.bench.discard_output();
        let start = now();
        let mut executed = self.bench.execute(&given, host.given());
        // The program left the local size to the driver, which need not take the recording's choice.
        if executed.as_ref().is_err_and(|failure| !failure.while_running && GROUP_ERRORS.contains(&failure.code))
            && given.launch().is_some_and(|launch| launch.grid.local_was_chosen)
            && let Some(grid) = self.bench.own_grid(&given.command)
        {
            for own in [&mut given, step] {
                if let Command::Run { work: Work::Launch(launch), .. } = &mut own.command {
                    launch.grid = grid;
                }
            }
            executed = self.bench.execute(&given, host.given());
        }
        step.time = start..now();
        let Executed { times, printed, findings } = match executed {
            Ok(executed) => executed,
            Err(failure) if matches!(&given.command, Command::Build { recipe, .. } if recipe.sources.is_empty()) => {
                // Only the driver that made a binary need load it.
                return Ok(Err(Setback::Unprepared(failure)));
            }
            Err(failure) => return Ok(Err(Setback::Failed(failure))),
        };
        step.device_times = times;
        step.findings.extend(findings.into_iter().filter(|finding| finding.kind == Kind::Hang));
        step.printed = self.writer.store(printed.as_deref().unwrap_or_default());
        step.notes.extend(printed.map(|_| (note::PRINTED.into(), String::new())));
        self.note_made(step)?;
        match &given.command {
            Command::Build { recipe, .. } => {
                let added = &self.job.rerun.build_options;
                step.notes.extend((!added.is_empty()).then(|| (note::OPTIONS.into(), known_options(added))));
                step.notes.extend(self.bench.macros_note(recipe));
            }
            Command::Run { work: Work::Read { .. }, .. } => {
                let has_strayed = host.restore_gaps() || host.is_overrun();
                step.host_after = Some(self.writer.store(host.span()));
                let text = "it changed the host's memory beyond its target";
                step.notes.extend(has_strayed.then(|| (note::STRAY.into(), text.into())));
            }
            _ => {}
        }
        Ok(Ok(()))
    }
}
