//! Probes for breakpoints. A condition becomes a function of the kernel's module, which takes its variables' addresses.

use super::CERTAIN;
use crate::Rerun;
use crate::probes::{Definitions, Gap, probe, rebuilt};
use crate::program::Line;
use rustc_hash::FxHashMap;
use wavegrind_front::Expression;
use wavegrind_ir::{
    Binary, Builder, Cfg, Compare, Constant, Convert, FuncId, Function, GlobalId, Hazard, Inst, Module, Op, Origin,
    Scope, Space, Span, Type, Value,
};

/// A condition that has been added to the module.
struct Test {
    function: FuncId,
    arguments: Vec<Constant>,
    results: Vec<Type>,
}

/// A condition that cannot be compiled in is left out, so that its probe goes off each time.
pub fn add_probes(module: &mut Module, rerun: &Rerun, line: Line, condition: Option<&str>) {
    let is_on_line = |span| rerun.program.line(span).is_some_and(|own| own.is_on_row_of(line));
    let points = rerun.kernel.symbols.statements.iter().flatten().map(|statement| statement.point);
    let points = FxHashMap::from_iter(points.filter(|at| is_on_line(at.origin.span)).map(|at| (at.origin.span, at)));
    for id in rerun.runner.program.module().functions.keys() {
        let function = module.functions[id].clone();
        let probed = rebuilt(&function, module.target, |builder, _, gap| {
            let Gap::After(_, &Inst { op: Op::Statement(scope), origin, .. }) = gap else { return };
            let Some(&point) = points.get(&origin.span) else { return };
            let expression = condition.and_then(|text| rerun.compile_at(point, text).ok());
            match expression.and_then(|expression| add_test(module, &function, scope, &expression, origin.span)) {
                Some(test) => probe_if(builder, &test),
                None => probe(builder, CERTAIN, &[]),
            }
        });
        module.functions[id] = probed;
    }
}

fn probe_if(builder: &mut Builder, test: &Test) {
    let arguments = Vec::from_iter(test.arguments.iter().map(|&address| builder.function.constant(Type::Ptr, address)));
    let mut holds = builder.int(Type::Bool, 0);
    for result in builder.emit(Op::Call(test.function), &arguments, &test.results) {
        // The bits of a float are 0 only if its value is.
        let ty = builder.ty(result);
        let bits = if ty.is_float() { builder.convert(Convert::Bitcast, result, ty.as_integer()) } else { result };
        let zero = builder.int(builder.ty(bits), 0);
        let is_set = if ty == Type::Bool { bits } else { builder.compare(Compare::Ne, bits, zero) };
        holds = builder.binary(Binary::Or, holds, is_set);
    }
    builder.guard(Hazard::Probe(CERTAIN), holds, &[]);
}

/// For a statement that sees a scope of a function.
fn add_test(module: &mut Module, caller: &Function, scope: Scope, expression: &Expression, span: Span) -> Option<Test> {
    let own = &expression.module;
    let entry = own.kernels[0].function;
    let sees_globals = |function: &Function| {
        function.values.values().any(|value| matches!(value.constant, Some(Constant::GlobalAddress(_))))
    };
    if !own.functions.iter().all(|(id, function)| is_harmless(function) && (id == entry || !sees_globals(function))) {
        return None;
    }
    let address = |global: &wavegrind_ir::Global| {
        let name = &global.variable.name;
        let visible = Expression::is_given(global).then(|| in_scope(module, caller, scope, name)).flatten();
        visible.or_else(|| program_variable(module, name))
    };
    let arguments = own.globals.values().map(address).collect::<Option<_>>()?;

    let first = module.functions.len() as u32;
    let renumbered = |id: FuncId| FuncId::from_u32(first + id.as_u32());
    for (id, function) in &own.functions {
        let mut function = adopted(function, span, renumbered);
        if id == entry {
            take_as_parameters(&mut function, own.globals.keys());
        }
        module.functions.push(function);
    }
    Some(Test { function: renumbered(entry), arguments, results: own.functions[entry].results.clone() })
}

fn in_scope(module: &Module, function: &Function, scope: Scope, name: &str) -> Option<Constant> {
    let scopes = std::iter::successors(Some(scope), |&scope| function.scopes[scope].parent);
    scopes.filter_map(|scope| function.scopes[scope].declares).find(|&address| match address {
        Constant::SlotAddress(slot) => function.slots[slot].variable.name == name,
        Constant::GlobalAddress(global) => module.globals[global].variable.name == name,
        Constant::Bits(_) | Constant::Undefined(_) => false,
    })
}

/// Only if no other has its name.
fn program_variable(module: &Module, name: &str) -> Option<Constant> {
    let named = module.globals.iter().filter(|(_, global)| global.variable.name == name);
    match Vec::from_iter(named)[..] {
        [(id, global)] if !name.is_empty() && global.space != Space::Local => Some(Constant::GlobalAddress(id)),
        _ => None,
    }
}

/// Whether it surely ends, changes only its own variables, and gives what it gives on the tape.
fn is_harmless(function: &Function) -> bool {
    let cfg = Cfg::new(function);
    let definitions = Definitions::new(function);
    let is_own = |pointer| {
        matches!(function.values[definitions.base(function, pointer)].constant, Some(Constant::SlotAddress(_)))
    };
    let is_allowed = |inst: &Inst| match &inst.op {
        Op::Store(_) => is_own(inst.args[0]),
        Op::Convert(Convert::PtrToInt | Convert::IntToPtr) | Op::Atomic(_) | Op::Service(_) => false,
        op => !op.crosses_lanes(),
    };
    cfg.order.iter().all(|&block| {
        let data = &function.blocks[block];
        let goes_forward = data.terminator.edges().iter().all(|edge| cfg.rank(edge.to) > cfg.rank(block));
        goes_forward && data.insts.iter().all(is_allowed)
    })
}

/// A copy that can join another module, whose spans and functions have other numbers.
fn adopted(original: &Function, span: Span, renumbered: impl Fn(FuncId) -> FuncId) -> Function {
    let mut function = original.clone();
    let origin = Origin { span, inlined: None };
    function.span = span;
    function.plain_inline = None;
    function.scopes.clear();
    function.slots.values_mut().for_each(|slot| slot.variable.span = span);
    for block in function.blocks.values_mut() {
        block.end = origin;
        block.insts.retain(|inst| !matches!(inst.op, Op::Statement(_) | Op::Guard(_)));
        for inst in &mut block.insts {
            inst.origin = origin;
            if let Op::Call(callee) = &mut inst.op {
                *callee = renumbered(*callee);
            }
        }
    }
    function
}

/// Gives a function a parameter for the address of each of some globals, which it then uses instead.
fn take_as_parameters(function: &mut Function, globals: impl Iterator<Item = GlobalId>) {
    let mut parameters = FxHashMap::default();
    for global in globals {
        let address = function.constant(Type::Ptr, Constant::GlobalAddress(global));
        parameters.insert(address, function.add_param(function.entry, Type::Ptr));
    }
    let replaced = |value: Value| parameters.get(&value).copied().unwrap_or(value);
    for block in function.blocks.values_mut() {
        block.insts.iter_mut().flat_map(|inst| &mut inst.args).for_each(|arg| *arg = replaced(*arg));
        block.terminator.map_uses(replaced);
    }
}
