//! Finds the definition that each declaration stands for, and the variables that each function must be passed.

use crate::{Constant, FunctionId, Home, Id, Linkage, Op, Program, VariableId};
use anyhow::{Context, Result};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use wavegrind_source::{Diagnostics, Span, demangle};

pub(super) struct Links {
    functions: Exports<FunctionId>,
    variables: Exports<VariableId>,
    /// The [implicit](is_implicit) variables that a function or its callees mention.
    pub needs: SecondaryMap<FunctionId, BTreeSet<VariableId>>,
}

struct Exports<T>(FxHashMap<String, (T, Linkage)>);

impl<T: Copy> Exports<T> {
    fn new<'a>(definitions: impl Iterator<Item = (&'a str, T, Linkage)>, diagnostics: &mut Diagnostics) -> Self {
        let mut exports = FxHashMap::default();
        for (symbol, id, linkage) in definitions.filter(|&(.., linkage)| linkage != Linkage::Internal) {
            match (exports.get(symbol), linkage) {
                (Some(_), Linkage::Weak) => {}
                (Some((_, Linkage::External)), _) => diagnostics
                    .error(Span::default(), format!("'{}' is defined in more than one program", demangle(symbol))),
                _ => _ = exports.insert(symbol.to_owned(), (id, linkage)),
            }
        }
        Self(exports)
    }

    fn find(&self, symbol: &str) -> Option<T> {
        self.0.get(symbol).map(|export| export.0)
    }
}

/// Whether only a launch knows where a variable lies.
pub(super) fn is_implicit(program: &Program, variable: VariableId) -> bool {
    matches!(program.variables[variable].home, Home::Host | Home::DynamicLocal)
}

impl Links {
    pub fn new(program: &Program, diagnostics: &mut Diagnostics) -> Self {
        let functions = program.functions.iter().filter(|(_, function)| !function.blocks.is_empty());
        let variables =
            program.variables.iter().filter(|(_, variable)| matches!(variable.home, Home::Program | Home::Host));
        let mut links = Self {
            functions: Exports::new(functions.map(|(id, own)| (&*own.symbol, id, own.linkage)), diagnostics),
            variables: Exports::new(variables.map(|(id, own)| (&*own.symbol, id, own.linkage)), diagnostics),
            needs: SecondaryMap::new(),
        };
        if program.variables.keys().any(|variable| is_implicit(program, variable)) {
            links.find_needs(program);
        }
        links
    }

    pub fn function(&self, program: &Program, id: FunctionId) -> Option<FunctionId> {
        let function = &program.functions[id];
        if function.linkage == Linkage::Internal {
            (!function.blocks.is_empty()).then_some(id)
        } else {
            self.functions.find(&function.symbol)
        }
    }

    pub fn variable(&self, program: &Program, id: VariableId) -> Result<VariableId> {
        let variable = &program.variables[id];
        if variable.linkage == Linkage::Internal || variable.home == Home::DynamicLocal {
            return Ok(id);
        }
        let missing = || format!("variable '{}' is declared but never defined", demangle(&variable.symbol));
        self.variables.find(&variable.symbol).with_context(missing)
    }

    pub fn is_kept_by_host(&self, program: &Program, id: VariableId) -> bool {
        program.variables[id].home == Home::Host && self.variable(program, id).is_ok_and(|defined| defined == id)
    }

    fn find_needs(&mut self, program: &Program) {
        let mentions = self.mentions(program);
        let mut callers = SecondaryMap::<FunctionId, Vec<FunctionId>>::new();
        let mut news = Vec::new();
        for (id, function) in &program.functions {
            for block in function.blocks.values() {
                let args = block.instructions.iter().flat_map(|instruction| instruction.args.iter().copied());
                let operands = args.chain(block.terminator.as_ref().and_then(|terminator| terminator.operand()));
                news.extend(
                    operands.filter_map(|operand| mentions.get(&operand)).flatten().map(|&variable| (id, variable)),
                );
                for instruction in &block.instructions {
                    if let Op::Call(callee) = instruction.op
                        && let Some(callee) = self.function(program, callee)
                    {
                        callers[callee].push(id);
                    }
                }
            }
        }
        while let Some((function, variable)) = news.pop() {
            if self.needs[function].insert(variable) {
                news.extend(callers[function].iter().map(|&caller| (caller, variable)));
            }
        }
    }

    /// The implicit variables that each constant is made from.
    fn mentions(&self, program: &Program) -> FxHashMap<Id, BTreeSet<VariableId>> {
        let mut mentions = FxHashMap::<Id, BTreeSet<VariableId>>::default();
        for (id, value) in &program.values {
            let of_parts =
                |parts: &[Id]| parts.iter().filter_map(|part| mentions.get(part)).flatten().copied().collect();
            let own: BTreeSet<VariableId> = match &value.constant {
                Some(Constant::Address(variable)) => {
                    self.variable(program, *variable).into_iter().filter(|&own| is_implicit(program, own)).collect()
                }
                Some(Constant::Composite(parts)) => of_parts(parts),
                Some(Constant::Expression(_, args)) => of_parts(args),
                _ => continue,
            };
            if !own.is_empty() {
                mentions.insert(id, own);
            }
        }
        mentions
    }
}
