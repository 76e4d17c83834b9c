//! Operands: the names of values, and constants.

use crate::instructions::is_constant_operation;
use crate::module::Reader;
use crate::tokens::{Token, Tokens, unescape};
use anyhow::{Context, Result, anyhow, bail};
use wavegrind_builtins::f64_to_half;
use wavegrind_ir::{CType, Scalar};
use wavegrind_lowlevel::{Constant, Id, types};
use wavegrind_source::demangle;

pub fn starts_value(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit() || first == '-' || first == '+')
        || matches!(word, "true" | "false" | "null" | "undef" | "poison" | "zeroinitializer" | "splat" | "c")
        || is_constant_operation(word)
}

impl<'a> Reader<'a, '_> {
    /// A type, and a value of it.
    pub fn operand(&mut self, tokens: &mut Tokens<'a>) -> Result<Id> {
        let ty = self.ty(tokens)?;
        self.value(tokens, &ty)
    }

    /// A comma, and an operand.
    pub fn next_operand(&mut self, tokens: &mut Tokens<'a>) -> Result<Id> {
        tokens.expect(',')?;
        self.operand(tokens)
    }

    pub fn value(&mut self, tokens: &mut Tokens<'a>, ty: &CType) -> Result<Id> {
        let before = *tokens;
        let constant = match tokens.take() {
            Token::Name('%', name) => return Ok(self.local(name, ty)),
            Token::Name('@', name) => match self.variables.get(name) {
                Some(variable) => Constant::Address(variable.clone().map_err(|why| anyhow!(why))?),
                None => bail!("a pointer to the function `{}` is not supported", demangle(name)),
            },
            Token::Word("true") => Constant::Bits(1),
            Token::Word("false" | "null" | "zeroinitializer") => Constant::Zero,
            Token::Word("undef" | "poison") => Constant::Undefined,
            Token::Word("c") if let Token::String(text) = tokens.take() => Constant::Bytes(unescape(text)),
            Token::Word("splat") => {
                let (CType::Vector(_, count), Some(mut inside)) = (ty, tokens.parenthesised()) else {
                    bail!("a splat is malformed")
                };
                Constant::Composite(vec![self.nested(|this| this.operand(&mut inside))?; usize::from(*count)])
            }
            Token::Word(word) if is_constant_operation(word) => return self.constant_expression(word, tokens),
            Token::Word(word) => {
                let bits = number(word, types::scalar(ty)?).with_context(|| format!("`{word}` is no `{ty}`"))?;
                return Ok(self.writer.bits(ty, bits));
            }
            Token::Sign('<') if tokens.eat('{') => {
                let parts = self.parts(tokens, '}')?;
                tokens.expect('>')?;
                parts
            }
            Token::Sign('<') => self.parts(tokens, '>')?,
            Token::Sign('[') => self.parts(tokens, ']')?,
            Token::Sign('{') => self.parts(tokens, '}')?,
            _ => bail!("a value is expected {}", before.place()),
        };
        Ok(self.writer.constant(ty.clone(), constant))
    }

    fn parts(&mut self, tokens: &mut Tokens<'a>, end: char) -> Result<Constant> {
        let mut parts = Vec::new();
        while !tokens.eat(end) {
            parts.push(self.nested(|this| this.operand(tokens))?);
            tokens.eat(',');
        }
        Ok(Constant::Composite(parts))
    }

    fn constant_expression(&mut self, word: &str, tokens: &mut Tokens<'a>) -> Result<Id> {
        let mut flags = Vec::new();
        while let Token::Word(flag) = tokens.peek() {
            tokens.take();
            flags.push(flag);
            if flag == "inrange" {
                tokens.parenthesised();
            }
        }
        let mut inside = tokens.parenthesised().with_context(|| format!("`{word}` has no operands"))?;
        let block = self.writer.block.take();
        let value = self.nested(|this| this.operation(word, &flags, &mut inside));
        self.writer.block = block;
        value
    }
}

/// A `float` is written as the `double` of the same value, and either may be given by its bits.
fn number(word: &str, scalar: Scalar) -> Option<u64> {
    if !scalar.is_float() {
        return word.parse::<i128>().ok().map(|integer| integer as u64);
    }
    if let Some(digits) = word.strip_prefix("0xH") {
        return u64::from_str_radix(digits, 16).ok();
    }
    let double = match word.strip_prefix("0x") {
        Some(digits) => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
        None => word.parse().ok()?,
    };
    Some(match scalar {
        Scalar::Half => f64_to_half(double).into(),
        Scalar::Float => (double as f32).to_bits().into(),
        _ => double.to_bits(),
    })
}
