//! Names a place in the source by its function and its statement, and not by its line.
//!
//! The name survives moved lines, other layout, comments, and text that a generator puts around the function.
//! Users' baselines depend on it, so it must never change.

use rustc_hash::FxHashMap;
use std::sync::OnceLock;
use wavegrind_analysis::Analysis;
use wavegrind_findings::digest;
use wavegrind_ir::Origin;
use wavegrind_preprocess::{Kind, Token, scan};
use wavegrind_source::{SourceMap, Span};

/// The tokens up to and with a `;`, `{` or `}`. Outside functions a `)` ends one too, as a macro's use there has no `;`.
struct Statement {
    /// Its offsets in its file.
    start: usize,
    end: usize,
    /// Of its tokens, and of how many statements of its function or macro had the same before it.
    digest: String,
}

/// Each file's statements, in order. A file is read when it has its first finding.
pub struct Signatures(Vec<OnceLock<Vec<Statement>>>);

impl Signatures {
    pub fn new(sources: &SourceMap) -> Self {
        Self(sources.files().iter().map(|_| OnceLock::new()).collect())
    }

    /// The parts of an instruction's name: its own place, and those of the calls that lead to it.
    pub(crate) fn of(&self, kernel: &Analysis, mut origin: Origin) -> Vec<String> {
        let sources = &kernel.module.sources;
        let mut parts = Vec::new();
        loop {
            parts.extend(sources.through_macros(origin.span).filter_map(|span| self.place(sources, span.start)));
            parts.extend(sources.spelling(origin.span).map(digest_tokens));
            let Some(call) = origin.inlined else { return parts };
            let call = &kernel.prepared.function.inlined[call];
            parts.push(call.callee.to_string());
            origin = call.call;
        }
    }

    /// The statement that holds a numbered byte, and its tokens before that.
    fn place(&self, sources: &SourceMap, at: u32) -> Option<String> {
        let number = sources.files().partition_point(|file| file.start() <= at).checked_sub(1)?;
        let file = &sources.files()[number];
        let offset = (at - file.start()) as usize;
        if file.is_outline() {
            let position = sources.resolve(Span { start: at, end: at, expansion: 0 })?.position;
            return Some(format!("{}:{}", position.line, position.column));
        }
        let statements = self.0[number].get_or_init(|| split(file.text()));
        let earlier = &statements[..statements.partition_point(|statement| statement.start <= offset)];
        // A directive may lie within a statement.
        let statement = earlier.iter().rfind(|statement| offset < statement.end)?;
        Some(statement.digest.clone() + &digest_tokens(file.text().get(statement.start..offset)?))
    }
}

fn digest_tokens(text: &[u8]) -> String {
    digest(scan(text).map(|token| spelling(text, &token)))
}

fn spelling<'a>(text: &'a [u8], token: &Token) -> &'a [u8] {
    &text[token.span.start as usize..token.span.end as usize]
}

/// Each directive has statements of its own, and is no part of those around it.
fn split(text: &[u8]) -> Vec<Statement> {
    let tokens = Vec::from_iter(scan(text).filter(|token| token.kind != Kind::End));
    let mut statements = Vec::new();
    let mut code = Splitter::default();
    // The depth at each `#if` that is open. Each of its branches starts from there.
    let mut conditions = Vec::new();
    for line in tokens.chunk_by(|_, next| !next.starts_line) {
        if line[0].kind != Kind::Hash {
            code.read(text, line, &mut statements);
            continue;
        }
        match line.get(1).map_or(&[][..], |name| spelling(text, name)) {
            b"if" | b"ifdef" | b"ifndef" => conditions.push(code.depth),
            b"elif" | b"else" => code.depth = conditions.last().copied().unwrap_or(code.depth),
            b"endif" => _ = conditions.pop(),
            _ => {}
        }
        // A macro's body counts as a function's.
        let mut directive = Splitter { depth: 1, ..Splitter::default() };
        directive.read(text, line, &mut statements);
        statements.extend(directive.end_statement());
    }
    statements.extend(code.end_statement());
    statements.sort_by_key(|statement| statement.start);
    statements
}

#[derive(Default)]
struct Splitter<'a> {
    /// The present statement so far.
    start: usize,
    end: usize,
    tokens: Vec<&'a [u8]>,
    /// How many braces are open.
    depth: usize,
    /// How often each statement has occurred in the present function.
    repeats: FxHashMap<String, u32>,
}

impl<'a> Splitter<'a> {
    fn read(&mut self, text: &'a [u8], line: &[Token], statements: &mut Vec<Statement>) {
        for token in line {
            if self.tokens.is_empty() {
                self.start = token.span.start as usize;
            }
            self.end = token.span.end as usize;
            self.tokens.push(spelling(text, token));
            match token.kind {
                Kind::OpenBrace => self.depth += 1,
                Kind::CloseBrace => self.depth = self.depth.saturating_sub(1),
                Kind::CloseParen if self.depth == 0 => {}
                Kind::Semicolon => {}
                _ => continue,
            }
            statements.extend(self.end_statement());
            if self.depth == 0 {
                self.repeats.clear();
            }
        }
    }

    fn end_statement(&mut self) -> Option<Statement> {
        self.tokens.first()?;
        let own = digest(self.tokens.drain(..));
        let count = self.repeats.entry(own.clone()).or_default();
        let digest = format!("{own}{count}");
        *count += 1;
        Some(Statement { start: self.start, end: self.end, digest })
    }
}
