//! Numbers, characters and strings.

use super::{Parsed, Parser};
use crate::ast::{Bits, Expr};
use crate::fold;
use crate::types::INT;
use wavegrind_ir::{CType, Scalar};
use wavegrind_preprocess::{Kind, literal};

/// For all string literals together, as they are spelt.
const MAX_STRING_BYTES: usize = 16 << 20;

/// The first type that the literal's form allows and that holds its value.
fn integer_type(integer: literal::Integer) -> Scalar {
    let literal::Integer { value, is_decimal, is_unsigned, is_long } = integer;
    match value {
        ..=0x7FFF_FFFF if !is_unsigned && !is_long => Scalar::Int,
        ..=0xFFFF_FFFF if (is_unsigned || !is_decimal) && !is_long => Scalar::UInt,
        ..=0x7FFF_FFFF_FFFF_FFFF if !is_unsigned => Scalar::Long,
        _ => Scalar::ULong,
    }
}

/// The value of what follows `0x`, rounded once for the type.
fn hexadecimal_float(text: &str, scalar: Scalar) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            (mantissa, exponent) = (mantissa | u64::from(digit != 0), exponent + 4);
        }
    }
    let rounded = if scalar == Scalar::Float { f64::from(mantissa as f32) } else { mantissa as f64 };
    // In three steps, since the whole power of two may be out of range where the result is not.
    let exponent = exponent.clamp(-3000, 3000) as i32;
    let power = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    Some(rounded * power(exponent / 3) * power(exponent / 3) * power(exponent - exponent / 3 * 2))
}

impl Parser<'_> {
    pub(super) fn number(&mut self) -> Parsed<Expr> {
        let token = self.advance();
        let spelling = self.symbols.bytes(token.symbol);
        if !literal::is_floating(spelling) {
            let integer = literal::integer(spelling).or_else(|message| self.fail(token.span, message))?;
            return Ok(self.check.integer(integer.value.into(), &CType::Scalar(integer_type(integer)), token.span));
        }
        let text = self.text(token);
        match self.floating(&text) {
            Some((bits, scalar)) => Ok(Expr::constant(Bits::from_elem(bits, 1), CType::Scalar(scalar), token.span)),
            None => self.fail(token.span, format!("invalid floating-point constant '{text}'")),
        }
    }

    fn floating(&self, text: &str) -> Option<(u64, Scalar)> {
        let dialect = &self.check.dialect;
        let has_double = dialect.language.fp64 && !dialect.options.single_precision_constant;
        let digits = text.trim_end_matches(char::is_alphabetic);
        let scalar = match &text[digits.len()..] {
            "" | "l" | "L" if has_double => Scalar::Double,
            "" | "f" | "F" => Scalar::Float,
            "h" | "H" if dialect.language.fp16 => Scalar::Half,
            _ => return None,
        };
        let value = match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
            Some(digits) => hexadecimal_float(digits, scalar)?,
            None if scalar == Scalar::Float => digits.parse::<f32>().ok()?.into(),
            None => digits.parse().ok()?,
        };
        Some((fold::from_float(value, scalar), scalar))
    }

    pub(super) fn character(&mut self) -> Parsed<Expr> {
        let token = self.advance();
        let value = literal::character(self.symbols.bytes(token.symbol)).or_else(|text| self.fail(token.span, text))?;
        Ok(self.check.integer(value.into(), &INT, token.span))
    }

    /// `string: string-literal+`, with no final NUL.
    pub(super) fn string_bytes(&mut self) -> Parsed<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            let token = self.expect(Kind::String)?;
            let spelling = self.symbols.bytes(token.symbol);
            self.string_bytes += spelling.len();
            if self.string_bytes > MAX_STRING_BYTES {
                let message = format!("the program's strings are larger than {} MiB", MAX_STRING_BYTES >> 20);
                return self.fail(token.span, message);
            }
            bytes.extend(literal::string(spelling).or_else(|text| self.fail(token.span, text))?);
            if !self.is(Kind::String) {
                return Ok(bytes);
            }
        }
    }
}
