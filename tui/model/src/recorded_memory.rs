//! What some bytes of an allocation held at any time, from the trace's patches alone.

use crate::bytes::Bytes;
use anyhow::Result;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;
use wavegrind_command::{Command, MemoryId};
use wavegrind_trace::{Contents, Objects, Patch, Trace};

/// A time around one command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Before what the host writes through pointers, which the trace puts just ahead of the command.
    BeforeHost,
    Before,
    After,
}

pub struct RecordedMemory {
    trace: Arc<Trace>,
    /// By process, once it has been asked about.
    indices: FxHashMap<usize, Index>,
}

#[derive(Default)]
pub struct Index {
    /// All that the process ever makes.
    pub objects: Objects,
    /// For each allocation, the commands that make it or have a patch of it.
    pub writers: FxHashMap<MemoryId, Vec<usize>>,
}

impl Index {
    fn new(trace: &Trace, process: usize) -> Result<Self> {
        let mut index = Self::default();
        for command in trace.lineage(process, 0..trace.len()) {
            let step = trace.step(command)?;
            if !matches!(step.command, Command::Free(_)) {
                index.objects.follow(&step)?;
            }
            let made = if let Command::Allocate(new) = &step.command { Some(new.memory) } else { None };
            for memory in step.host_writes.iter().chain(&step.effects).map(|patch| patch.memory).chain(made) {
                let writers = index.writers.entry(memory).or_default();
                writers.extend((writers.last() != Some(&command)).then_some(command));
            }
        }
        Ok(index)
    }

    /// Those of an allocation's writers that come no later than a command.
    pub fn writers_up_to(&self, root: MemoryId, command: usize) -> &[usize] {
        let all = self.writers.get(&root).map_or(&[][..], Vec::as_slice);
        &all[..all.partition_point(|&writer| writer <= command)]
    }
}

impl RecordedMemory {
    pub fn new(trace: Arc<Trace>) -> Self {
        Self { trace, indices: FxHashMap::default() }
    }

    /// That of a command's process.
    pub fn index(&mut self, command: usize) -> Result<&Index> {
        let process = self.trace.process_of(command)?;
        Ok(match self.indices.entry(process) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Index::new(&self.trace, process)?),
        })
    }

    pub fn bytes(&mut self, root: MemoryId, range: Range<usize>, command: usize, phase: Phase) -> Result<Bytes> {
        let trace = self.trace.clone();
        let index = self.index(command)?;
        let mut contents = Contents::new(index.objects.get(root)?, range)?;
        let is_whole = |patch: &Patch| contents.overlap(patch).is_some_and(|part| part.len() == contents.bytes.len());
        // The latest comes first.
        let mut patches = Vec::new();
        for &writer in index.writers_up_to(root, command).iter().rev() {
            let step = trace.step(writer)?;
            let own = if writer == command { phase } else { Phase::After };
            patches.extend(step.effects.into_iter().rev().filter(|_| own == Phase::After));
            patches.extend(step.host_writes.into_iter().rev().filter(|_| own != Phase::BeforeHost));
            patches.retain(|patch| contents.overlap(patch).is_some());
            if let Some(whole) = patches.iter().position(is_whole) {
                patches.truncate(whole + 1);
                break;
            }
        }
        patches.iter().rev().try_for_each(|patch| contents.apply(&trace, patch))?;
        Ok(contents.into())
    }
}
