//! SARIF 2.1.0, for code-scanning services.

use crate::{Entry, Report};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::collections::HashMap;
use wavegrind_findings::text::demangle;
use wavegrind_findings::{Kind, Location};
use wavegrind_session::SOURCE_NAME;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

/// GitHub refuses a file with more. Errors come first, so those are kept.
const MAX_RESULTS: usize = 25_000;

/// Whether a file that begins so is one of these reports.
pub fn is_report(head: &str) -> bool {
    head.trim_start().starts_with('{') && head.contains(SCHEMA)
}

pub fn write(report: &Report) -> serde_json::Result<String> {
    let rules = Kind::ALL.map(|kind| {
        json!({
            "id": kind.name(),
            "shortDescription": { "text": kind.summary() },
            "fullDescription": { "text": format!("{}.", kind.summary()) },
            "help": { "text": format!("`wavegrind explain {kind}` shows a wrong and a right example.") },
        })
    });
    let open = report.entries.iter().map(|entry| (entry, json!([])));
    let kind = |entry: &Entry| if entry.is_allowed() { "inSource" } else { "external" };
    let suppressed = report.suppressed.iter().map(|entry| (entry, json!([{ "kind": kind(entry) }])));
    let mut repeats = HashMap::new();
    let results = open.chain(suppressed).take(MAX_RESULTS);
    let results = results.map(|(entry, suppressions)| result(entry, fingerprint(entry, &mut repeats), suppressions));

    let notification = |level: &str, text: &str| json!({ "level": level, "message": message(text) });
    let all = report.entries.len() + report.suppressed.len();
    let cut = (all > MAX_RESULTS).then(|| format!("only the first {MAX_RESULTS} of {all} findings are listed"));
    let failures = report.failures.iter().map(|text| notification("error", text));
    let notifications = failures.chain(cut.map(|text| notification("warning", &text)));
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "wavegrind", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{
                "executionSuccessful": report.failures.is_empty(),
                "toolExecutionNotifications": notifications.collect::<Value>(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": results.collect::<Value>(),
        }],
    });
    Ok(serde_json::to_string_pretty(&log)? + "\n")
}

/// A single brace would begin a placeholder, and `](` a link's target.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](") })
}

/// A service takes results with one fingerprint for one alert, so each gets its number among those.
fn fingerprint(entry: &Entry, repeats: &mut HashMap<String, u32>) -> String {
    let own = entry.fingerprints.first().cloned().unwrap_or_else(|| entry.text_fingerprint());
    let number = repeats.entry(own.clone()).or_default();
    *number += 1;
    format!("{own}:{number}")
}

/// There is always one, since GitHub refuses a whole file for one result with none.
fn places(entry: &Entry) -> Vec<Location> {
    let in_kernel = entry.finding.locations.iter().flat_map(|at| std::iter::once(at).chain(&at.chain));
    let in_host = entry.host.iter().filter_map(|line| line.location.as_ref());
    let mut places = Vec::from_iter(in_kernel.chain(in_host).cloned());
    // An alert is shown at the first, which should be a file of the repository.
    if let Some(own) = places.iter().position(|at| at.file != SOURCE_NAME && !at.file.starts_with('/')) {
        places[..=own].rotate_right(1);
    }
    if places.is_empty() {
        let file = entry.host.first().map_or("<program>", |line| &line.module);
        places.push(Location { file: file.into(), ..Location::default() });
    }
    places
}

fn result(entry: &Entry, fingerprint: String, suppressions: Value) -> Value {
    let finding = &entry.finding;
    let places = places(entry);
    let mut places = places.iter().enumerate();
    let in_tests = entry.in_tests();
    let text = [&finding.message].into_iter().chain(&finding.notes).chain(&in_tests).chain(&finding.help);
    let text = Vec::from_iter(text.map(String::as_str));
    json!({
        "ruleId": finding.kind.name(),
        "ruleIndex": finding.kind as usize,
        "level": finding.severity.name(),
        "message": message(&text.join("\n")),
        "occurrenceCount": finding.count,
        "locations": places.by_ref().take(1).map(location).collect::<Value>(),
        "relatedLocations": places.map(location).collect::<Value>(),
        "suppressions": suppressions,
        // GitHub reads only the first.
        "partialFingerprints": { "primaryLocationLineHash": fingerprint, "wavegrind/v1": fingerprint },
        "properties": { "kernel": finding.kernel.as_deref().map(demangle), "call": finding.call, "tests": entry.tests },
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
