//! Inline assembly. What only hints at scheduling, or waits for memory, is accepted. The rest is an error.

use super::{Keyword, Parsed, Parser};
use crate::ast::Expr;
use crate::types::INT;
use wavegrind_ir::{CType, Span};
use wavegrind_preprocess::Kind;

const HINTS: [&str; 7] = ["s_nop", "v_nop", "s_sleep", "s_setprio", "s_clause", "s_delay_alu", "s_inst_prefetch"];

/// Whether a template waits for memory, or the first of its instructions that would do more.
fn waits_for_memory(template: &str) -> Result<bool, String> {
    let code = template.lines().filter_map(|line| line.split(';').next()?.split("//").next());
    let mut waits = false;
    for instruction in code.filter_map(|line| line.split_whitespace().next()) {
        match &*instruction.to_ascii_lowercase() {
            "s_waitcnt" | "s_waitcnt_vscnt" => waits = true,
            hint if HINTS.contains(&hint) => {}
            _ => return Err(instruction.into()),
        }
    }
    Ok(waits)
}

impl Parser<'_> {
    pub(super) fn refuse_assembly<T>(&mut self) -> Parsed<T> {
        self.fail(self.peek().span, "inline assembly is not supported")
    }

    /// `assembly: "__asm" ("volatile" | "inline")* "(" string (":" operands (":" operands (":" clobbers)?)?)? ")"`
    pub(super) fn assembly(&mut self) -> Parsed<Expr> {
        if self.check.dialect.language.processor.is_none() || self.function.is_none() {
            return self.refuse_assembly();
        }
        let keyword = self.advance();
        let span = keyword.span;
        if self.text(keyword) == "asm" {
            self.check.rocm_refuses(span, "the compiler does not know `asm`", "write __asm__");
        }
        while self.eat_keyword(Keyword::Volatile) || self.eat_keyword(Keyword::Inline) {}
        self.parenthesized(|this| {
            let template = this.string_bytes()?;
            let waits = waits_for_memory(&String::from_utf8_lossy(&template)).or_else(|instruction| {
                this.fail(span, format!("inline assembly is not supported: '{instruction}' is no hint at scheduling"))
            })?;
            let operands = this.assembly_operands(span)?;
            let effect = this.assembly_effect(waits, span)?;
            operands.into_iter().rev().try_fold(effect, |later, operand| this.check.comma(operand, later))
        })
    }

    fn assembly_effect(&mut self, waits_for_memory: bool, span: Span) -> Parsed<Expr> {
        let zero = self.check.integer(0, &INT, span);
        match waits_for_memory {
            true => self.check.call("__builtin_amdgcn_s_waitcnt", &[], vec![zero], span),
            false => self.check.cast(zero, &CType::Void, span),
        }
    }

    /// The outputs and inputs, which are evaluated for their side effects. The clobbers are skipped.
    fn assembly_operands(&mut self, span: Span) -> Parsed<Vec<Expr>> {
        let mut operands = Vec::new();
        for _outputs_then_inputs in 0..2 {
            if self.eat(Kind::Colon) && !self.is(Kind::Colon) && !self.is(Kind::CloseParen) {
                operands.extend(self.comma_separated(|this| this.assembly_operand(span))?);
            }
        }
        if self.eat(Kind::Colon) && !self.is(Kind::CloseParen) {
            self.comma_separated(Self::string_bytes)?;
        }
        Ok(operands)
    }

    /// `operand: ("[" identifier "]")? string "(" expression ")"`
    fn assembly_operand(&mut self, span: Span) -> Parsed<Expr> {
        if self.is(Kind::OpenBracket) {
            self.at = self.after_group(self.at);
        }
        // An operand with `+` keeps its value. Programs use one to hide a value from the optimiser.
        if self.string_bytes()?.starts_with(b"=") {
            return self.fail(span, "inline assembly is not supported: this has an output");
        }
        self.parenthesized(Self::expression)
    }
}
