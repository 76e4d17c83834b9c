//! Names a place in the source by its function and its statement, and not by its line.
//!
//! The name survives moved lines, other layout, comments, and text that a generator puts around the function.
//! Users' baselines depend on it, so it must never change.

use crate::kernel::Kernel;
use rustc_hash::FxHashMap;
use std::sync::OnceLock;
use wavegrind_findings::digest;
use wavegrind_ir::{Origin, Span};
use wavegrind_preprocess::{Kind, scan};
use wavegrind_source::SourceMap;

/// The tokens up to and with a `;`, `{` or `}`.
struct Statement {
    /// The offset of its first token in its file.
    start: usize,
    /// Of its tokens, and of how many statements of its function had the same before it.
    digest: String,
}

/// Each file's statements, in order. A file is read when it has its first finding.
pub struct Statements(Vec<OnceLock<Vec<Statement>>>);

impl Statements {
    pub fn new(sources: &SourceMap) -> Self {
        Self(sources.files().iter().map(|_| OnceLock::new()).collect())
    }

    /// The parts of an instruction's name: its own place, and those of the calls that lead to it.
    pub fn name(&self, kernel: &Kernel, mut origin: Origin) -> Vec<String> {
        let sources = &kernel.module.sources;
        let mut parts = Vec::new();
        loop {
            parts.extend(self.place(sources, origin.span));
            // One use of a macro may make several accesses.
            parts.extend(sources.spelling(origin.span).map(digest_tokens));
            let Some(call) = origin.inlined else { return parts };
            let call = &kernel.plan.function().inlined[call];
            parts.push(call.callee.to_string());
            origin = call.call;
        }
    }

    /// A span's statement, and its tokens before the span.
    fn place(&self, sources: &SourceMap, span: Span) -> Option<String> {
        let at = sources.outermost(span).start;
        let number = sources.files().partition_point(|file| file.start() <= at).checked_sub(1)?;
        let file = &sources.files()[number];
        let offset = (at - file.start()) as usize;
        let statements = self.0[number].get_or_init(|| split(file.text()));
        let statement = statements[..statements.partition_point(|statement| statement.start <= offset)].last()?;
        Some(statement.digest.clone() + &digest_tokens(file.text().get(statement.start..offset)?))
    }
}

fn digest_tokens(text: &[u8]) -> String {
    digest(scan(text).map(|token| &text[token.span.start as usize..token.span.end as usize]))
}

fn split(text: &[u8]) -> Vec<Statement> {
    let mut statements = Vec::new();
    let mut tokens: Vec<&[u8]> = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    let mut in_directive = false;
    let mut repeats = FxHashMap::<String, u32>::default();
    for token in scan(text) {
        if token.starts_line {
            in_directive = token.kind == Kind::Hash;
        }
        if in_directive {
            continue;
        }
        if tokens.is_empty() {
            start = token.span.start as usize;
        }
        tokens.push(&text[token.span.start as usize..token.span.end as usize]);
        match token.kind {
            Kind::OpenBrace => depth += 1,
            Kind::CloseBrace => depth = depth.saturating_sub(1),
            Kind::Semicolon | Kind::End => {}
            _ => continue,
        }
        let own = digest(tokens.drain(..));
        let count = repeats.entry(own.clone()).or_default();
        statements.push(Statement { start, digest: format!("{own}{count}") });
        *count += 1;
        if depth == 0 {
            repeats.clear();
        }
    }
    statements
}
