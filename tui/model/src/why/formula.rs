//! Writes a condition out from its instructions, for a module that does not tell where its source has it.

use super::facts::scalar_for;
use super::plan::Plan;
use crate::probes::variable_at;
use crate::value::format_scalar;
use wavegrind_ir::{Binary, Compare, FuncId, Op, Span, Value};

/// Operands that lie deeper are left out.
const MAX_DEPTH: usize = 4;
const LEFT_OUT: &str = "…";

fn symbol(op: &Op) -> Option<&'static str> {
    use {Binary::*, Compare::*};
    Some(match op {
        Op::Compare(Eq | FEq) => "==",
        Op::Compare(Ne | FNe) => "!=",
        Op::Compare(ULt | SLt | FLt) => "<",
        Op::Compare(ULe | SLe | FLe) => "<=",
        Op::Binary(Add | FAdd) => "+",
        Op::Binary(Sub | FSub) => "-",
        Op::Binary(Mul | FMul) => "*",
        Op::Binary(UDiv | SDiv | FDiv) => "/",
        Op::Binary(URem | SRem) => "%",
        Op::Binary(And) => "&",
        Op::Binary(Or) => "|",
        _ => return None,
    })
}

impl Plan {
    /// The text of an element or a call. A module may point at an operator instead.
    pub fn operand_spelling(&self, span: Span) -> Option<String> {
        self.spelling(span).filter(|text| text.contains(|c: char| c.is_alphabetic()))
    }

    /// `span` is that of the branch that takes it, if one does.
    pub fn name_condition(&self, function: FuncId, condition: Value, span: Option<Span>) -> String {
        let definition = self.shapes[function].definitions.inst(&self.module.functions[function], condition);
        let own = definition.map(|inst| inst.origin.span).filter(|&own| span.is_none_or(|span| span == own));
        let is_whole = |text: &String| text.contains(|c: char| c.is_ascii_punctuation() && c != '_');
        let spelt = own.and_then(|own| self.operand_spelling(own)).filter(is_whole);
        let written = || Some(self.formula(function, condition, 0)).filter(|text| text != LEFT_OUT);
        spelt.or_else(written).unwrap_or("a condition".into())
    }

    fn formula(&self, id: FuncId, value: Value, depth: usize) -> String {
        let function = &self.module.functions[id];
        if let Some(bits) = function.known_bits(value) {
            return format_scalar(scalar_for(function.ty(value)), bits, false);
        }
        let Some(inst) = self.shapes[id].definitions.inst(function, value).filter(|_| depth < MAX_DEPTH) else {
            return self.argument_name(id, value).unwrap_or(LEFT_OUT).into();
        };
        let operand = |index: usize| self.formula(id, inst.args[index], depth + 1);
        match (&inst.op, symbol(&inst.op)) {
            _ if function.builtin_of(inst).is_some() => self.operand_spelling(inst.origin.span),
            (_, Some(symbol)) if depth == 0 => Some(format!("{} {symbol} {}", operand(0), operand(1))),
            (_, Some(symbol)) => Some(format!("({} {symbol} {})", operand(0), operand(1))),
            (Op::Convert(_), _) => Some(self.formula(id, inst.args[0], depth)),
            (Op::Load(_), _) => match variable_at(&self.module, function, inst.args[0]) {
                Some(variable) => Some(variable.name.clone()).filter(|name| !name.is_empty()),
                None => self.operand_spelling(inst.origin.span),
            },
            (Op::Call(_), _) => self.operand_spelling(inst.origin.span),
            _ => None,
        }
        .unwrap_or(LEFT_OUT.into())
    }
}
