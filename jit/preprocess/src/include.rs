//! Finds and opens included files.

use crate::lexer::Lexer;
use crate::{File, Kind, MAX_INCLUDE_DEPTH, MAX_SOURCE_BYTES, Preprocessor, Token};
use std::path::Path;
use wavegrind_source::Span;

/// The operand of an `#include`.
struct HeaderName {
    name: String,
    is_angled: bool,
    span: Span,
}

impl HeaderName {
    fn new(name: &[u8], is_angled: bool, span: Span) -> Self {
        Self { name: String::from_utf8_lossy(name).into_owned(), is_angled, span }
    }
}

impl Preprocessor<'_> {
    /// Adds a file to the source map, and returns a cursor at its start.
    pub(crate) fn open(&mut self, name: &str, text: &[u8], span: Span) -> Lexer {
        if self.sources.end() as usize + text.len() > MAX_SOURCE_BYTES {
            self.stop(span, format!("the program's sources are larger than {} MiB", MAX_SOURCE_BYTES >> 20));
            return Lexer::new([].into(), 0);
        }
        let text: std::sync::Arc<[u8]> = text.into();
        Lexer::new(text.clone(), self.sources.add_file(name, text))
    }

    /// Suspends the current file until the end of another.
    pub(crate) fn enter(&mut self, path: String, lexer: Lexer) {
        let includer = std::mem::replace(&mut self.file, File::new(path, lexer));
        self.includers.push(includer);
    }

    pub(crate) fn include(&mut self, directive: Token) {
        let angled = self.file.lexer.angled_name().map(|(name, span)| HeaderName::new(&name, true, span));
        let tokens = self.rest_of_directive();
        let header = angled.or_else(|| self.header_name(directive, &tokens));
        self.end_directive();
        let Some(header) = header else { return };
        if self.open_calls > 0 {
            return self.stop(header.span, "#include cannot appear within a macro's arguments".into());
        } else if self.includers.len() == MAX_INCLUDE_DEPTH {
            return self.stop(header.span, format!("#include is nested more than {MAX_INCLUDE_DEPTH} deep"));
        }
        match self.find(&header) {
            None => self.stop(header.span, format!("'{}' file not found", header.name)),
            Some((_, lexer)) if self.included_once.contains(lexer.text()) => {}
            Some((path, lexer)) => {
                self.spend(lexer.text().len() / 64, header.span);
                self.enter(path, lexer);
            }
        }
    }

    pub(crate) fn has_include(&mut self, operator: Token, operand: &[Token]) -> bool {
        self.header_name(operator, operand).is_some_and(|header| self.find(&header).is_some())
    }

    fn header_name(&mut self, directive: Token, tokens: &[Token]) -> Option<HeaderName> {
        match self.expand_all(tokens)[..] {
            [Token { kind: Kind::String, symbol, span, .. }, ..] => {
                let quoted = self.symbols.bytes(symbol);
                Some(HeaderName::new(&quoted[1..quoted.len() - 1], false, span))
            }
            [Token { kind: Kind::Less, span, .. }, ref name @ .., Token { kind: Kind::Greater, .. }] => {
                Some(HeaderName::new(&self.spell(name, false), true, span))
            }
            _ => {
                self.error_about(directive, "'{}' needs \"FILENAME\" or <FILENAME>");
                None
            }
        }
    }

    /// Looks beside the includer, among the embedded headers, in the `-I` folders and in the working folder.
    fn find(&mut self, header: &HeaderName) -> Option<(String, Lexer)> {
        let within = |folder: &Path| folder.join(&header.name).to_string_lossy().into_owned();
        let beside = Path::new(&self.file.path).parent().filter(|_| !header.is_angled).map(within);
        let embedded = self.host.embedded(&header.name).map(|_| header.name.clone());
        let in_folders = self.host.include_dirs().iter().map(|folder| within(Path::new(folder)));
        let mut paths = beside.into_iter().chain(embedded).chain(in_folders).chain([header.name.clone()]);
        paths.find_map(|path| self.load(&path, header.span).map(|lexer| (path, lexer)))
    }

    fn load(&mut self, path: &str, span: Span) -> Option<Lexer> {
        if let Some(known) = self.loaded.get(path) {
            return known.clone();
        }
        let lexer = match self.host.embedded(path) {
            Some(text) => Some(self.open(path, text, span)),
            None => self.host.read(path).map(|text| self.open(path, &text, span)),
        };
        self.loaded.insert(path.into(), lexer.clone());
        lexer
    }
}
