//! SARIF 2.1.0, for code-scanning services.

use crate::{Entry, Report};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use wavegrind_findings::{Kind, Location};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

/// Whether a file that begins so is one of these reports.
pub fn is_report(head: &str) -> bool {
    head.trim_start().starts_with('{') && head.contains(SCHEMA)
}

pub fn write(report: &Report) -> serde_json::Result<String> {
    let rules = Kind::ALL.map(|kind| {
        json!({
            "id": kind.name(),
            "shortDescription": { "text": kind.summary() },
            "help": { "text": format!("`wavegrind explain {kind}` shows a wrong and a right example.") },
        })
    });
    let open = report.entries.iter().map(|entry| result(entry, json!([])));
    let suppressed = report.suppressed.iter().map(|entry| result(entry, json!([{ "kind": "external" }])));
    let failures = report.failures.iter().map(|text| json!({ "level": "error", "message": message(text) }));
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "wavegrind", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{
                "executionSuccessful": report.failures.is_empty(),
                "toolExecutionNotifications": failures.collect::<Value>(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": open.chain(suppressed).collect::<Value>(),
        }],
    });
    Ok(serde_json::to_string_pretty(&log)? + "\n")
}

/// A single brace would begin a placeholder, and `](` a link's target.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](") })
}

fn result(entry: &Entry, suppressions: Value) -> Value {
    let finding = &entry.finding;
    let in_kernel = finding.locations.iter().flat_map(|at| std::iter::once(at).chain(&at.chain));
    let mut places = in_kernel.chain(entry.host.iter().filter_map(|line| line.location.as_ref())).enumerate();
    let text: Vec<&str> =
        [&finding.message].into_iter().chain(&finding.notes).chain(&finding.help).map(String::as_str).collect();
    json!({
        "ruleId": finding.kind.name(),
        "ruleIndex": finding.kind as usize,
        "level": finding.severity.name(),
        "message": message(&text.join("\n")),
        "occurrenceCount": finding.count,
        "locations": places.by_ref().take(1).map(location).collect::<Value>(),
        "relatedLocations": places.map(location).collect::<Value>(),
        "suppressions": suppressions,
        "properties": { "kernel": finding.kernel, "call": finding.call },
    })
}

fn location((id, at): (usize, &Location)) -> Value {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let scheme = if at.file.starts_with('/') { "file://" } else { "" };
    let column =
        |byte: u32| at.text[..at.text.floor_char_boundary(byte.saturating_sub(1) as usize)].chars().count() + 1;
    let mut location = json!({
        "id": id,
        "physicalLocation": {
            "artifactLocation": { "uri": format!("{scheme}{}", utf8_percent_encode(&at.file, ESCAPED)) },
            "region": {
                "startLine": at.line.max(1),
                "startColumn": column(at.column),
                "endColumn": column(at.column.saturating_add(at.length)),
            },
        },
    });
    if !at.label.is_empty() {
        location["message"] = message(&at.label);
    }
    location
}
