//! Types, and the attributes that stand beside them.

use crate::module::Reader;
use crate::odd_widths::odd_width_of;
use crate::tokens::{Token, Tokens, unescape_text};
use anyhow::{Context, Result, bail, ensure};
use wavegrind_ir::{CType, Scalar, Space};
use wavegrind_lowlevel::{Passing, types};

#[derive(Clone)]
pub enum NamedType<'a> {
    Unread(Tokens<'a>),
    /// With how deep it is nested.
    Read(CType, u32),
}

/// What matters of those of a parameter or an argument.
pub struct Attributes {
    pub passing: Passing,
    pub align: Option<u64>,
    pub is_restrict: bool,
}

/// Reads the parentheses after `addrspace`.
pub fn space(tokens: &mut Tokens) -> Result<Space> {
    Ok(match tokens.parenthesised().context("an address space has no number")?.number::<u32>()? {
        0 => Space::Generic,
        1 => Space::Global,
        3 => Space::Local,
        4 => Space::Constant,
        5 => Space::Private,
        other => bail!("the address space {other} is not supported"),
    })
}

fn starts_type(word: &str) -> bool {
    let is_integer = word.strip_prefix('i').is_some_and(|bits| bits.parse::<u32>().is_ok());
    is_integer
        || matches!(
            word,
            "void" | "half" | "bfloat" | "float" | "double" | "fp128" | "ptr" | "metadata" | "token" | "target"
        )
}

/// Passes over flags and attributes up to a type, and returns their words.
pub fn words_before_type<'a>(tokens: &mut Tokens<'a>) -> Vec<&'a str> {
    let mut words = Vec::new();
    while let Token::Word(word) = tokens.peek()
        && !starts_type(word)
    {
        tokens.take();
        tokens.parenthesised();
        words.push(word);
    }
    words
}

impl<'a> Reader<'a, '_> {
    pub fn ty(&mut self, tokens: &mut Tokens<'a>) -> Result<CType> {
        let (ty, _) = self.type_named("", tokens)?;
        ensure!(tokens.peek() != Token::Sign('*'), "typed pointers are not supported; use clang 15 or later");
        Ok(ty)
    }

    /// Returns how deep it is nested too.
    fn type_named(&mut self, name: &str, tokens: &mut Tokens<'a>) -> Result<(CType, u32)> {
        let before = *tokens;
        let (ty, inner_depth) = match tokens.take() {
            Token::Word(word) => return Ok((simple_type(word, tokens)?, 0)),
            Token::Name('%', name) => return self.nested(|this| this.named_type(name)),
            Token::Sign('{') => self.nested(|this| this.record(name, false, tokens))?,
            Token::Sign('<') if tokens.eat('{') => {
                let record = self.nested(|this| this.record(name, true, tokens))?;
                tokens.expect('>')?;
                record
            }
            Token::Sign(bracket @ ('[' | '<')) => {
                let count = tokens.number()?;
                ensure!(tokens.eat_word("x"), "`x` is expected {}", tokens.place());
                let (element, depth) = self.nested(|this| this.member(tokens))?;
                tokens.expect(if bracket == '[' { ']' } else { '>' })?;
                (if bracket == '[' { types::array(element, count)? } else { types::vector(&element, count)? }, depth)
            }
            _ => bail!("a type is expected {}", before.place()),
        };
        ensure!(inner_depth < types::MAX_DEPTH, "a type is nested more than {} deep", types::MAX_DEPTH);
        Ok((ty, inner_depth + 1))
    }

    fn named_type(&mut self, name: &'a str) -> Result<(CType, u32)> {
        match self.named_types.get(name).with_context(|| format!("the type `%{name}` is not defined"))?.clone() {
            NamedType::Read(ty, depth) => Ok((ty, depth)),
            NamedType::Unread(mut tokens) => {
                let (ty, depth) = self.type_named(&unescape_text(name), &mut tokens)?;
                self.named_types.insert(name, NamedType::Read(ty.clone(), depth));
                Ok((ty, depth))
            }
        }
    }

    /// A card's pointers into local and private memory have 32 bits, and ours have 64. That shows only in a layout.
    fn member(&mut self, tokens: &mut Tokens<'a>) -> Result<(CType, u32)> {
        let member = self.type_named("", tokens)?;
        let is_narrow = matches!(types::space(&member.0), Ok(Space::Local | Space::Private));
        ensure!(!is_narrow, "a struct or an array that holds a pointer of 32 bits is not supported");
        Ok(member)
    }

    fn record(&mut self, name: &str, is_packed: bool, tokens: &mut Tokens<'a>) -> Result<(CType, u32)> {
        let mut members = Vec::new();
        let mut deepest = 0;
        while !tokens.eat('}') {
            let (member, depth) = self.member(tokens)?;
            members.push(member);
            deepest = deepest.max(depth);
            tokens.eat(',');
        }
        Ok((types::record(name, members, is_packed)?, deepest))
    }

    /// Reads those between a type and its value.
    pub fn attributes(&mut self, tokens: &mut Tokens<'a>) -> Result<Attributes> {
        let mut attributes = Attributes { passing: Passing::Direct, align: None, is_restrict: false };
        while let Token::Word(word) = tokens.peek()
            && !crate::values::starts_value(word)
        {
            tokens.take();
            match (word, tokens.parenthesised()) {
                ("align", None) => attributes.align = Some(tokens.number()?),
                ("noalias", _) => attributes.is_restrict = true,
                ("byval", Some(mut ty)) => attributes.passing = Passing::Copied(self.ty(&mut ty)?),
                ("byref", Some(mut ty)) => attributes.passing = Passing::InPlace(self.ty(&mut ty)?),
                _ => {}
            }
        }
        Ok(attributes)
    }
}

fn simple_type(word: &str, tokens: &mut Tokens) -> Result<CType> {
    Ok(match word {
        "void" => CType::Void,
        "half" => CType::Scalar(Scalar::Half),
        "float" => CType::Scalar(Scalar::Float),
        "double" => CType::Scalar(Scalar::Double),
        "ptr" => {
            types::pointer(CType::Void, if tokens.eat_word("addrspace") { space(tokens)? } else { Space::Generic })
        }
        _ if let Some(bits) = odd_width_of(word) => types::integer(bits.next_power_of_two())?,
        _ if let Some(Ok(bits)) = word.strip_prefix('i').map(str::parse) => types::integer(bits)?,
        _ => bail!("the type `{word}` is not supported"),
    })
}
