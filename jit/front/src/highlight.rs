//! Classifies source text for colouring.

use crate::parse::{Keyword, Word};
use crate::{Dialect, Environment, Options};
use std::ops::Range;
use wavegrind_preprocess::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Keyword,
    Type,
    Builtin,
    Literal,
    Directive,
    Comment,
}

/// The stretches of a file that are not plain, in order.
pub fn highlight(text: &[u8]) -> Vec<(Range<usize>, Syntax)> {
    let environment = Environment { default_version: 300, ..Default::default() };
    let options = Options::default();
    let Ok(dialect) = Dialect::new(&environment, &options) else { return Vec::new() };
    let mut found = Vec::new();
    let mut end = 0;
    let mut in_directive = false;
    for token in wavegrind_preprocess::scan(text) {
        let range = token.span.start as usize..token.span.end as usize;
        if !text[end..range.start].trim_ascii().is_empty() {
            found.push((end..range.start, Syntax::Comment));
        }
        let starts_directive = token.kind == Kind::Hash && token.starts_line;
        let word = &text[range.clone()];
        let syntax = match token.kind {
            _ if std::mem::replace(&mut in_directive, starts_directive) || starts_directive => Some(Syntax::Directive),
            Kind::Number | Kind::Character | Kind::String => Some(Syntax::Literal),
            Kind::Identifier => match Word::classify(word, &dialect) {
                Word::Keyword(Keyword::Basic(_)) | Word::Type(_) => Some(Syntax::Type),
                Word::Keyword(_) => Some(Syntax::Keyword),
                Word::Plain => str::from_utf8(word)
                    .is_ok_and(|name| wavegrind_builtins::is_builtin(name, &dialect.language))
                    .then_some(Syntax::Builtin),
                _ => Some(Syntax::Literal),
            },
            _ => None,
        };
        end = range.end;
        found.extend(syntax.map(|syntax| (range, syntax)));
    }
    found
}
