//! Calls: of the program's functions, of built-ins and of `printf`.

use super::Checker;
use super::special_call::{FENCE, NONTEMPORAL_LOAD, NONTEMPORAL_STORE};
use crate::ast::{Bits, Expr, ExprKind, FunctionIndex};
use crate::fold;
use crate::reported::Parsed;
use crate::types::{self, INT};
use wavegrind_builtins::Overload;
use wavegrind_ir::{CType, Scalar, Space, Span};

/// How well an argument fits a parameter, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    /// A pointer gains a qualifier.
    Qualification,
    /// Also a pointer that becomes generic.
    Promotion,
    Conversion,
    Widening,
    /// A conversion that gets a warning.
    Doubtful,
}

fn rank(argument: &Expr, to: &CType) -> Option<Rank> {
    Some(match (&argument.ty, to, Checker::assignability(argument, to).ok()?) {
        (_, _, Some(_)) => Rank::Doubtful,
        (from, ..) if types::compatible(from, to) => Rank::Exact,
        (CType::Pointer(from), CType::Pointer(to), _) if types::compatible(&from.ty, &to.ty) => {
            if from.space == to.space { Rank::Qualification } else { Rank::Promotion }
        }
        (CType::Scalar(from), &INT, _) if *from < Scalar::Int => Rank::Promotion,
        (CType::Scalar(Scalar::Float), CType::Scalar(Scalar::Double), _) => Rank::Promotion,
        (_, CType::Vector(..), _) => Rank::Widening,
        _ => Rank::Conversion,
    })
}

/// The built-ins that may appear in a constant expression.
fn fold_builtin(name: &str, arguments: &[Expr], result: &CType) -> Option<Bits> {
    let special = |value: f64| Some(Bits::from_elem(fold::from_float(value, types::element(result)?), 1));
    match name {
        "__builtin_inf" | "__builtin_inff" | "__builtin_huge_val" | "__builtin_huge_valf" => special(f64::INFINITY),
        "__builtin_nan" | "__builtin_nanf" => special(f64::NAN),
        _ if name.starts_with("as_") => fold::reinterpret(&arguments[0], result),
        _ => None,
    }
}

impl Checker<'_> {
    /// `overloads` are the program's own functions of that name.
    pub fn call(&mut self, name: &str, overloads: &[FunctionIndex], arguments: Vec<Expr>, span: Span) -> Parsed<Expr> {
        let mut arguments = arguments.into_iter().map(|argument| self.value(argument)).collect::<Parsed<Vec<_>>>()?;
        let language = self.dialect.language;
        let own = self.best_overload(overloads, &arguments);
        if let Some((index, Rank::Exact | Rank::Qualification)) = own {
            return self.call_function(index, arguments, span);
        } else if name == "printf" && overloads.is_empty() {
            return self.printf(arguments, span);
        } else if matches!(name, NONTEMPORAL_LOAD | NONTEMPORAL_STORE) {
            return self.nontemporal(name, arguments, span);
        } else if name == FENCE && language.processor.is_some() {
            arguments = self.fence_arguments(arguments, span)?;
        }
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty.clone()).collect();
        match (wavegrind_builtins::resolve(name, &types, &language), own, overloads) {
            (Ok(builtin), own, _) if own.is_none() || builtin.params == types => {
                self.call_builtin(name, builtin, arguments, span)
            }
            (_, Some((index, _)), _) | (_, _, &[index]) => self.call_function(index, arguments, span),
            (Err(message), _, []) if wavegrind_builtins::is_builtin(name, &language) => self.fail(span, message),
            (_, _, []) => {
                let absence = wavegrind_builtins::explain_absence(name, &language);
                self.fail(span, absence.unwrap_or_else(|| format!("call to undeclared function '{name}'")))
            }
            _ => {
                let types: Vec<_> = types.iter().map(CType::to_string).collect();
                self.fail(span, format!("no single overload of '{name}' fits ({}) best", types.join(", ")))
            }
        }
    }

    /// The overload that fits no argument worse than any other does, with its worst fit.
    fn best_overload(&self, overloads: &[FunctionIndex], arguments: &[Expr]) -> Option<(FunctionIndex, Rank)> {
        let fit = |&index: &FunctionIndex| {
            let params =
                Some(&self.program.functions[index].params).filter(|params| params.len() == arguments.len())?;
            let ranks = arguments.iter().zip(params).map(|(argument, param)| rank(argument, &param.ty));
            Some((index, ranks.collect::<Option<Vec<_>>>()?))
        };
        let viable: Vec<_> = overloads.iter().filter_map(fit).collect();
        let beats = |a: &[Rank], b: &[Rank]| a != b && a.iter().zip(b).all(|(a, b)| a <= b);
        let (index, ranks) = viable.iter().find(|a| viable.iter().all(|b| a.0 == b.0 || beats(&a.1, &b.1)))?;
        Some((*index, ranks.iter().copied().max().unwrap_or(Rank::Exact)))
    }

    fn pass(&mut self, arguments: Vec<Expr>, params: &[CType]) -> Parsed<Vec<Expr>> {
        arguments.into_iter().zip(params).map(|(argument, ty)| self.assigned(argument, ty)).collect()
    }

    fn call_function(&mut self, index: FunctionIndex, arguments: Vec<Expr>, span: Span) -> Parsed<Expr> {
        let function = &self.program.functions[index];
        let params: Vec<_> = function.params.iter().map(|param| param.ty.clone()).collect();
        let result = function.result.clone();
        if params.len() != arguments.len() {
            let name = &function.name;
            let wanted = params.len();
            let given = arguments.len();
            return self.fail(span, format!("'{name}' takes {wanted} arguments, but is given {given}"));
        } else if result != CType::Void {
            self.size_of(&result, span)?;
        }
        let arguments = self.pass(arguments, &params)?;
        self.node(ExprKind::Call(index, arguments), result, span)
    }

    fn call_builtin(&mut self, name: &str, mut builtin: Overload, arguments: Vec<Expr>, span: Span) -> Parsed<Expr> {
        let arguments = self.pass(arguments, &builtin.params)?;
        let constant = |index: usize| Some(arguments[index].integer()? as i64);
        builtin.bind_immediates(constant).or_else(|message| self.fail(span, message))?;
        self.note_departures_of_call(&builtin, span);
        let result = builtin.result.clone();
        match fold_builtin(name, &arguments, &result) {
            Some(bits) => Ok(Expr::constant(bits, result, span)),
            None => self.node(ExprKind::Builtin(Box::new(builtin), arguments), result, span),
        }
    }

    /// The text that a constant pointer into constant memory points at.
    pub(super) fn constant_string(&self, pointer: &Expr) -> Option<Vec<u8>> {
        let (index, offset) = fold::address(pointer)?;
        let object = Some(&self.program.statics[index?]).filter(|object| object.space == Space::Constant)?;
        let bytes = object.initial.as_ref()?.bytes.get(usize::try_from(offset).ok()?..)?;
        Some(bytes.iter().copied().take_while(|&byte| byte != 0).collect())
    }

    fn printf(&mut self, mut arguments: Vec<Expr>, span: Span) -> Parsed<Expr> {
        let Some(format) = arguments.first().and_then(|first| self.constant_string(first)) else {
            return self.fail(span, "the format of 'printf' must be a string literal");
        };
        arguments.remove(0);
        let is_printable = |ty: &CType| matches!(ty, CType::Scalar(_) | CType::Vector(..) | CType::Pointer(_));
        if let Some(wrong) = arguments.iter().find(|argument| !is_printable(&argument.ty)) {
            return self.fail(wrong.span, format!("'printf' cannot print a value of type '{}'", wrong.ty));
        }
        self.node(ExprKind::Printf(format, arguments), INT, span)
    }
}
