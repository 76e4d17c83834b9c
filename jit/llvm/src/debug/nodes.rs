//! Metadata nodes, which are read only when they are needed.

use crate::tokens::{Token, Tokens, unescape_text};
use rustc_hash::FxHashMap;
use std::str::FromStr;

/// The text of each node, by its number.
#[derive(Default)]
pub struct Nodes<'a>(pub FxHashMap<u32, Tokens<'a>>);

/// Such as `!DILocation(line: 3, scope: !7)`.
pub struct Node<'a> {
    pub kind: &'a str,
    /// Each field's name with each token of its value.
    fields: Vec<(&'a str, Token<'a>)>,
}

impl<'a> Nodes<'a> {
    pub fn get(&self, number: u32) -> Option<Node<'a>> {
        let mut tokens = *self.0.get(&number)?;
        tokens.eat_word("distinct");
        let mut node = Node { kind: tokens.name('!').ok()?, fields: Vec::new() };
        let mut field = "";
        loop {
            match tokens.take() {
                Token::End => return Some(node),
                Token::Word(name) if tokens.eat(':') => field = name,
                Token::Sign(_) => {}
                token => node.fields.push((field, token)),
            }
        }
    }

    /// The nodes of a list, such as `!{!3, !4}`.
    pub fn list(&self, number: Option<u32>) -> Vec<Node<'a>> {
        let items = number.and_then(|number| self.get(number)).map(|list| list.fields).unwrap_or_default();
        items.into_iter().filter_map(|(_, token)| self.get(reference(token)?)).collect()
    }
}

fn reference(token: Token) -> Option<u32> {
    if let Token::Name('!', number) = token { number.parse().ok() } else { None }
}

impl<'a> Node<'a> {
    fn field(&self, name: &str) -> Option<Token<'a>> {
        self.fields.iter().find(|field| field.0 == name).map(|field| field.1)
    }

    pub fn reference(&self, name: &str) -> Option<u32> {
        reference(self.field(name)?)
    }

    pub fn word(&self, name: &str) -> Option<&'a str> {
        if let Token::Word(word) = self.field(name)? { Some(word) } else { None }
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.word(name)?.parse().ok()
    }

    pub fn string(&self, name: &str) -> Option<String> {
        if let Token::String(text) = self.field(name)? { Some(unescape_text(text)) } else { None }
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.fields.contains(&("flags", Token::Word(flag)))
    }
}
