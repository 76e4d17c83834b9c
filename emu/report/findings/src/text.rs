//! Findings for people, in the manner of a compiler's diagnostics.

use crate::{Finding, HostLine, Location, Severity};
use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};
use std::io::IsTerminal;

/// Whether what goes to stderr should be coloured.
pub fn stderr_has_colour() -> bool {
    std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Users' text, with the characters that a terminal would obey or that XML forbids written out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let changes_direction = matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        let is_special = c.is_control() || changes_direction || matches!(c, '\u{FFFE}' | '\u{FFFF}');
        if is_special && c != '\n' && c != '\t' { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// Such as "1 launch" or "2 launches".
pub fn counted(count: u64, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}

/// An id in an index space, such as "3" or "(3, 4)".
pub fn coordinates(id: [u64; 3], dimensions: u32) -> String {
    match (dimensions, id) {
        (0 | 1, [x, ..]) => x.to_string(),
        (2, [x, y, _]) => format!("({x}, {y})"),
        (_, [x, y, z]) => format!("({x}, {y}, {z})"),
    }
}

fn annotation(at: &Location, kind: AnnotationKind) -> Annotation<'static> {
    let start = at.text.floor_char_boundary(at.column.saturating_sub(1) as usize);
    let end = at.text.ceil_char_boundary(start + at.length as usize);
    let span = printable(&at.text[..start]).len()..printable(&at.text[..end]).len();
    let label = Some(printable(&at.label)).filter(|label| !label.is_empty());
    kind.span(span).label(label)
}

/// One excerpt for each line, with all that is marked on it. The first place is the primary one.
fn snippets<'a>(
    places: impl Iterator<Item = &'a Location>,
) -> impl Iterator<Item = Snippet<'static, Annotation<'static>>> {
    let mut lines: Vec<(&Location, Vec<Annotation>)> = Vec::new();
    for at in places {
        let marked = annotation(at, if lines.is_empty() { AnnotationKind::Primary } else { AnnotationKind::Context });
        match lines.iter_mut().find(|(line, _)| (&line.file, line.line, &line.text) == (&at.file, at.line, &at.text)) {
            Some((_, marks)) => marks.push(marked),
            None => lines.push((at, vec![marked])),
        }
    }
    lines.into_iter().map(|(at, marks)| {
        Snippet::source(printable(&at.text)).path(printable(&at.file)).line_start(at.line as usize).annotations(marks)
    })
}

/// Where and how often it happened.
fn circumstances(finding: &Finding) -> Option<String> {
    let parts = [
        finding.kernel.as_ref().map(|kernel| format!("in kernel `{kernel}`")),
        finding.work_item.map(|[x, y, z]| format!("work-item ({x}, {y}, {z})")),
        (finding.count > 1).then(|| format!("{} times", finding.count)),
    ];
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
}

fn describe(line: &HostLine) -> String {
    let place = line.location.as_ref().map_or(line.module.clone(), |at| format!("{}:{}", at.file, at.line));
    match &line.function {
        Some(function) => format!("`{function}` at {place}"),
        None => place,
    }
}

/// The host's part of the story: an excerpt of the innermost frame if its source is at hand, and notes for the rest.
fn host_story(finding: &Finding, host: &[HostLine]) -> (Option<Location>, Vec<String>) {
    let call = finding.call.as_ref().map_or("OpenCL".into(), |call| format!("`{call}`"));
    let Some((innermost, callers)) = host.split_first() else {
        return (None, finding.call.iter().map(|_| format!("from {call}")).collect());
    };
    let excerpt = innermost.location.clone().filter(|at| !at.text.is_empty());
    let first = excerpt.is_none().then(|| format!("{call} was called from {}", describe(innermost)));
    let notes = first.into_iter().chain(callers.iter().map(|line| format!("called from {}", describe(line))));
    (excerpt.map(|at| Location { label: format!("the call to {call}"), ..at }), notes.collect())
}

/// One finding, without a final newline. `host` is its host stack, symbolised.
pub fn render(finding: &Finding, host: &[HostLine], colour: bool) -> String {
    let level = match finding.severity {
        Severity::Note => Level::NOTE,
        Severity::Warning => Level::WARNING,
        Severity::Error => Level::ERROR,
    };
    let (host_excerpt, host_notes) = host_story(finding, host);
    let places = finding.locations.iter().chain(&host_excerpt).flat_map(|at| std::iter::once(at).chain(&at.chain));
    let notes = circumstances(finding).into_iter().chain(finding.notes.iter().cloned()).chain(host_notes);
    let group = level
        .primary_title(printable(&finding.message))
        .id(finding.kind.name())
        .elements(snippets(places))
        .elements(notes.map(|note| Level::NOTE.message(printable(&note))))
        .elements(finding.help.iter().map(|help| Level::HELP.message(printable(help))));
    if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}
