//! Runs a trace's commands on a target, each from the recorded inputs, and records that as another trace.

mod bench;
mod host;

use crate::state::{RecordedState, may_change};
use crate::window::mismatches;
use crate::{Error, Result, Target};
use bench::{Bench, Done, Executed};
use host::{FILLER, HostMemory};
use opencl_sys::CL_INVALID_OPERATION;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use wavegrind_command::{Command, MemoryId, ProgramId, Residence, Work};
use wavegrind_passthrough::Failure;
use wavegrind_trace::{Objects, Patch, Step, Touch, Trace, Writer, host_rect, now};

/// The names of the notes on a rerun's steps.
pub mod note {
    /// Why the command was not run.
    pub const SKIPPED: &str = "skipped";
    /// It was not run, since it could bring the device down.
    pub const WITHHELD: &str = "withheld";
    /// Its error came from the call, before it ran.
    pub const REFUSED: &str = "refused";
    /// A read changed the host's memory beyond its rectangle.
    pub const STRAY: &str = "stray";
    /// The step holds what its kernel printed, as those of the emulator always do.
    pub const PRINTED: &str = "printed";
}

/// Appends to the trace at `path`, which has been created. The launches at the `withheld` indices are left out.
///
/// A real driver may crash or hang in this, so it needs a process of its own. `stdout` reads the file that the
/// process's standard output goes to, which is where a driver puts what kernels print.
pub fn rerun(trace: &Arc<Trace>, target: &Target, withheld: &[usize], path: &Path, stdout: &File) -> Result<()> {
    let lost = Arc::new(Mutex::new(None));
    for (number, recorded) in trace.processes().iter().enumerate() {
        let ((bench, process), loss) = (Bench::open(target, recorded, stdout)?, lost.clone());
        let writer = Writer::join(path.into(), process, move |error| *loss.lock() = Some(error));
        let (objects, programs, known) = Default::default();
        let mut rerun = Rerun { recorded: RecordedState::new(trace.clone()), bench, writer, objects, programs, known };
        for index in trace.lineage(number, 0..usize::MAX) {
            let is_alive = rerun.follow(&trace.step(index)?, withheld.contains(&index))?;
            if let Some(error) = lost.lock().take() {
                return Err(Error::Request(format!("cannot write the target's trace: {error}")));
            } else if !is_alive {
                break;
            }
        }
    }
    Ok(())
}

struct Rerun<'a> {
    recorded: RecordedState,
    bench: Bench<'a>,
    writer: Writer,
    /// Those that the target has made.
    objects: Objects,
    programs: FxHashSet<ProgramId>,
    /// What the target's allocations hold, once they have been written.
    known: FxHashMap<MemoryId, Vec<u8>>,
}

impl Rerun<'_> {
    /// Returns whether the device can go on.
    fn follow(&mut self, recorded: &Step, is_withheld: bool) -> Result<bool> {
        self.recorded.enter(recorded)?;
        let mut step = Step { address: recorded.address, ..Step::new(&recorded.call, recorded.command.clone()) };
        let withheld = is_withheld.then_some((note::WITHHELD, "it was not run, since it could bring the device down"));
        let mut is_alive = true;
        if let Some((name, text)) = withheld.or(self.obstacle(recorded).map(|reason| (note::SKIPPED, reason))) {
            (step.status, step.notes) = (CL_INVALID_OPERATION, vec![(name.into(), text.into())]);
        } else if let Err(Failure { code, detail, while_running }) = self.run(recorded, &mut step)? {
            (step.status, step.error, is_alive) = (code, Some(detail).filter(|text| !text.is_empty()), !while_running);
            step.notes.extend(is_alive.then(|| (note::REFUSED.into(), String::new())));
        }
        self.writer.step(&step);
        self.recorded.leave(recorded).map(|()| is_alive)
    }

    /// Why a command cannot be run here.
    fn obstacle(&self, step: &Step) -> Option<&'static str> {
        let has = |memory| self.objects.get(memory).is_ok();
        let is_real = matches!(self.bench, Bench::Real { .. });
        let has_all = match &step.command {
            _ if step.status != 0 => return Some("it failed when it was recorded"),
            command if matches!(&self.bench, Bench::Real { executor, .. } if executor.is_too_old_for(command)) => {
                return Some("it needs OpenCL 1.2, and the driver is older");
            }
            Command::Allocate(new) if is_real && matches!(new.residence, Residence::Shared { .. }) => {
                return Some("SVM cannot be given its recorded addresses on a real device");
            }
            Command::Build { recipe, .. } if recipe.sources.is_empty() => return Some("the program has no source"),
            Command::Allocate(_) | Command::Build { .. } => true,
            Command::View(view) => has(view.parent),
            Command::Free(memory) => has(*memory),
            Command::Unload(program) => self.programs.contains(program),
            Command::Run { .. } => {
                self.objects.touched_by(&step.command).is_ok()
                    && step.launch().is_none_or(|launch| self.programs.contains(&launch.program))
            }
        };
        (!has_all).then_some("it needs an object or a program that the target does not have")
    }

    /// The outer error is ours, and the inner one the target's.
    fn run(&mut self, recorded: &Step, step: &mut Step) -> Result<Done<()>> {
        let touches = self.recorded.objects.touched_by(&step.command)?;
        let ranges = touches.iter().map(|touch| self.recorded.around(touch)).collect::<Result<Vec<_>>>()?;
        for (touch, range) in touches.iter().zip(&ranges).filter(|_| recorded.work().is_some()) {
            if let Err(failure) = self.level(touch.object.root, range.clone(), step)? {
                return Ok(Err(failure));
            }
        }
        let mut host = self.host_memory(recorded, step, touches.first())?;
        self.bench.discard_output();
        let start = now();
        let executed =
            self.spoil_mapping(step, touches.first()).and_then(|()| self.bench.execute(recorded, host.given()));
        step.time = start..now();
        match executed {
            Ok(Executed { times, printed }) => {
                step.device_times = times;
                step.printed = self.writer.store(printed.as_deref().unwrap_or_default());
                step.notes.extend(printed.map(|_| (note::PRINTED.into(), String::new())));
            }
            Err(failure) => return Ok(Err(failure)),
        }
        self.objects.apply(&step.command)?;
        match step.command {
            Command::Build { program, .. } => _ = self.programs.insert(program),
            Command::Free(memory) => drop(self.known.remove(&memory)),
            Command::Run { work: Work::Read { .. }, .. } => {
                let has_strayed = host.restore_gaps() || host.is_overrun();
                step.host_after = Some(self.writer.store(host.span()));
                let text = "it changed the host's memory beyond its target";
                step.notes.extend(has_strayed.then(|| (note::STRAY.into(), text.into())));
            }
            _ => {}
        }
        let mut changed = touches.iter().zip(ranges).filter(|(touch, _)| may_change(&recorded.command, touch));
        Ok(changed.try_for_each(|(touch, range)| self.observe(touch, range, host.span(), step)))
    }

    /// Gives part of an allocation the bytes that it had in the recording.
    fn level(&mut self, root: MemoryId, range: Range<usize>, step: &mut Step) -> Result<Done<()>> {
        let wanted = &self.recorded.whole(root)?.bytes;
        let range = match self.known.get_mut(&root) {
            Some(known) if known[range.clone()] == wanted[range.clone()] => return Ok(Ok(())),
            Some(known) => {
                known[range.clone()].copy_from_slice(&wanted[range.clone()]);
                range
            }
            None => 0..self.known.entry(root).or_insert(wanted.clone()).len(),
        };
        let offset = range.start;
        let bytes = &wanted[range];
        step.host_writes.push(Patch { memory: root, offset, data: self.writer.store(bytes), undefined: None });
        Ok(self.bench.write(root, offset, bytes))
    }

    /// Levelling has put the host's writes into a buffer, where only its unmap should.
    fn spoil_mapping(&self, step: &Step, touch: Option<&Touch>) -> Done<()> {
        match (step.work(), touch) {
            (Some(Work::Unmap(mapping)), Some(Touch { object, range, .. }))
                if mapping.writes && object.image.is_none() =>
            {
                self.bench.write(object.root, range.start, &vec![FILLER; range.len()])
            }
            _ => Ok(()),
        }
    }

    fn host_memory(&mut self, recorded: &Step, step: &mut Step, touch: Option<&Touch>) -> Result<HostMemory> {
        if let (Some(Work::Map(_) | Work::Unmap(_)), Some(touch)) = (recorded.work(), touch) {
            return HostMemory::new(0, 0, self.recorded.part(touch.object.root, touch.range.clone())?.bytes);
        }
        let Some(span) = host_rect(&recorded.command).map(|rect| rect.span()) else {
            return HostMemory::new(0, 0, Vec::new());
        };
        let mut bytes =
            recorded.host_before.as_ref().map(|data| self.recorded.trace.bytes(data)).transpose()?.unwrap_or_default();
        bytes.resize(span.len(), FILLER);
        step.host_before = Some(self.writer.store(&bytes));
        let misalignment = match recorded.work() {
            Some(Work::Read { transfer, .. } | Work::Write { transfer, .. }) => transfer.host.misalignment,
            _ => 0,
        };
        let mut host = HostMemory::new(misalignment.into(), span.start, bytes)?;
        if let Some(Work::Read { transfer, .. }) = recorded.work() {
            host.guard_gaps(transfer.target);
        }
        Ok(host)
    }

    /// Reads part of an allocation back, and records what has changed. A map's result is what the host sees.
    fn observe(&mut self, touch: &Touch, range: Range<usize>, mapped: &[u8], step: &mut Step) -> Done<()> {
        let root = touch.object.root;
        let is_new = !self.known.contains_key(&touch.object.root);
        let known = &mut self.known.entry(root).or_insert_with(|| vec![0; range.end])[range.clone()];
        let mut bytes = known.to_vec();
        match step.work() {
            Some(Work::Map(_)) => bytes[touch.range.start - range.start..][..mapped.len()].copy_from_slice(mapped),
            _ => self
                .bench
                .read(root, range.start, &mut bytes)
                .map_err(|failure| Failure { while_running: true, ..failure })?,
        }
        let first = if is_new { Some(0) } else { mismatches(known, &bytes, |_| 0).next() };
        if let Some(first) = first {
            let last = (first..bytes.len()).rfind(|&at| is_new || known[at] != bytes[at]).unwrap_or(first);
            let data = self.writer.store(&bytes[first..=last]);
            step.effects.push(Patch { memory: root, offset: range.start + first, data, undefined: None });
            known.copy_from_slice(&bytes);
        }
        Ok(())
    }
}
