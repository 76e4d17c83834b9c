//! Tokens and their interned spellings.

use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::rc::Rc;
use wavegrind_source::Span;

/// A spelling. Equal spellings have equal symbols, which are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

impl Symbol {
    pub(crate) const EMPTY: Self = Self(0);
    pub(crate) const DEFINED: Self = Self(1);
    pub(crate) const VA_ARGS: Self = Self(2);
    pub(crate) const VA_OPT: Self = Self(3);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The spellings of one translation unit.
#[derive(Debug)]
pub struct Symbols {
    by_spelling: FxHashMap<Rc<[u8]>, Symbol>,
    spellings: Vec<Rc<[u8]>>,
}

impl Default for Symbols {
    fn default() -> Self {
        let mut symbols = Self { by_spelling: FxHashMap::default(), spellings: Vec::new() };
        for spelling in ["", "defined", "__VA_ARGS__", "__VA_OPT__"] {
            symbols.intern(spelling.as_bytes());
        }
        symbols
    }
}

impl Symbols {
    pub(crate) fn intern(&mut self, spelling: &[u8]) -> Symbol {
        if let Some(&symbol) = self.by_spelling.get(spelling) {
            return symbol;
        }
        let symbol = Symbol(self.spellings.len() as u32);
        let spelling = Rc::<[u8]>::from(spelling);
        self.spellings.push(spelling.clone());
        self.by_spelling.insert(spelling, symbol);
        symbol
    }

    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        &self.spellings[symbol.index()]
    }

    pub fn text(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(symbol))
    }

    /// Every spelling, in the order of the symbols.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.spellings.iter().map(|spelling| &**spelling)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Identifier,
    Number,
    Character,
    String,
    /// A stray byte, or a literal that is not closed.
    Other,
    /// The end of the input, or of a directive.
    End,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    Dot,
    Ellipsis,
    Arrow,
    Comma,
    Semicolon,
    Colon,
    Question,
    Hash,
    HashHash,
    Tilde,
    Bang,
    Increment,
    Decrement,
    Plus,
    Minus,
    Star,
    Slash,
    Percent,
    Ampersand,
    Pipe,
    Caret,
    ShiftLeft,
    ShiftRight,
    AndAnd,
    OrOr,
    Less,
    Greater,
    LessEqual,
    GreaterEqual,
    Equal,
    NotEqual,
    Assign,
    PlusAssign,
    MinusAssign,
    StarAssign,
    SlashAssign,
    PercentAssign,
    AmpersandAssign,
    PipeAssign,
    CaretAssign,
    ShiftLeftAssign,
    ShiftRightAssign,
}

impl Kind {
    /// How tightly a binary operator binds: from 1 for `||` to 10 for `*`.
    pub fn precedence(self) -> Option<u8> {
        Some(match self {
            Self::OrOr => 1,
            Self::AndAnd => 2,
            Self::Pipe => 3,
            Self::Caret => 4,
            Self::Ampersand => 5,
            Self::Equal | Self::NotEqual => 6,
            Self::Less | Self::Greater | Self::LessEqual | Self::GreaterEqual => 7,
            Self::ShiftLeft | Self::ShiftRight => 8,
            Self::Plus | Self::Minus => 9,
            Self::Star | Self::Slash | Self::Percent => 10,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub symbol: Symbol,
    pub span: Span,
    pub starts_line: bool,
    pub(crate) follows_space: bool,
    /// It named a macro that was being expanded, so it never expands.
    pub(crate) is_spent: bool,
}

impl Token {
    pub(crate) fn new(kind: Kind, symbol: Symbol, span: Span) -> Self {
        Self { kind, symbol, span, starts_line: false, follows_space: false, is_spent: false }
    }

    pub(crate) fn end(span: Span) -> Self {
        Self::new(Kind::End, Symbol::EMPTY, span)
    }
}
