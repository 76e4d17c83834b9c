//! Evaluates the expression of an `#if`.

use crate::{Kind, MAX_MACRO_NESTING, Preprocessor, Symbol, Token, literal};
use wavegrind_source::Span;

#[derive(Clone, Copy)]
struct Number {
    bits: i64,
    is_unsigned: bool,
}

impl Number {
    fn signed(value: impl Into<i64>) -> Self {
        Self { bits: value.into(), is_unsigned: false }
    }
}

type Outcome = Result<Number, (Span, String)>;

struct Evaluator<'p, 'a> {
    preprocessor: &'p mut Preprocessor<'a>,
    next: Token,
    depth: usize,
}

impl Preprocessor<'_> {
    /// Reads the rest of a directive as a condition.
    pub(crate) fn condition(&mut self) -> bool {
        let next = self.next_expanded();
        let mut evaluator = Evaluator { preprocessor: self, next, depth: 0 };
        let outcome = evaluator.expression(true).and_then(|value| {
            evaluator.expect(Kind::End, "expected an operator in the preprocessor expression")?;
            Ok(value.bits != 0)
        });
        while evaluator.advance().kind != Kind::End {}
        outcome.unwrap_or_else(|(span, message)| {
            self.diagnostics.error(span, message);
            false
        })
    }
}

impl Evaluator<'_, '_> {
    fn advance(&mut self) -> Token {
        let token = self.next;
        if token.kind != Kind::End {
            self.next = self.preprocessor.next_expanded();
        }
        token
    }

    fn expect(&mut self, kind: Kind, message: &str) -> Result<(), (Span, String)> {
        let token = self.advance();
        if token.kind == kind { Ok(()) } else { Err((token.span, message.into())) }
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if self.depth == MAX_MACRO_NESTING {
            return Err((self.next.span, format!("the expression is nested more than {MAX_MACRO_NESTING} deep")));
        }
        self.depth += 1;
        let outcome = parse(self);
        self.depth -= 1;
        outcome
    }

    /// `is_live` is false in an operand that is not evaluated.
    fn expression(&mut self, is_live: bool) -> Outcome {
        let condition = self.binary(1, is_live)?;
        if self.next.kind != Kind::Question {
            return Ok(condition);
        }
        self.advance();
        let holds = condition.bits != 0;
        let then = self.nested(|this| this.expression(is_live && holds))?;
        self.expect(Kind::Colon, "expected ':' in the preprocessor expression")?;
        let otherwise = self.nested(|this| this.expression(is_live && !holds))?;
        let bits = if holds { then.bits } else { otherwise.bits };
        Ok(Number { bits, is_unsigned: then.is_unsigned || otherwise.is_unsigned })
    }

    fn binary(&mut self, lowest: u8, is_live: bool) -> Outcome {
        let mut left = self.unary(is_live)?;
        while let Some(precedence) = self.next.kind.precedence().filter(|&precedence| precedence >= lowest) {
            let operator = self.advance();
            let is_decided = operator.kind == if left.bits == 0 { Kind::AndAnd } else { Kind::OrOr };
            let right = self.binary(precedence + 1, is_live && !is_decided)?;
            if is_live && right.bits == 0 && matches!(operator.kind, Kind::Slash | Kind::Percent) {
                return Err((operator.span, "division by zero in the preprocessor expression".into()));
            }
            left = apply(operator.kind, left, right);
        }
        Ok(left)
    }

    fn unary(&mut self, is_live: bool) -> Outcome {
        if self.next.symbol == Symbol::DEFINED {
            return self.defined();
        }
        let token = self.advance();
        let spelling = self.preprocessor.symbols.bytes(token.symbol);
        let at_token = |message| (token.span, message);
        match token.kind {
            Kind::Identifier => Ok(Number::signed(spelling == b"true")),
            Kind::Character => literal::character(spelling).map(Number::signed).map_err(at_token),
            Kind::Number => {
                let literal::Integer { value, is_unsigned, .. } = literal::integer(spelling).map_err(at_token)?;
                Ok(Number { bits: value as i64, is_unsigned: is_unsigned || (value as i64) < 0 })
            }
            Kind::OpenParen => {
                let inner = self.nested(|this| this.expression(is_live))?;
                self.expect(Kind::CloseParen, "expected ')' in the preprocessor expression")?;
                Ok(inner)
            }
            Kind::Plus | Kind::Minus | Kind::Tilde | Kind::Bang => {
                let operand = self.nested(|this| this.unary(is_live))?;
                Ok(match token.kind {
                    Kind::Minus => Number { bits: operand.bits.wrapping_neg(), ..operand },
                    Kind::Tilde => Number { bits: !operand.bits, ..operand },
                    Kind::Bang => Number::signed(operand.bits == 0),
                    _ => operand,
                })
            }
            _ => Err(at_token("expected a value in the preprocessor expression".into())),
        }
    }

    /// `defined NAME` or `defined(NAME)`, whose operand is not expanded.
    fn defined(&mut self) -> Outcome {
        self.next = self.preprocessor.next_raw();
        let has_parentheses = self.next.kind == Kind::OpenParen;
        if has_parentheses {
            self.next = self.preprocessor.next_raw();
        }
        let name = self.next.symbol;
        self.expect(Kind::Identifier, "'defined' needs a macro name")?;
        if has_parentheses {
            self.expect(Kind::CloseParen, "missing ')' after 'defined'")?;
        }
        Ok(Number::signed(self.preprocessor.is_defined(name)))
    }
}

fn apply(operator: Kind, left: Number, right: Number) -> Number {
    let is_shift = matches!(operator, Kind::ShiftLeft | Kind::ShiftRight);
    let is_unsigned = left.is_unsigned || right.is_unsigned && !is_shift;
    let widen = |number: Number| if is_unsigned { i128::from(number.bits as u64) } else { i128::from(number.bits) };
    let a = widen(left);
    let b = widen(right);
    let value = match operator {
        Kind::Plus => a + b,
        Kind::Minus => a - b,
        Kind::Star => a.wrapping_mul(b),
        Kind::Slash => a.checked_div(b).unwrap_or(0),
        Kind::Percent => a.checked_rem(b).unwrap_or(0),
        Kind::Ampersand => a & b,
        Kind::Pipe => a | b,
        Kind::Caret => a ^ b,
        Kind::ShiftLeft => a << b.clamp(0, 64),
        Kind::ShiftRight => a >> b.clamp(0, 64),
        Kind::AndAnd => return Number::signed(a != 0 && b != 0),
        Kind::OrOr => return Number::signed(a != 0 || b != 0),
        Kind::Less => return Number::signed(a < b),
        Kind::Greater => return Number::signed(a > b),
        Kind::LessEqual => return Number::signed(a <= b),
        Kind::GreaterEqual => return Number::signed(a >= b),
        Kind::Equal => return Number::signed(a == b),
        _ => return Number::signed(a != b),
    };
    Number { bits: value as i64, is_unsigned }
}
