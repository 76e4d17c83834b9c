//! The C99 preprocessor, with the extensions of clang that kernels use. It maps text to tokens.
#![forbid(unsafe_code)]

mod condition;
mod directive;
mod expand;
mod include;
mod lexer;
pub mod literal;
mod macros;
mod token;

use lexer::Lexer;
pub use lexer::scan;
use rustc_hash::FxHashMap;
use std::sync::Arc;
pub use token::{Kind, Symbol, Symbols, Token};
use wavegrind_source::{Diagnostics, SourceMap, Span};

/// For all files of a program together.
pub const MAX_SOURCE_BYTES: usize = 128 << 20;
const MAX_INCLUDE_DEPTH: usize = 200;
const MAX_MACRO_NESTING: usize = 1024;
const MAX_REPLACEMENT_TOKENS: usize = 1 << 20;
const MAX_MACRO_PARAMETERS: usize = 4096;
/// Counts the tokens that are read and those of every step of every expansion.
const MAX_TOKENS: usize = 1 << 24;

/// What the preprocessor needs from its surroundings.
pub trait Host {
    /// What follows the name in the definition of a predefined macro: ` 1`, or `(x) x`.
    fn predefined(&self, name: &str) -> Option<String>;
    /// Answers an operator such as `__has_builtin`.
    fn has(&self, operator: &str, name: &str) -> bool;
    fn include_dirs(&self) -> &[String];
    /// A header that was handed over with the source.
    fn embedded(&self, name: &str) -> Option<&[u8]>;
    fn read(&self, path: &str) -> Option<Vec<u8>>;
}

/// A pragma that the preprocessor does not carry out itself.
#[derive(Debug)]
pub struct Pragma {
    /// The index of the token that follows it.
    pub before: usize,
    /// What follows the word `pragma`, which is never nothing.
    pub tokens: Vec<Token>,
}

/// A translation unit after preprocessing.
#[derive(Debug)]
pub struct Preprocessed {
    /// The last one, and no other, is [`Kind::End`].
    pub tokens: Vec<Token>,
    pub pragmas: Vec<Pragma>,
    pub symbols: Symbols,
    /// False if an error kept the rest of the text from being read.
    pub is_complete: bool,
}

impl Preprocessed {
    /// Text that gives the same tokens and pragmas.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        let mut pragmas = self.pragmas.iter().peekable();
        for (index, token) in self.tokens.iter().enumerate() {
            while let Some(pragma) = pragmas.next_if(|pragma| pragma.before == index) {
                let words: Vec<_> = pragma.tokens.iter().map(|token| self.symbols.text(token.symbol)).collect();
                text += &format!("\n#pragma {}\n", words.join(" "));
            }
            text.push(if token.starts_line { '\n' } else { ' ' });
            text += &self.symbols.text(token.symbol);
        }
        text
    }
}

/// A file that is being read.
struct File {
    path: String,
    lexer: Lexer,
    conditionals: Vec<directive::Conditional>,
}

impl File {
    fn new(path: String, lexer: Lexer) -> Self {
        Self { path, lexer, conditionals: Vec::new() }
    }
}

struct Preprocessor<'a> {
    host: &'a dyn Host,
    sources: &'a mut SourceMap,
    diagnostics: &'a mut Diagnostics,
    symbols: Symbols,
    file: File,
    includers: Vec<File>,
    /// Every path that was tried, with a cursor at the file's start if it exists.
    loaded: FxHashMap<String, Option<Lexer>>,
    /// The texts that have `#pragma once`. Several paths may lead to one file.
    included_once: Vec<Arc<[u8]>>,
    /// By symbol.
    macros: Vec<macros::Entry>,
    saved_macros: Vec<(Symbol, macros::Meaning)>,
    /// The next to be read is last.
    pending: Vec<expand::Pending>,
    output: Vec<Token>,
    pragmas: Vec<Pragma>,
    /// How many arguments are being expanded, one within the other.
    nesting: usize,
    /// How many macros' arguments are being read.
    open_calls: usize,
    counter: u32,
    tokens_spent: usize,
    has_stopped: bool,
}

impl Preprocessor<'_> {
    /// Reports an error after which nothing more is read.
    fn stop(&mut self, span: Span, message: String) {
        if !std::mem::replace(&mut self.has_stopped, true) {
            self.diagnostics.error(span, message);
        }
    }

    fn run(mut self) -> Preprocessed {
        let end = loop {
            let token = self.next_expanded();
            // A long token costs the parser as much as several short ones.
            if !self.spend(self.symbols.bytes(token.symbol).len() / 16, token.span) {
                break Token::end(token.span);
            } else if token.kind != Kind::End {
                self.output.push(token);
                continue;
            }
            self.end_file();
            match self.includers.pop() {
                Some(includer) => self.file = includer,
                None => break token,
            }
        };
        self.output.push(end);
        Preprocessed {
            tokens: self.output,
            pragmas: self.pragmas,
            symbols: self.symbols,
            is_complete: !self.has_stopped,
        }
    }
}

/// Preprocesses a file, after the directives in `prelude`, which stand for the command line.
pub fn preprocess(
    name: &str,
    source: &[u8],
    prelude: &str,
    host: &dyn Host,
    sources: &mut SourceMap,
    diagnostics: &mut Diagnostics,
) -> Preprocessed {
    let mut preprocessor = Preprocessor {
        host,
        sources,
        diagnostics,
        symbols: Symbols::default(),
        file: File::new(name.into(), Lexer::new([].into(), 0)),
        includers: Vec::new(),
        loaded: FxHashMap::default(),
        included_once: Vec::new(),
        macros: Vec::new(),
        saved_macros: Vec::new(),
        pending: Vec::new(),
        output: Vec::new(),
        pragmas: Vec::new(),
        nesting: 0,
        open_calls: 0,
        counter: 0,
        tokens_spent: 0,
        has_stopped: false,
    };
    preprocessor.file.lexer = preprocessor.open(name, source, Span::default());
    if !prelude.is_empty() {
        let lexer = preprocessor.open("<command line>", prelude.as_bytes(), Span::default());
        preprocessor.enter(String::new(), lexer);
    }
    preprocessor.run()
}
