//! Holds what a command has done on the emulator against what was recorded.

use crate::{Result, Stage, Stretch};
use wavegrind_command::MemoryId;
use wavegrind_findings::Kind;
use wavegrind_trace::{Patch, Step, Trace};

pub enum Mismatch {
    /// The emulator could not execute the command.
    Failed(String),
    /// One of the step's effects, which starts at this offset of an allocation.
    Memory {
        memory: MemoryId,
        offset: usize,
        difference: Difference,
    },
    /// A launch has left this byte of an allocation undefined, where the recorded one gave it a value.
    Unwritten {
        memory: MemoryId,
        offset: usize,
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

pub(crate) fn compare(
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

/// The memory that an edited kernel may write and the recorded one could not, with its bytes before the launch.
pub(crate) fn bystanders(stage: &Stage, step: &Step) -> Vec<(Stretch, Vec<u8>)> {
    let is_recorded = |own: &Stretch| {
        step.effects.iter().any(|patch| {
            patch.memory == own.root && patch.offset <= own.range.start && own.range.end <= patch.range().end
        })
    };
    // A launch that does not fit its kernel fails with a better message.
    let stretches = step.launch().and_then(|_| stage.stretches(step).ok()).unwrap_or_default();
    let with_bytes = |own: Stretch| {
        let bytes = own.storage.to_vec(own.range.clone());
        (own, bytes)
    };
    stretches.into_iter().filter(|own| own.writes && !is_recorded(own)).map(with_bytes).collect()
}

pub(crate) fn compare_bystander((stretch, before): (Stretch, Vec<u8>)) -> Option<Mismatch> {
    let difference = Difference::between(before, stretch.storage.to_vec(stretch.range.clone()))?;
    Some(Mismatch::Memory { memory: stretch.root, offset: stretch.range.start, difference })
}

/// Unwritten memory holds zeros, which could pass for a recorded result.
pub(crate) fn first_unwritten(trace: &Trace, stage: &Stage, step: &Step) -> Result<Option<Mismatch>> {
    let tracks_bits = trace.processes().iter().all(|process| process.checks.has(Kind::Uninitialized));
    for patch in step.effects.iter().filter(|_| tracks_bits && step.launch().is_some()) {
        let Some(own) = stage.storage(patch)?.definedness().undefined_bits(patch.range()) else { continue };
        let recorded = patch.undefined.as_ref().map(|bits| trace.bytes(bits)).transpose()?.unwrap_or_default();
        if let Some(at) = (0..own.len()).find(|&at| own[at] & !recorded.get(at).unwrap_or(&0) != 0) {
            return Ok(Some(Mismatch::Unwritten { memory: patch.memory, offset: patch.offset + at }));
        }
    }
    Ok(None)
}
