//! The report of a comparison. Its fields are a contract: they may be added to, and never changed.

use serde_json::{Value, json};
use wavegrind_diff::{Comparison, Difference, Place, Sample, Side, Skipped};
use wavegrind_findings::{Finding, Location};

pub fn write(comparison: &Comparison) -> String {
    let all = json!({
        "version": 1,
        "passed": comparison.passes(),
        "compared": comparison.compared,
        "differences": Value::from_iter(comparison.differences.iter().map(difference)),
        "suppressed": Value::from_iter(comparison.suppressed.iter().map(difference)),
        "left_out": comparison.left_out,
        "kernels_differ": comparison.is_by_results,
        "skipped": Value::from_iter(comparison.skipped.iter().map(skipped)),
        "gaps": comparison.gaps,
    });
    format!("{all:#}\n")
}

fn difference(difference: &Difference) -> Value {
    json!({
        "command": difference.command,
        "call": difference.call,
        "verdict": difference.verdict.name(),
        "message": difference.message,
        "kernel": difference.kernel,
        "run": if difference.side == Side::Left { 1 } else { 2 },
        "device": difference.device,
        "notes": difference.notes,
        "help": difference.help,
        "finding": difference.finding.as_ref().map(finding),
        "objects": Value::from_iter(difference.places.iter().map(place)),
    })
}

fn finding(Finding { kind, message, locations, .. }: &Finding) -> Value {
    json!({ "kind": kind.name(), "message": message, "locations": Value::from_iter(locations.iter().map(location)) })
}

fn place(Place { name, count, samples, .. }: &Place) -> Value {
    json!({ "name": name, "count": count, "first": Value::from_iter(samples.iter().map(sample)) })
}

fn sample(Sample { offset, label, expected, actual, writer }: &Sample) -> Value {
    json!({
        "offset": offset,
        "element": label,
        "expected": expected,
        "actual": actual,
        "work_item": writer.as_ref().map(|writer| writer.work_item),
        "location": writer.as_ref().and_then(|writer| writer.location.as_ref()).map(location),
    })
}

fn location(at: &Location) -> Value {
    json!({ "file": at.file, "line": at.line, "column": at.column })
}

fn skipped(Skipped { first, count, reason }: &Skipped) -> Value {
    json!({ "first": first, "count": count, "reason": reason })
}
