//! Compares what a kernel printed in two runs.

use crate::note;
use crate::run::Run;
use crate::{Comparison, Difference, Result, Verdict};
use wavegrind_trace::{MAX_TEXT_BYTES, Step};

pub enum Printed {
    Same,
    /// A run's trace does not hold it.
    Unknown,
    Differs(Box<Difference>),
}

/// `None` for a vendor's driver under pass-through, which prints to the program's own stdout, and for more
/// text than a trace keeps.
fn text(run: &Run, step: &Step) -> Result<Option<Vec<u8>>> {
    let trace = &run.state.trace;
    let is_kept = run.is_emulated() || step.note(note::PRINTED).is_some();
    let is_whole = step.printed.len() < MAX_TEXT_BYTES;
    Ok((is_kept && is_whole).then(|| trace.bytes(&step.printed)).transpose()?)
}

/// Work-items print in any order.
fn sorted_lines(text: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::from_iter(text.split_inclusive(|&byte| byte == b'\n'));
    lines.sort_unstable();
    lines
}

/// For a launch that succeeded in both runs.
pub fn compare(left: &mut Run, a: &Step, right: &Run, b: &Step) -> Result<Printed> {
    let (ours, theirs) = match (text(left, a)?, text(right, b)?) {
        (Some(ours), Some(theirs)) => (ours, theirs),
        (Some(known), None) | (None, Some(known)) if !known.is_empty() => return Ok(Printed::Unknown),
        _ => return Ok(if left.referee.prints()? { Printed::Unknown } else { Printed::Same }),
    };
    let [our_lines, their_lines] = [&ours, &theirs].map(|text| sorted_lines(text));
    // A driver may write text of its own while a kernel runs.
    let is_drivers = !right.is_emulated();
    if our_lines == their_lines || is_drivers && ours.is_empty() && !left.referee.prints()? {
        return Ok(Printed::Same);
    }
    let message =
        "it prints other text, and wavegrind cannot tell whether that is due to rounding, order or formatting";
    Ok(Printed::Differs(Box::new(with_examples(
        Difference::new(Verdict::Inconclusive, message),
        &our_lines,
        &their_lines,
    ))))
}

/// Compares all that two emulated processes print, where their launches have no counterparts.
pub fn compare_whole(comparison: &mut Comparison, left: &Run, right: &Run) -> Result<()> {
    let (ours, our_launch) = whole_text(left)?;
    let (theirs, their_launch) = whole_text(right)?;
    if !left.is_emulated() || !right.is_emulated() {
        let gap = "what the kernels print was not compared: a trace does not hold all of it";
        comparison.gaps.extend((ours != theirs).then(|| gap.into()));
        return Ok(());
    }
    let [our_lines, their_lines] = [&ours, &theirs].map(|text| sorted_lines(text));
    if let Some(index) = our_launch.or(their_launch).filter(|_| our_lines != their_lines) {
        let step = if our_launch.is_some() { left } else { right }.state.trace.step(index)?;
        let difference = Difference::new(Verdict::Changed, "the kernels print other text");
        let difference = with_examples(difference, &our_lines, &their_lines);
        comparison.differences.push(right.blame(difference, &step).at_command(index, &step));
    }
    Ok(())
}

/// With the index of the first launch that prints.
fn whole_text(run: &Run) -> Result<(Vec<u8>, Option<usize>)> {
    let trace = &run.state.trace;
    let mut whole = Vec::new();
    let mut first = None;
    for index in trace.lineage(run.process, 0..usize::MAX).filter(|&index| run.owns(index)) {
        let step = trace.step(index)?;
        if !step.printed.is_empty() {
            whole.extend(trace.bytes(&step.printed)?);
            first.get_or_insert(index);
        }
    }
    Ok((whole, first))
}

fn with_examples(mut difference: Difference, our_lines: &[&[u8]], their_lines: &[&[u8]]) -> Difference {
    for (run, own, other) in [("first", our_lines, their_lines), ("second", their_lines, our_lines)] {
        let alone = own.iter().find(|line| other.binary_search(line).is_err());
        let example = alone.map(|line| format!(", and only it prints `{}`", String::from_utf8_lossy(line).trim_end()));
        let count = wavegrind_findings::text::counted(own.len() as u64, "line");
        difference.notes.push(format!("the {run} run prints {count}{}", example.unwrap_or_default()));
    }
    difference
}
