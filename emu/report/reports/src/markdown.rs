//! A summary in GitHub's Markdown, for a CI job's page.

use crate::{Entry, Report};
use wavegrind_findings::text::{abridged, counted, printable};

const TITLE: &str = "## wavegrind: ";

/// GitHub drops a summary of more than 1 MiB, so the table, the texts and the lists each stop at this size.
const PART_BYTES: usize = 250_000;

/// Whether a file that begins so is one of these reports.
pub fn is_report(head: &str) -> bool {
    head.starts_with(TITLE)
}

pub fn write(report: &Report) -> String {
    let verdict = if report.passes() { "passed" } else { "failed" };
    let mut parts = vec![format!("{TITLE}{verdict}\n\n{}.\n", report.totals())];
    let sentences = report.failures.iter().cloned().chain(report.scope.summary()).chain(report.gaps());
    parts.push(limited(sentences.map(|sentence| format!("- {}\n", escaped(&sentence))), "line"));
    if !report.entries.is_empty() {
        let head = "| Severity | Finding | Times | Tests |\n|---|---|--:|---|\n";
        parts.push(head.to_owned() + &limited(report.entries.iter().map(row), "finding"));
        parts.push(limited(report.entries.iter().map(details), "finding"));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn limited(mut items: impl Iterator<Item = String>, noun: &str) -> String {
    let mut text = String::new();
    while let Some(item) = items.next() {
        if text.len() + item.len() > PART_BYTES {
            return format!("{text}\nAnd {}.\n", counted(items.count() as u64 + 1, &format!("more {noun}")));
        }
        text += &item;
    }
    text
}

fn row(entry: &Entry) -> String {
    let [title, tests] = [entry.title(), abridged(&entry.tests, 3)].map(|text| escaped(&text));
    format!("| {} | {title} | {} | {tests} |\n", entry.finding.severity.name(), entry.finding.count)
}

fn details(entry: &Entry) -> String {
    let text = entry.render(false);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("<details><summary>{}</summary>\n\n{fence}text\n{text}\n{fence}\n\n</details>\n", escaped(&entry.title()))
}

/// Users' text, on one line, with nothing left that Markdown or HTML would act on.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '\n' => " ".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' | '@' | '#' => {
            format!("&#{};", c as u32)
        }
        _ => c.to_string(),
    };
    // Within a word, an underscore is only that, and names are full of them.
    let characters = Vec::from_iter(printable(text).chars());
    let is_in_word = |at: usize| {
        [at.wrapping_sub(1), at + 1].iter().all(|&at| characters.get(at).is_some_and(|c| c.is_alphanumeric()))
    };
    characters
        .iter()
        .enumerate()
        .map(|(at, &c)| if c == '_' && is_in_word(at) { c.into() } else { escape(c) })
        .collect()
}
