//! Finds each command's counterpart in another run, whose ids and order of releases may differ.

use crate::Result;
use rustc_hash::FxBuildHasher;
use similar::DiffOp;
use similar::algorithms::{Capture, myers};
use std::hash::BuildHasher;
use wavegrind_command::{Command, Work};
use wavegrind_trace::Trace;

/// The positions of a longest common subsequence.
pub fn align<T: PartialEq>(left: &[T], right: &[T]) -> Vec<(usize, usize)> {
    let mut capture = Capture::new();
    let Ok(()) = myers::diff(&mut capture, left, 0..left.len(), right, 0..right.len());
    let pairs = |op| match op {
        DiffOp::Equal { old_index, new_index, len } => Some((old_index..old_index + len).zip(new_index..)),
        _ => None,
    };
    capture.into_ops().into_iter().filter_map(pairs).flatten().collect()
}

/// What counterparts have in common. `None` for a command that has no result to compare.
fn signature(command: &Command) -> Option<u64> {
    let text = match command {
        Command::Free(_) | Command::Unload(_) => return None,
        Command::Allocate(new) => format!("allocate {:?}", new.image.map_or([new.size, 0, 0], |layout| layout.size)),
        Command::View(view) => format!("view {}", view.offset),
        Command::Build { .. } => "build".into(),
        Command::Run { work, .. } => match work {
            Work::Write { transfer, .. } => format!("write {:?}", (transfer.form, transfer.target.extent())),
            Work::Read { transfer, .. } => format!("read {:?}", (transfer.form, transfer.source.extent())),
            Work::Copy { transfer, .. } => format!("copy {:?}", (transfer.form, transfer.source.extent())),
            Work::Fill { rect, .. } => format!("fill {:?}", rect.extent()),
            Work::Map(mapping) => format!("map {:?}", mapping.rect.extent()),
            Work::Unmap(mapping) => format!("unmap {:?}", mapping.rect.extent()),
            Work::Launch(launch) => format!("launch {}", launch.kernel),
            Work::Migrate { .. } | Work::Discard { .. } => return None,
        },
    };
    Some(FxBuildHasher.hash_one(text))
}

/// The indices of a process's commands that have results, and their signatures.
fn comparable(trace: &Trace, process: usize, strand: Strand) -> Result<(Vec<usize>, Vec<u64>)> {
    let signed = |index| {
        let step = trace.step(index)?;
        let is_wanted = step.work().is_some() == (strand == Strand::Queued);
        Result::Ok(signature(&step.command).filter(|_| is_wanted).map(|signature| (index, signature)))
    };
    trace.lineage(process, 0..usize::MAX).filter_map(|index| signed(index).transpose()).collect()
}

/// Queues run beside the program, so the order between these two kinds of command varies from run to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strand {
    /// Those that make objects and programs.
    Immediate,
    Queued,
}

/// One strand of the commands of two runs' processes with one number.
pub struct Pairing {
    pub pairs: Vec<(usize, usize)>,
    /// Each run's that have no counterpart.
    pub alone: [Vec<usize>; 2],
}

impl Pairing {
    pub fn new(left: &Trace, right: &Trace, process: usize, strand: Strand) -> Result<Self> {
        let (ours, our_signatures) = comparable(left, process, strand)?;
        let (theirs, their_signatures) = comparable(right, process, strand)?;
        let pairs =
            Vec::from_iter(align(&our_signatures, &their_signatures).into_iter().map(|(a, b)| (ours[a], theirs[b])));
        let alone = |mut all: Vec<usize>, side: fn(&(usize, usize)) -> usize| {
            all.retain(|index| pairs.binary_search_by_key(index, side).is_err());
            all
        };
        Ok(Self { alone: [alone(ours, |pair| pair.0), alone(theirs, |pair| pair.1)], pairs })
    }
}

#[cfg(test)]
mod tests {
    use super::align;

    #[test]
    fn a_run_that_stops_early_pairs_with_the_start_of_the_other() {
        assert_eq!(align(b"abababab", b"aba"), [(0, 0), (1, 1), (2, 2)]);
        assert_eq!(align(b"axbc", b"abyc"), [(0, 0), (2, 1), (3, 3)]);
    }
}
