//! Splits bytes into preprocessing tokens, dropping comments and line splices.

use crate::{Kind, Symbol, Symbols, Token};
use std::sync::Arc;
use wavegrind_source::Span;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// What joined files and text from a web page have between tokens: that mark, and no-break and zero-width spaces.
const WIDE_SPACES: [&[u8]; 3] = [BYTE_ORDER_MARK, "\u{A0}".as_bytes(), "\u{200B}".as_bytes()];

/// A cursor in one file.
#[derive(Clone)]
pub(crate) struct Lexer {
    text: Arc<[u8]>,
    /// The source map's number for the first byte.
    base: u32,
    at: usize,
    starts_line: bool,
    /// Whether the token being read holds a splice or a trigraph.
    needs_cleaning: bool,
    /// While set, the end of the line is the end of the input.
    pub in_directive: bool,
    /// A comment that the file ends in.
    pub open_comment: Option<Span>,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

fn trigraph(third: u8) -> Option<u8> {
    b"=/'()!<>-".iter().position(|&known| known == third).map(|index| b"#\\^[]|{}~"[index])
}

impl Lexer {
    pub fn new(text: Arc<[u8]>, base: u32) -> Self {
        let at = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        Self { text, base, at, starts_line: true, needs_cleaning: false, in_directive: false, open_comment: None }
    }

    pub fn text(&self) -> &Arc<[u8]> {
        &self.text
    }

    fn span_from(&self, start: usize) -> Span {
        Span { start: self.base + start as u32, end: self.base + self.at as u32, expansion: 0 }
    }

    /// The source map's number for the start of the line after a directive that has been read.
    pub fn next_line(&self) -> u32 {
        self.base + self.after_line_ending(self.at).unwrap_or(self.at) as u32
    }

    fn after_line_ending(&self, at: usize) -> Option<usize> {
        match self.text[at..] {
            [b'\r', b'\n', ..] => Some(at + 2),
            [b'\r' | b'\n', ..] => Some(at + 1),
            _ => None,
        }
    }

    /// The character at an offset, and the offset after it.
    #[inline]
    fn char_at(&self, at: usize) -> Option<(u8, usize)> {
        match *self.text.get(at)? {
            b'\\' | b'?' => self.escaped_char_at(at),
            byte => Some((byte, at + 1)),
        }
    }

    fn escaped_char_at(&self, mut at: usize) -> Option<(u8, usize)> {
        loop {
            let (byte, next) = match self.text[at..] {
                [b'?', b'?', third, ..] => trigraph(third).map_or((b'?', at + 1), |byte| (byte, at + 3)),
                _ => (*self.text.get(at)?, at + 1),
            };
            if byte != b'\\' {
                return Some((byte, next));
            }
            let blanks = self.text[next..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
            match self.after_line_ending(next + blanks) {
                Some(line) => at = line,
                None => return Some((byte, next)),
            }
        }
    }

    #[inline]
    fn eat_if(&mut self, accept: impl FnOnce(u8) -> bool) -> Option<u8> {
        let (byte, next) = self.char_at(self.at).filter(|&(byte, _)| accept(byte))?;
        self.needs_cleaning |= next != self.at + 1;
        self.at = next;
        Some(byte)
    }

    fn eat(&mut self, wanted: u8) -> bool {
        self.eat_if(|byte| byte == wanted).is_some()
    }

    /// Eats both characters or neither.
    fn eat_pair(&mut self, first: u8, second: u8) -> bool {
        let both = self.char_at(self.at).is_some_and(|(byte, next)| byte == first && self.is_at(next, second));
        both && self.eat(first) && self.eat(second)
    }

    fn is_at(&self, at: usize, wanted: u8) -> bool {
        self.char_at(at).is_some_and(|(byte, _)| byte == wanted)
    }

    fn eat_within_line(&mut self) -> Option<u8> {
        self.eat_if(|byte| !matches!(byte, b'\n' | b'\r'))
    }

    fn wide_space(&self) -> Option<&'static [u8]> {
        WIDE_SPACES.into_iter().find(|space| self.text[self.at..].starts_with(space))
    }

    #[inline]
    fn is_at_wide_space(&self) -> bool {
        self.text.get(self.at).is_some_and(|byte| !byte.is_ascii()) && self.wide_space().is_some()
    }

    /// Returns whether there was any.
    fn skip_space(&mut self) -> bool {
        let start = self.at;
        while let Some((byte, next)) = self.char_at(self.at) {
            match byte {
                b' ' | b'\t' | 0 | 0x0B | 0x0C | 0x1A => self.at = next,
                b'\n' | b'\r' if !self.in_directive => (self.at, self.starts_line) = (next, true),
                b'/' if self.is_at(next, b'/') => while self.eat_within_line().is_some() {},
                b'/' if self.is_at(next, b'*') => self.skip_block_comment(),
                0x80.. if let Some(space) = self.wide_space() => self.at += space.len(),
                _ => break,
            }
        }
        self.at != start
    }

    fn skip_block_comment(&mut self) {
        let start = self.at;
        self.eat_pair(b'/', b'*');
        let opening = self.span_from(start);
        while let Some(distance) = self.text[self.at..].iter().position(|&byte| byte == b'*') {
            self.at += distance + 1;
            if self.eat(b'/') {
                return;
            }
        }
        (self.at, self.open_comment) = (self.text.len(), Some(opening));
    }

    /// Reads a token, leaving its symbol empty.
    pub fn scan(&mut self) -> Token {
        let follows_space = self.skip_space();
        let start = self.at;
        self.needs_cleaning = false;
        let kind = self.eat_within_line().map_or(Kind::End, |first| self.rest_of_token(first));
        let starts_line = std::mem::take(&mut self.starts_line);
        Token { starts_line, follows_space, ..Token::new(kind, Symbol::EMPTY, self.span_from(start)) }
    }

    pub fn next(&mut self, symbols: &mut Symbols) -> Token {
        let token = self.scan();
        let start = (token.span.start - self.base) as usize;
        let symbol = match self.needs_cleaning {
            false => symbols.intern(&self.text[start..self.at]),
            true => symbols.intern(&self.cleaned(start)),
        };
        Token { symbol, ..token }
    }

    fn cleaned(&self, start: usize) -> Vec<u8> {
        let chars = std::iter::successors(self.char_at(start), |&(_, next)| self.char_at(next));
        chars.take_while(|&(_, next)| next <= self.at).map(|(byte, _)| byte).collect()
    }

    pub fn next_is_open_paren(&mut self) -> bool {
        let saved = (self.at, self.starts_line);
        self.skip_space();
        let found = self.is_at(self.at, b'(');
        (self.at, self.starts_line) = saved;
        found
    }

    /// Reads the `<name>` of an `#include`, if that is next.
    pub fn angled_name(&mut self) -> Option<(Vec<u8>, Span)> {
        self.skip_space();
        let start = self.at;
        if !self.eat(b'<') {
            return None;
        }
        let name = std::iter::from_fn(|| self.eat_if(|byte| !matches!(byte, b'>' | b'\n' | b'\r'))).collect();
        if self.eat(b'>') {
            return Some((name, self.span_from(start)));
        }
        self.at = start;
        None
    }

    /// Reads what is left of the line as text.
    pub fn rest_of_line(&mut self) -> Vec<u8> {
        self.skip_space();
        std::iter::from_fn(|| self.eat_within_line()).collect()
    }

    fn rest_of_token(&mut self, first: u8) -> Kind {
        match first {
            b'0'..=b'9' => self.number(),
            b'.' if self.eat_if(|byte| byte.is_ascii_digit()).is_some() => self.number(),
            b'"' => self.quoted(first, Kind::String),
            b'\'' => self.quoted(first, Kind::Character),
            b'L' if self.eat(b'"') => self.quoted(b'"', Kind::String),
            b'L' if self.eat(b'\'') => self.quoted(b'\'', Kind::Character),
            _ if is_word_byte(first) => {
                while !self.is_at_wide_space() && self.eat_if(is_word_byte).is_some() {}
                Kind::Identifier
            }
            _ => self.punctuator(first),
        }
    }

    fn number(&mut self) -> Kind {
        while let Some(byte) = self.eat_if(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')) {
            if matches!(byte, b'e' | b'E' | b'p' | b'P') {
                self.eat_if(|byte| matches!(byte, b'+' | b'-'));
            }
        }
        Kind::Number
    }

    fn quoted(&mut self, quote: u8, kind: Kind) -> Kind {
        while let Some(byte) = self.eat_within_line() {
            if byte == quote {
                return kind;
            } else if byte == b'\\' {
                self.eat_within_line();
            }
        }
        Kind::Other
    }

    /// The longest of the operator itself and the operator followed by `=`.
    fn or_assign(&mut self, plain: Kind, with_equals: Kind) -> Kind {
        if self.eat(b'=') { with_equals } else { plain }
    }

    fn punctuator(&mut self, first: u8) -> Kind {
        use Kind::*;
        match first {
            b'(' => OpenParen,
            b')' => CloseParen,
            b'[' => OpenBracket,
            b']' => CloseBracket,
            b'{' => OpenBrace,
            b'}' => CloseBrace,
            b',' => Comma,
            b';' => Semicolon,
            b'?' => Question,
            b'~' => Tilde,
            b'.' if self.eat_pair(b'.', b'.') => Ellipsis,
            b'.' => Dot,
            b':' if self.eat(b'>') => CloseBracket,
            b':' => Colon,
            b'#' if self.eat(b'#') => HashHash,
            b'#' => Hash,
            b'+' if self.eat(b'+') => Increment,
            b'+' => self.or_assign(Plus, PlusAssign),
            b'-' if self.eat(b'-') => Decrement,
            b'-' if self.eat(b'>') => Arrow,
            b'-' => self.or_assign(Minus, MinusAssign),
            b'*' => self.or_assign(Star, StarAssign),
            b'/' => self.or_assign(Slash, SlashAssign),
            b'%' if self.eat(b'>') => CloseBrace,
            b'%' if self.eat(b':') => match self.eat_pair(b'%', b':') {
                true => HashHash,
                false => Hash,
            },
            b'%' => self.or_assign(Percent, PercentAssign),
            b'&' if self.eat(b'&') => AndAnd,
            b'&' => self.or_assign(Ampersand, AmpersandAssign),
            b'|' if self.eat(b'|') => OrOr,
            b'|' => self.or_assign(Pipe, PipeAssign),
            b'^' => self.or_assign(Caret, CaretAssign),
            b'!' => self.or_assign(Bang, NotEqual),
            b'=' => self.or_assign(Assign, Equal),
            b'<' if self.eat(b'<') => self.or_assign(ShiftLeft, ShiftLeftAssign),
            b'<' if self.eat(b':') => OpenBracket,
            b'<' if self.eat(b'%') => OpenBrace,
            b'<' => self.or_assign(Less, LessEqual),
            b'>' if self.eat(b'>') => self.or_assign(ShiftRight, ShiftRightAssign),
            b'>' => self.or_assign(Greater, GreaterEqual),
            _ => Other,
        }
    }
}

/// The tokens of text that is in no file, all with one span.
pub(crate) fn tokenize(text: &[u8], span: Span, symbols: &mut Symbols) -> Vec<Token> {
    let mut lexer = Lexer::new(text.into(), 0);
    let tokens = std::iter::repeat_with(|| Token { span, starts_line: false, ..lexer.next(symbols) });
    tokens.take_while(|token| token.kind != Kind::End).collect()
}

/// A file's tokens as they are spelt, with no symbols, and then its end. Their spans are offsets into the text.
pub fn scan(text: &[u8]) -> impl Iterator<Item = Token> {
    let mut lexer = Lexer::new(text.into(), 0);
    std::iter::successors(Some(lexer.scan()), move |last| (last.kind != Kind::End).then(|| lexer.scan()))
}
