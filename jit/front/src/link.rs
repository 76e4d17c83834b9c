//! Finds the definition that each declaration stands for.

use crate::ast::{Function, FunctionIndex, Linkage, Program, StaticIndex};
use rustc_hash::FxHashMap;
use wavegrind_ir::{CType, PlainInline, Span};
use wavegrind_source::Diagnostics;

/// The definitions that other units can see, by name.
#[derive(Default)]
struct Exports(FxHashMap<String, (usize, Linkage, Span)>);

impl Exports {
    fn add(&mut self, name: String, index: usize, linkage: Linkage, span: Span, diagnostics: &mut Diagnostics) {
        match (linkage, self.0.get(&name)) {
            (Linkage::Internal, _) | (Linkage::Inline, Some(_)) => {}
            (Linkage::External, Some(&(_, Linkage::External, previous))) => {
                diagnostics.error(span, format!("'{name}' is defined in more than one program"));
                diagnostics.note(previous, "previous definition is here");
            }
            _ => drop(self.0.insert(name, (index, linkage, span))),
        }
    }

    fn find(&self, name: &str, linkage: Linkage) -> Option<usize> {
        self.0.get(name).filter(|_| linkage != Linkage::Internal).map(|export| export.0)
    }
}

pub(crate) struct Linker<'a> {
    program: &'a Program,
    functions: Exports,
    statics: Exports,
}

fn symbol_name(function: &Function) -> String {
    if !function.is_overloadable {
        return function.name.clone();
    }
    let params: Vec<_> = function.params.iter().map(|param| param.ty.to_string()).collect();
    format!("{}({})", function.name, params.join(", "))
}

impl<'a> Linker<'a> {
    /// Reports what is defined twice.
    pub fn new(program: &'a Program, diagnostics: &mut Diagnostics) -> Self {
        let mut functions = Exports::default();
        let mut statics = Exports::default();
        for (index, function) in program.functions.iter().enumerate().filter(|(_, function)| function.body.is_some()) {
            functions.add(symbol_name(function), index, function.linkage, function.span, diagnostics);
        }
        for (index, object) in program.statics.iter().enumerate().filter(|(_, object)| object.is_defined) {
            statics.add(object.variable.name.clone(), index, object.linkage, object.variable.span, diagnostics);
        }
        Self { program, functions, statics }
    }

    pub fn function(&self, index: FunctionIndex) -> Result<FunctionIndex, String> {
        let declared = &self.program.functions[index];
        if declared.body.is_some() {
            return Ok(index);
        }
        let name = symbol_name(declared);
        let index = self.functions.find(&name, declared.linkage);
        let index = index.ok_or_else(|| format!("function '{name}' is declared but never defined"))?;
        let defined = &self.program.functions[index];
        let fits = declared.params.len() == defined.params.len()
            && is_passed_alike(&declared.result, &defined.result)
            && declared.params.iter().zip(&defined.params).all(|(a, b)| is_passed_alike(&a.ty, &b.ty));
        if fits { Ok(index) } else { Err(format!("function '{name}' is defined with another type")) }
    }

    /// `None` unless a function is a plain `inline` one, and no unit has another definition of it.
    pub fn plain_inline(&self, function: &Function) -> Option<PlainInline> {
        let inlining = function.inlining;
        if !inlining.is_plain || inlining.is_forced || function.kernel.is_some() {
            return None;
        }
        match self.functions.0.get(&symbol_name(function)) {
            Some((_, Linkage::External, _)) => None,
            _ if inlining.is_unoptimised => Some(PlainInline::Unoptimised),
            _ if inlining.is_forbidden => Some(PlainInline::Forbidden),
            _ => Some(PlainInline::Optional),
        }
    }

    pub fn variable(&self, index: StaticIndex) -> Result<StaticIndex, String> {
        let declared = &self.program.statics[index];
        let name = &declared.variable.name;
        match self.statics.find(name, declared.linkage) {
            _ if declared.is_defined => Ok(index),
            Some(index) if self.program.statics[index].space == declared.space => Ok(index),
            Some(_) => Err(format!("variable '{name}' is defined in another address space")),
            None => Err(format!("variable '{name}' is declared but never defined")),
        }
    }
}

/// Each unit has its own copy of a record, so types from two units are compared loosely.
fn is_passed_alike(a: &CType, b: &CType) -> bool {
    match (a, b) {
        (CType::Pointer(a), CType::Pointer(b)) => a.space == b.space,
        (CType::Record(a), CType::Record(b)) => {
            a.layout.get().map(|layout| layout.size) == b.layout.get().map(|layout| layout.size)
        }
        (CType::Scalar(a), CType::Scalar(b)) => a.value_type() == b.value_type(),
        _ => a == b,
    }
}
