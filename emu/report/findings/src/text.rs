//! Findings for people, in the manner of a compiler's diagnostics.

use crate::layout::LaidOutLine;
use crate::{Finding, HostLine, Location, Severity};
use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};
use std::io::IsTerminal;
pub use wavegrind_source::{demangle, is_library_kernel};

/// How many statements of a long line are shown before the marked one, and how many after it.
const ROWS_AROUND: usize = 2;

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

/// The first few items with commas between them, and how many more there are.
pub fn abridged(items: impl IntoIterator<Item = impl AsRef<str>>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = Vec::from_iter(items.by_ref().take(most).map(|item| item.as_ref().to_owned())).join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// An id in an index space, such as "3" or "(3, 4)".
pub fn coordinates(id: [u64; 3], dimensions: u32) -> String {
    match (dimensions, id) {
        (0 | 1, [x, ..]) => x.to_string(),
        (2, [x, y, _]) => format!("({x}, {y})"),
        (_, [x, y, z]) => format!("({x}, {y}, {z})"),
    }
}

/// `text` is what the place's column counts in, and `before` what comes before that in the excerpt.
fn annotation(at: &Location, (before, text, column): (&str, &str, u32), kind: AnnotationKind) -> Annotation<'static> {
    let start = text.floor_char_boundary(column.saturating_sub(1) as usize);
    let end = text.ceil_char_boundary(start + at.length as usize);
    let [start, end] = [start, end].map(|offset| before.len() + printable(&text[..offset]).len());
    let label = Some(printable(&at.label)).filter(|label| !label.is_empty());
    kind.span(start..end).label(label)
}

/// The places that lie on one line or, if that is laid out, in one of its rows.
struct Excerpt<'a> {
    line: LaidOutLine,
    row: usize,
    places: Vec<(&'a Location, AnnotationKind)>,
}

impl Excerpt<'_> {
    fn snippet(self) -> Snippet<'static, Annotation<'static>> {
        let Self { line, row, places } = self;
        let (first, _) = places[0];
        let rows = |rows: std::ops::Range<usize>| String::from_iter(rows.map(|row| line.row(&first.text, row) + "\n"));
        let top = row.saturating_sub(ROWS_AROUND);
        let before = printable(&rows(top..row));
        let own = line.row(&first.text, row);
        let marks = places.iter().map(|&(at, kind)| annotation(at, (&before, &own, line.place(at.column).1), kind));
        if line.rows() == 1 {
            let snippet = Snippet::source(printable(&own)).path(printable(&first.file));
            return snippet.line_start(first.line as usize).annotations(marks);
        }
        let text = printable(&rows(top..line.rows().min(row + 1 + ROWS_AROUND)));
        let path = format!("{} (line {} laid out)", printable(&first.file), first.line);
        Snippet::source(text.trim_end().to_owned()).path(path).line_start(top + 1).fold(false).annotations(marks)
    }
}

/// One excerpt for each line, with all that is marked on it. The first place is the primary one.
fn excerpts<'a>(
    places: impl Iterator<Item = &'a Location>,
) -> impl Iterator<Item = Snippet<'static, Annotation<'static>>> {
    let mut excerpts: Vec<Excerpt> = Vec::new();
    for at in places {
        let marked = (at, if excerpts.is_empty() { AnnotationKind::Primary } else { AnnotationKind::Context });
        let line = LaidOutLine::new(&at.text);
        let (row, _) = line.place(at.column);
        let has_it = |excerpt: &&mut Excerpt| {
            let (other, _) = excerpt.places[0];
            (&other.file, other.line, &other.text, excerpt.row) == (&at.file, at.line, &at.text, row)
        };
        match excerpts.iter_mut().find(has_it) {
            Some(excerpt) => excerpt.places.push(marked),
            None => excerpts.push(Excerpt { line, row, places: vec![marked] }),
        }
    }
    excerpts.into_iter().map(Excerpt::snippet)
}

/// Where and how often it happened.
fn circumstances(finding: &Finding) -> Option<String> {
    let parts = [
        finding.kernel.as_ref().map(|kernel| format!("in kernel `{}`", demangle(kernel))),
        finding.spelt_ids.clone().or(finding.work_item.map(|[x, y, z]| format!("work-item ({x}, {y}, {z})"))),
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
    // In a line of many statements, nothing tells which is the call.
    let excerpt = innermost.location.clone().filter(|at| !at.text.is_empty() && LaidOutLine::new(&at.text).rows() == 1);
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
    let (places, without_text): (Vec<_>, Vec<_>) = places.partition(|at| !at.text.is_empty());
    let without_text =
        without_text.into_iter().map(|at| format!("{}:{}:{}: {}", at.file, at.line, at.column, at.label));
    let notes = without_text.chain(circumstances(finding)).chain(finding.notes.iter().cloned()).chain(host_notes);
    let group = level
        .primary_title(printable(&finding.message))
        .id(finding.kind.name())
        .elements(excerpts(places.into_iter()))
        .elements(notes.map(|note| Level::NOTE.message(printable(&note))))
        .elements(finding.help.iter().map(|help| Level::HELP.message(printable(help))));
    if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}
