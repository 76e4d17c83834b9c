//! A recursive-descent parser, with the grammar rule above each function that reads one.

mod assembly;
mod attribute;
mod declaration;
mod declarator;
mod expression;
mod function;
mod initializer;
mod intrinsic;
mod literal;
mod pragma;
mod probe;
mod record;
mod scope;
mod specifier;
mod statement;
mod word;

use crate::Dialect;
use crate::check::Checker;
use crate::reported::{Parsed, Reported};
pub(crate) use attribute::is_known_attribute;
pub use probe::Given;
pub(crate) use probe::MARKER;
use rustc_hash::FxHashMap;
use scope::{Binding, Scoped};
use std::borrow::Cow;
use wavegrind_ir::{CType, Record, Span};
use wavegrind_preprocess::{Kind, Pragma, Preprocessed, Symbols, Token};
use wavegrind_source::{Diagnostics, SourceMap};
pub(crate) use word::{Keyword, Word, is_keyword};

/// How deep statements, brackets, unary operators, declarators and initialisers may nest.
const MAX_NESTING: usize = 2048;

pub(crate) struct Parser<'a> {
    tokens: &'a [Token],
    at: usize,
    symbols: &'a Symbols,
    /// By symbol.
    words: Vec<Word>,
    /// Those that have not been reached.
    pragmas: &'a [Pragma],
    packing: pragma::Packing,
    half_is_enabled: bool,
    check: Checker<'a>,
    names: Scoped<Binding>,
    tags: Scoped<CType>,
    /// Every function and variable with linkage, wherever it was declared.
    linked: FxHashMap<wavegrind_preprocess::Symbol, Binding>,
    record_depths: FxHashMap<*const Record, usize>,
    function: Option<function::Context>,
    nesting: usize,
    /// How many tokens have been read again, for each element of a `[a ... b]` designator.
    repeated_tokens: usize,
    /// Of all string literals so far.
    string_bytes: usize,
}

impl<'a> Parser<'a> {
    pub fn new(
        input: &'a Preprocessed,
        dialect: Dialect<'a>,
        sources: &'a SourceMap,
        diagnostics: &'a mut Diagnostics,
        program: &'a mut crate::ast::Program,
    ) -> Self {
        let words: Vec<_> = input.symbols.iter().map(|spelling| Word::classify(spelling, &dialect)).collect();
        Self {
            tokens: &input.tokens,
            at: 0,
            symbols: &input.symbols,
            names: Scoped::new(words.len()),
            tags: Scoped::new(words.len()),
            words,
            pragmas: &input.pragmas,
            packing: pragma::Packing::default(),
            half_is_enabled: false,
            check: Checker::new(dialect, sources, diagnostics, program),
            linked: FxHashMap::default(),
            record_depths: FxHashMap::default(),
            function: None,
            nesting: 0,
            repeated_tokens: 0,
            string_bytes: 0,
        }
    }

    /// `translation-unit: (declaration | function-definition | ";")*`
    pub fn translation_unit(mut self) {
        self.check.note_departures_of_options();
        let first_static = self.check.program.statics.len();
        while self.has_more(Kind::End) {
            self.external_declaration();
        }
        self.check_statics_are_initialized(first_static);
    }

    fn external_declaration(&mut self) {
        if !self.eat(Kind::Semicolon) {
            self.recovering(|this| this.declaration(&mut Vec::new()));
        }
    }

    fn peek(&self) -> Token {
        self.tokens[self.at]
    }

    fn peek_ahead(&self, distance: usize) -> Token {
        self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    fn is(&self, kind: Kind) -> bool {
        self.tokens[self.at].kind == kind
    }

    /// Whether a list that `close` ends goes on.
    fn has_more(&self, close: Kind) -> bool {
        !self.is(close) && !self.is(Kind::End) && !self.check.diagnostics.is_full()
    }

    fn advance(&mut self) -> Token {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    fn eat(&mut self, kind: Kind) -> bool {
        self.is(kind) && self.skip()
    }

    /// Not `at += usize::from(found)` in the callers: Rust 1.95's release builds lose that addition.
    fn skip(&mut self) -> bool {
        self.at += 1;
        true
    }

    fn keyword_of(&self, token: Token) -> Option<Keyword> {
        if let Word::Keyword(keyword) = self.words[token.symbol.index()] { Some(keyword) } else { None }
    }

    fn keyword(&self) -> Option<Keyword> {
        self.keyword_of(self.peek())
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        self.keyword() == Some(keyword) && self.skip()
    }

    fn expect(&mut self, kind: Kind) -> Parsed<Token> {
        if self.is(kind) {
            return Ok(self.advance());
        }
        let wanted = match kind {
            Kind::OpenParen => "'('",
            Kind::CloseParen => "')'",
            Kind::CloseBracket => "']'",
            Kind::OpenBrace => "'{'",
            Kind::CloseBrace => "'}'",
            Kind::Comma => "','",
            Kind::Colon => "':'",
            Kind::Assign => "'='",
            Kind::Semicolon => return self.fail(self.previous_span(), "expected ';' after this"),
            _ => "a string",
        };
        self.expected(wanted)
    }

    fn expected<T>(&mut self, wanted: &str) -> Parsed<T> {
        let token = self.peek();
        let found = if token.kind == Kind::End { "the end".into() } else { format!("'{}'", self.text(token)) };
        self.fail(token.span, format!("expected {wanted}, found {found}"))
    }

    fn is_name(&self, token: Token) -> bool {
        token.kind == Kind::Identifier && self.keyword_of(token).is_none()
    }

    fn name(&mut self) -> Parsed<Token> {
        if self.is_name(self.peek()) { Ok(self.advance()) } else { self.expected("an identifier") }
    }

    fn text(&self, token: Token) -> Cow<'a, str> {
        self.symbols.text(token.symbol)
    }

    fn fail<T>(&mut self, span: Span, message: impl Into<String>) -> Parsed<T> {
        self.check.fail(span, message)
    }

    /// Reports an error after which parsing goes on as if there were none.
    fn error(&mut self, span: Span, message: impl Into<String>) {
        self.check.diagnostics.error(span, message);
    }

    fn previous_span(&self) -> Span {
        self.tokens[self.at.saturating_sub(1)].span
    }

    /// From `start` to the last token that was read.
    fn span_from(&self, start: Span) -> Span {
        self.check.join(start, self.previous_span())
    }

    fn parenthesized<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(Kind::OpenParen)?;
        let inner = self.nested(parse)?;
        self.expect(Kind::CloseParen)?;
        Ok(inner)
    }

    fn comma_separated<T>(&mut self, mut parse: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![parse(self)?];
        while self.eat(Kind::Comma) {
            items.push(parse(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return self.fail(self.peek().span, format!("the program is nested more than {MAX_NESTING} deep"));
        }
        self.nesting += 1;
        let outcome = parse(self);
        self.nesting -= 1;
        outcome
    }

    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        let marks = (self.names.enter(), self.tags.enter());
        let outcome = parse(self);
        self.names.leave(marks.0);
        self.tags.leave(marks.1);
        outcome
    }

    /// The index after the bracket that closes the one at `open`.
    fn after_group(&self, open: usize) -> usize {
        let mut depth = 0;
        let length = self.tokens[open..].iter().position(|token| {
            depth += i32::from(matches!(token.kind, Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace));
            depth -= i32::from(matches!(token.kind, Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace));
            depth <= 0
        });
        length.map_or(self.tokens.len() - 1, |length| (open + length + 1).min(self.tokens.len() - 1))
    }

    /// Parses one statement, declaration or member, and after an error skips to its end.
    fn recovering(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<()>) {
        self.apply_pragmas();
        let start = self.at;
        if parse(self).is_ok() {
            return;
        }
        let failed_at = std::mem::replace(&mut self.at, start);
        while !self.is(Kind::End) && (self.at == start || !self.is(Kind::CloseBrace)) {
            let kind = self.peek().kind;
            self.at = self.after_group(self.at);
            let continues = self.is(Kind::Semicolon) || self.is(Kind::Comma) || self.keyword() == Some(Keyword::Else);
            if self.at >= failed_at && matches!(kind, Kind::Semicolon | Kind::OpenBrace) && !continues {
                break;
            }
        }
    }
}
