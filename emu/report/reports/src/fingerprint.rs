//! What a baseline knows a finding by: its kind, its cause, and its statement with that statement's function.
//!
//! No line number, path or size goes in. Users' baselines hold fingerprints, so their making must never change.

use crate::sources::read_text;
use wavegrind_findings::text::demangle;
use wavegrind_findings::{Finding, HostLine, Location, digest};

/// How many of the host's frames count.
pub(crate) const FINGERPRINTED_FRAMES: usize = 4;

/// For a finding as its process made it. The host's source must be at hand.
pub fn of(finding: &Finding, host: &[HostLine]) -> String {
    let mut parts = Vec::from(common_parts(finding));
    // A kernel's fault is the same whoever launches it.
    if finding.locations.is_empty() {
        parts.extend(finding.call.clone());
        // The callers count, since one helper may make all of a program's calls.
        for line in host.iter().take(FINGERPRINTED_FRAMES) {
            parts.extend(line.function.clone());
            parts.extend(line.location.as_ref().map(host_statement));
        }
    }
    digest(parts)
}

/// From only the text that every report has. `place` is the line to blame.
pub(crate) fn of_text(finding: &Finding, place: Option<&Location>) -> String {
    let finding = Finding { signature: None, ..finding.clone() };
    let place = place.map(|at| match at.text.get(at.column.saturating_sub(1) as usize..) {
        Some(marked) if !marked.is_empty() => [without_spaces(&at.text), without_spaces(marked)],
        _ => [at.file.clone(), at.line.to_string()],
    });
    digest(common_parts(&finding).into_iter().chain(finding.call.clone()).chain(place.into_iter().flatten()))
}

fn common_parts(finding: &Finding) -> [String; 4] {
    let kernel = demangle(finding.kernel.as_deref().unwrap_or_default()).into_owned();
    [finding.kind.name().into(), finding.severity.name().into(), kernel, finding.distinction()]
}

/// A line's text, and how many lines of its function have the same before it.
fn host_statement(at: &Location) -> String {
    let text = without_spaces(&at.text);
    let file = read_text(at.file.as_ref()).unwrap_or_default();
    let before = Vec::from_iter(file.lines().take((at.line as usize).saturating_sub(1)));
    let bounds_function =
        |line: &str| line.starts_with('}') || line.split_whitespace().take(2).any(|word| word == "def");
    let in_function = before.into_iter().rev().take_while(|line| !bounds_function(line));
    let repeats = in_function.filter(|line| without_spaces(line) == text).count();
    format!("{text}{repeats}")
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}
