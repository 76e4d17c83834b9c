//! Compares what a kernel printed in two runs.

use crate::rerun::note;
use crate::run::Run;
use crate::{Difference, Result, Verdict};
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
    let is_kept =
        trace.processes()[run.process].is_emulated() || step.notes.iter().any(|(name, _)| name == note::PRINTED);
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
    let is_drivers = !right.state.trace.processes()[right.process].is_emulated();
    if our_lines == their_lines || is_drivers && ours.is_empty() && !left.referee.prints()? {
        return Ok(Printed::Same);
    }
    let message =
        "it prints other text, and wavegrind cannot tell whether that is due to rounding, order or formatting";
    let mut difference = Difference::new(Verdict::Inconclusive, message);
    for (run, own, other) in [("first", &our_lines, &their_lines), ("second", &their_lines, &our_lines)] {
        let alone = own.iter().find(|line| other.binary_search(line).is_err());
        let example = alone.map(|line| format!(", and only it prints `{}`", String::from_utf8_lossy(line).trim_end()));
        let count = wavegrind_findings::text::counted(own.len() as u64, "line");
        difference.notes.push(format!("the {run} run prints {count}{}", example.unwrap_or_default()));
    }
    Ok(Printed::Differs(Box::new(difference)))
}
