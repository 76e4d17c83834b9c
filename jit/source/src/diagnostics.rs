//! Collects errors and warnings, and renders them as a build log.

use crate::{Position, SourceMap, Span};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::fmt::Write;

const MAX_ERRORS: usize = 20;
const MAX_WARNINGS: usize = 100;
const MAX_MACRO_NOTES: usize = 6;
/// More than an excerpt shows on either side of its mark. A whole program may be one line.
const CONTEXT_BYTES: usize = 1024;

/// What becomes of warnings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Warnings {
    #[default]
    Show,
    Hide,
    AreErrors,
}

#[derive(Debug)]
struct Diagnostic {
    severity: &'static str,
    span: Span,
    message: String,
}

/// The messages of one build.
#[derive(Debug, Default)]
pub struct Diagnostics {
    pub warnings: Warnings,
    entries: Vec<Diagnostic>,
    error_count: usize,
    warning_count: usize,
    /// Whether the last error or warning was kept, and so its notes are.
    keeps_notes: bool,
}

impl Diagnostics {
    pub fn error(&mut self, span: Span, message: impl Into<String>) {
        self.error_count += 1;
        self.push(self.error_count <= MAX_ERRORS, "error", span, message.into());
    }

    pub fn warning(&mut self, span: Span, message: impl Into<String>) {
        match self.warnings {
            Warnings::AreErrors => self.error(span, message),
            Warnings::Hide => self.keeps_notes = false,
            Warnings::Show => {
                self.warning_count += 1;
                self.push(self.warning_count <= MAX_WARNINGS, "warning", span, message.into());
            }
        }
    }

    /// Adds to the last error or warning.
    pub fn note(&mut self, span: Span, message: impl Into<String>) {
        self.push(self.keeps_notes, "note", span, message.into());
    }

    fn push(&mut self, keep: bool, severity: &'static str, span: Span, message: String) {
        self.keeps_notes = keep;
        if keep {
            self.entries.push(Diagnostic { severity, span, message });
        }
    }

    pub fn has_errors(&self) -> bool {
        self.error_count > 0
    }

    /// Whether there are so many errors that looking for more is pointless.
    pub fn is_full(&self) -> bool {
        self.error_count >= MAX_ERRORS
    }

    /// Each message as `file:line:column: severity: text`, with an excerpt.
    pub fn render(&self, sources: &SourceMap) -> String {
        let mut log = String::new();
        for Diagnostic { severity, span, message } in &self.entries {
            let Some(resolved) = sources.resolve(*span) else {
                let _ = writeln!(log, "{severity}: {message}");
                continue;
            };
            write_message(&mut log, &resolved.position, severity, message);
            for (name, position) in resolved.macros.iter().take(MAX_MACRO_NOTES) {
                write_message(&mut log, position, "note", &format!("expanded from macro '{name}'"));
            }
        }
        if self.is_full() {
            log += "error: too many errors, stopping now\n";
        }
        // The log is handed out as a C string.
        log.replace('\0', "\\0")
    }
}

fn write_message(log: &mut String, at: &Position, severity: &str, message: &str) {
    let start = at.text.floor_char_boundary(at.column as usize - 1);
    let end = at.text.ceil_char_boundary(start + CONTEXT_BYTES.min(at.length as usize));
    let from = at.text.floor_char_boundary(start.saturating_sub(CONTEXT_BYTES));
    let text = &at.text[from..at.text.ceil_char_boundary(end + CONTEXT_BYTES)];
    let mark = AnnotationKind::Primary.span(start - from..end - from);
    let snippet = Snippet::source(text).line_start(at.line as usize).annotation(mark);
    let excerpt = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
    let _ = writeln!(log, "{}:{}:{}: {severity}: {message}\n{excerpt}", at.file, at.line, at.column);
}
