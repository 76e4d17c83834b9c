//! The places in a run where the host sees results.

use crate::run::Run;
use crate::{KernelFilter, Result};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;
use wavegrind_command::{Command, DeviceId, MemoryId, ProgramId, Recipe, Rect, Residence, Work};
use wavegrind_trace::{Object, Objects, Step, Trace};

/// The last launch that wrote an allocation.
#[derive(Clone)]
pub struct LastWriter {
    pub index: usize,
    pub kernel: Arc<str>,
    pub argument: Option<usize>,
    pub program: ProgramId,
    pub device: DeviceId,
    pub recipe: Arc<Recipe>,
    /// Where the argument starts in the allocation. Copies may have taken it out of range.
    offset: isize,
}

/// A read, a map for reading, or what an allocation holds in the end.
pub struct Reading {
    /// The step at which the bytes are seen.
    pub index: usize,
    pub object: Object,
    rect: Rect,
    is_final: bool,
    pub writer: Option<LastWriter>,
    /// Whether no launch that the kernel filter lets through has had the allocation.
    pub is_left_out: bool,
    /// A hash of all that the host has uploaded before it.
    pub sent: u64,
}

impl Reading {
    pub fn size(&self) -> usize {
        self.rect.volume()
    }

    /// The command to report it at.
    pub fn command(&self) -> usize {
        self.writer.as_ref().filter(|_| self.is_final).map_or(self.index, |writer| writer.index)
    }

    pub fn pitch(&self) -> Option<usize> {
        Some(self.rect.extent()[0]).filter(|&row| row < self.size())
    }

    /// Where its bytes start in the last writer's argument. A rectangle's rows are counted as if they lay together.
    pub fn start_in_argument(&self) -> Option<usize> {
        let start = (self.object.offset + self.rect.span().start).checked_add_signed(-self.writer.as_ref()?.offset)?;
        Some(if self.rect.is_contiguous() { start } else { 0 })
    }

    /// The bytes, row after row, and their undefined bits. The run must not be past its step.
    pub fn bytes(&self, run: &mut Run) -> Result<(Vec<u8>, Vec<u8>)> {
        let step = run.reach(self.index)?;
        let mut contents = run.state.part(self.object.root, self.object.in_root(self.rect.span()))?;
        step.effects.iter().try_for_each(|patch| contents.apply(&run.state.trace, patch))?;
        let bytes = match (step.work(), run.host_after(&step)?) {
            (Some(Work::Read { transfer, .. }), Some(host)) if !self.is_final => packed(&host, transfer.target),
            _ => packed(&contents.bytes, self.rect),
        };
        let undefined = packed(&contents.undefined, self.rect);
        if bytes.len() != self.size() || undefined.len() != self.size() {
            return Err(wavegrind_trace::Error::Inconsistent("a read leaves its memory").into());
        }
        Ok((bytes, undefined))
    }
}

/// `span` runs from the rectangle's first byte to its last.
fn packed(span: &[u8], rect: Rect) -> Vec<u8> {
    let start = rect.span().start;
    Vec::from_iter(rect.runs().filter_map(|row| span.get(row.start - start..row.end - start))).concat()
}

/// What launches have done with an allocation.
#[derive(Clone, Default)]
struct History {
    writer: Option<LastWriter>,
    is_selected: bool,
}

/// Those of one process, in order.
#[derive(Default)]
pub struct Readings {
    list: Vec<Reading>,
    pub reads_anything: bool,
    sent: u64,
    objects: Objects,
    recipes: FxHashMap<ProgramId, Arc<Recipe>>,
    /// For the allocations that launches have had.
    histories: BTreeMap<MemoryId, History>,
}

impl Readings {
    pub fn of(trace: &Trace, process: usize, filter: &KernelFilter) -> Result<Self> {
        let mut readings = Self::default();
        let mut last = 0;
        for index in trace.lineage(process, 0..usize::MAX) {
            let step = trace.step(index)?;
            if step.status == 0 {
                if let Some(data) = step.host_before.as_ref().filter(|_| step.host_after.is_none()) {
                    readings.sent = FxBuildHasher.hash_one((readings.sent, trace.bytes(data)?));
                }
                readings.follow(index, &step, filter)?;
            }
            last = index;
        }
        for root in Vec::from_iter(readings.histories.keys().copied()) {
            readings.add(last, root, None, filter)?;
        }
        // What a process inherited in a fork is compared with its parent.
        readings.list.retain(|reading| trace.process_of(reading.command()).is_ok_and(|owner| owner == process));
        Ok(readings)
    }

    /// The host reads fine-grained SVM with no command, so its final contents count. If neither run reads anything, as
    /// with a launch file that saves nothing, so do those of every argument.
    pub fn into_list(mut self, is_anything_read: bool) -> Vec<Reading> {
        let is_shared = |reading: &Reading| reading.object.residence == Residence::Shared { fine_grain: true };
        self.list.retain(|reading| !reading.is_final || !is_anything_read || is_shared(reading));
        self.list
    }

    fn follow(&mut self, index: usize, step: &Step, filter: &KernelFilter) -> Result<()> {
        match (&step.command, step.work()) {
            (Command::Build { program, recipe, .. }, _) => drop(self.recipes.insert(*program, recipe.clone())),
            (Command::Free(memory), _) if self.histories.contains_key(memory) => {
                self.add(index, *memory, None, filter)?;
                self.histories.remove(memory);
            }
            (_, Some(Work::Read { source, transfer })) => self.add(index, *source, Some(transfer.source), filter)?,
            (_, Some(Work::Map(mapping))) if mapping.reads => {
                self.add(index, mapping.memory, Some(mapping.rect), filter)?
            }
            (_, Some(Work::Copy { .. })) => self.follow_copy(step)?,
            (&Command::Run { device, work: Work::Launch(ref launch), .. }, _) => {
                for touch in self.objects.touched_by(&step.command)? {
                    let history = self.histories.entry(touch.object.root).or_default();
                    history.is_selected |= !filter.leaves_out(step);
                    let is_written = step.effects.iter().any(|patch| patch.memory == touch.object.root);
                    if let Some(recipe) = self.recipes.get(&launch.program).filter(|_| is_written) {
                        history.writer = Some(LastWriter {
                            index,
                            kernel: launch.kernel.clone(),
                            argument: touch.argument,
                            program: launch.program,
                            device,
                            recipe: recipe.clone(),
                            offset: touch.object.offset as isize,
                        });
                    }
                }
            }
            _ => {}
        }
        Ok(self.objects.apply(&step.command)?)
    }

    /// Results are often read from a staging buffer.
    fn follow_copy(&mut self, step: &Step) -> Result<()> {
        let [source, target] = &self.objects.touched_by(&step.command)?[..] else { return Ok(()) };
        if let Some(mut history) = self.histories.get(&source.object.root).cloned() {
            if let Some(writer) = &mut history.writer {
                writer.offset += target.range.start as isize - source.range.start as isize;
            }
            self.histories.insert(target.object.root, history);
        }
        Ok(())
    }

    /// With no rectangle, it is for the allocation's final contents.
    fn add(&mut self, index: usize, memory: MemoryId, rect: Option<Rect>, filter: &KernelFilter) -> Result<()> {
        let object = self.objects.get(memory)?;
        let History { writer, is_selected } = self.histories.get(&object.root).cloned().unwrap_or_default();
        self.reads_anything |= rect.is_some();
        let sent = self.sent;
        let is_final = rect.is_none();
        let is_left_out = filter.is_set() && !is_selected;
        let rect = rect.or(Rect::linear(0, object.size).ok());
        self.list.extend(rect.map(|rect| Reading { index, object, rect, is_final, writer, is_left_out, sent }));
        Ok(())
    }
}
