//! Splits a module into statements, and a statement into tokens.

use anyhow::{Context, Result, bail, ensure};
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A keyword, a number or a label.
    Word(&'a str),
    /// After `%`, `@`, `!`, `#` or `$`: the sign and the name, without any quotes.
    Name(char, &'a str),
    /// Without its quotes, and with its escapes.
    String(&'a str),
    Sign(char),
    End,
}

/// What is left of a statement.
#[derive(Clone, Copy)]
pub struct Tokens<'a>(pub &'a str);

/// Each statement with the number of its line. One takes a line, but for the cases of a `switch`.
pub fn statements(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut lines = (1..).zip(text.split_inclusive('\n'));
    let mut next = 0;
    std::iter::from_fn(move || {
        let (number, first) = lines.next()?;
        let start = next;
        next += first.len();
        if first.trim_start().starts_with("switch ") && first.trim_end().ends_with('[') {
            lines.by_ref().inspect(|(_, line)| next += line.len()).find(|(_, line)| line.trim_start().starts_with(']'));
        }
        Some((number, text[start..next].trim()))
    })
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && !"-+$._".contains(c)).unwrap_or(text.len()))
}

fn split_string(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix('"')?.split_once('"')
}

/// The bytes that a string stands for.
pub fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let byte = escaped.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(byte.unwrap_or(b'\\'));
        rest = if byte.is_some() { &escaped[2..] } else { escaped.strip_prefix('\\').unwrap_or(escaped) };
    }
    bytes.extend(rest.bytes());
    bytes
}

pub fn unescape_text(text: &str) -> String {
    String::from_utf8_lossy(&unescape(text)).into()
}

impl<'a> Tokens<'a> {
    pub fn take(&mut self) -> Token<'a> {
        let text = self.0.trim_ascii_start();
        let Some(first) = text.chars().next().filter(|&first| first != ';') else { return Token::End };
        let after_first = &text[first.len_utf8()..];
        let (token, rest) = match first {
            '%' | '@' | '!' | '#' | '$' => {
                let (name, rest) = split_string(after_first).unwrap_or_else(|| split_word(after_first));
                (Token::Name(first, name), rest)
            }
            _ if let Some((string, rest)) = split_string(text) => (Token::String(string), rest),
            _ => match split_word(text) {
                ("", _) => (Token::Sign(first), after_first),
                (word, rest) => (Token::Word(word), rest),
            },
        };
        self.0 = rest;
        token
    }

    pub fn peek(mut self) -> Token<'a> {
        self.take()
    }

    fn eat_token(&mut self, token: Token) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.take();
        }
        is_next
    }

    pub fn eat(&mut self, sign: char) -> bool {
        self.eat_token(Token::Sign(sign))
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.eat_token(Token::Word(word))
    }

    pub fn expect(&mut self, sign: char) -> Result<()> {
        ensure!(self.eat(sign), "`{sign}` is expected {}", self.place());
        Ok(())
    }

    pub fn word(&mut self) -> Result<&'a str> {
        let before = *self;
        if let Token::Word(word) = self.take() { Ok(word) } else { bail!("a word is expected {}", before.place()) }
    }

    pub fn name(&mut self, sign: char) -> Result<&'a str> {
        let before = *self;
        match self.take() {
            Token::Name(own, name) if own == sign => Ok(name),
            _ => bail!("a name with `{sign}` is expected {}", before.place()),
        }
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        let word = self.word()?;
        word.parse().ok().with_context(|| format!("`{word}` is no number that fits here"))
    }

    /// Passes over what the parentheses that come next hold, if they do, and returns that.
    pub fn parenthesised(&mut self) -> Option<Tokens<'a>> {
        self.eat('(').then_some(())?;
        let start = self.0;
        let mut depth = 1usize;
        loop {
            let inside = &start[..start.len() - self.0.len()];
            match self.take() {
                Token::Sign('(') => depth += 1,
                Token::Sign(')') if depth > 1 => depth -= 1,
                Token::Sign(')') | Token::End => return Some(Tokens(inside)),
                _ => {}
            }
        }
    }

    /// Passes over a comma, unless metadata or an alignment follows that.
    pub fn has_more_operands(&mut self) -> bool {
        let mut after = *self;
        let has_more =
            after.eat(',') && !matches!(after.peek(), Token::Name('!', _) | Token::Word("align" | "addrspace"));
        if has_more {
            *self = after;
        }
        has_more
    }

    /// The token that follows the first of these in the rest of the statement.
    pub fn after(mut self, wanted: Token) -> Option<Token<'a>> {
        loop {
            match self.take() {
                Token::End => return None,
                token if token == wanted => return Some(self.take()),
                _ => {}
            }
        }
    }

    /// That of an `align` in the rest of the statement.
    pub fn alignment(self) -> Option<u64> {
        if let Token::Word(number) = self.after(Token::Word("align"))? { number.parse().ok() } else { None }
    }

    /// The number of the `!dbg` in the rest of the statement.
    pub fn debug_node(self) -> Option<u32> {
        if let Token::Name('!', number) = self.after(Token::Name('!', "dbg"))? { number.parse().ok() } else { None }
    }

    /// For an error.
    pub fn place(self) -> String {
        let rest = self.0.trim_start();
        if rest.is_empty() { "at the end".into() } else { format!("at `{}`", &rest[..rest.floor_char_boundary(40)]) }
    }
}
