//! Inlines every call, so that each access knows its allocation and each variable can be promoted.

use crate::MAX_INSTRUCTIONS;
use cranelift_entity::{EntityRef, SecondaryMap};
use wavegrind_ir::*;

pub fn calls(function: &Function) -> impl Iterator<Item = FuncId> {
    let insts = Cfg::new(function).order.into_iter().flat_map(|block| &function.blocks[block].insts);
    insts.filter_map(|inst| if let Op::Call(callee) = inst.op { Some(callee) } else { None })
}

/// The functions that `root` reaches, each after all that it calls.
pub fn callees_first(module: &Module, root: FuncId) -> Vec<FuncId> {
    let mut seen = SecondaryMap::<FuncId, bool>::new();
    let mut order = Vec::new();
    let mut stack = vec![(root, false)];
    while let Some((id, expanded)) = stack.pop() {
        if expanded {
            order.push(id);
        } else if !std::mem::replace(&mut seen[id], true) {
            stack.push((id, true));
            stack.extend(calls(&module.functions[id]).map(|callee| (callee, false)));
        }
    }
    order
}

/// For each function, the last in `order` that calls it.
pub fn last_callers(module: &Module, order: &[FuncId]) -> SecondaryMap<FuncId, Option<FuncId>> {
    let mut last = SecondaryMap::new();
    for &caller in order {
        calls(&module.functions[caller]).for_each(|callee| last[callee] = Some(caller));
    }
    last
}

/// `callees` holds every called function, with its own calls inlined.
pub fn run(
    function: &mut Function,
    callees: &SecondaryMap<FuncId, Option<Function>>,
    sources: &SourceMap,
) -> Result<(), String> {
    let mut size = 0;
    for mut block in Cfg::new(function).order {
        let data = &mut function.blocks[block];
        let insts = std::mem::take(&mut data.insts);
        let terminator = data.terminator.clone();
        let end = data.end;
        for inst in insts {
            let Op::Call(callee) = inst.op else {
                function.blocks[block].insts.push(inst);
                continue;
            };
            let callee = callees[callee].as_ref().ok_or("a function calls itself")?;
            let after = function.new_block();
            function.blocks[after].params = inst.results.to_vec();
            let (entry, added) = Copier::new(function, callee, &inst, sources).copy(after);
            function.blocks[block].terminator = Terminator::Jump(entry.into());
            block = after;
            size += added;
            if size > MAX_INSTRUCTIONS {
                return Err(format!(
                    "`{}` has more than {MAX_INSTRUCTIONS} instructions with its calls inlined",
                    function.name
                ));
            }
        }
        let data = &mut function.blocks[block];
        data.terminator = terminator;
        data.end = end;
    }
    Ok(())
}

/// Makes a return of each [`Op::Exit`] in a kernel whose calls are inlined.
pub fn return_at_exits(kernel: &mut Function) {
    for block in kernel.blocks.values_mut() {
        if let Some(exit) = block.insts.iter().position(|inst| inst.op == Op::Exit) {
            block.end = block.insts[exit].origin;
            block.insts.truncate(exit);
            block.terminator = Terminator::Return(Values::new());
        }
    }
}

struct Copier<'a> {
    caller: &'a mut Function,
    callee: &'a Function,
    values: SecondaryMap<Value, Option<Value>>,
    slots: SecondaryMap<Slot, Option<Slot>>,
    sources: &'a SourceMap,
    call: InlinedCall,
    /// The call's place, if that is in the user's code.
    users_call: Option<Origin>,
    first_scope: usize,
}

impl<'a> Copier<'a> {
    fn new(caller: &'a mut Function, callee: &'a Function, call: &Inst, sources: &'a SourceMap) -> Self {
        let mut values = SecondaryMap::with_capacity(callee.values.len());
        callee.params().iter().zip(&call.args).for_each(|(&param, &arg)| values[param] = Some(arg));
        let users_call = sources.is_users(call.origin.span).then_some(call.origin);
        let call = caller.inlined.push(InlinedCallData { callee: callee.name.clone(), call: call.origin });
        Self {
            first_scope: caller.scopes.len(),
            caller,
            callee,
            values,
            slots: SecondaryMap::new(),
            sources,
            call,
            users_call,
        }
    }

    /// Returns the copy's entry and its size. It returns by jumping to `after`.
    fn copy(mut self, after: Block) -> (Block, usize) {
        let callee = self.callee;
        for data in callee.inlined.values() {
            let call = self.origin(data.call);
            self.caller.inlined.push(InlinedCallData { callee: data.callee.clone(), call });
        }
        for data in callee.scopes.values() {
            let declares = data.declares.map(|constant| self.constant(constant));
            self.caller.scopes.push(ScopeData { parent: data.parent.map(|scope| self.scope(scope)), declares });
        }

        let order = Cfg::new(callee).order;
        let mut blocks = SecondaryMap::with_default(after);
        order.iter().for_each(|&block| blocks[block] = self.caller.new_block());
        let mut size = 0;
        for block in order {
            let mut data = callee.blocks[block].clone();
            if block == callee.entry {
                data.params.clear();
            }
            data.params.iter_mut().for_each(|param| *param = self.value(*param));
            for inst in &mut data.insts {
                inst.args.iter_mut().chain(&mut inst.results).for_each(|value| *value = self.value(*value));
                inst.origin = self.origin(inst.origin);
                if let Op::Statement(scope) = &mut inst.op {
                    *scope = self.scope(*scope);
                }
            }
            data.terminator.map_uses(|value| self.value(value));
            data.terminator.edges_mut().iter_mut().for_each(|edge| edge.to = blocks[edge.to]);
            if let Terminator::Return(args) = data.terminator {
                data.terminator = Terminator::Jump(Edge { to: after, args });
            }
            data.end = self.origin(data.end);
            size += data.insts.len() + 1;
            self.caller.blocks[blocks[block]] = data;
        }
        (blocks[callee.entry], size)
    }

    fn scope(&self, scope: Scope) -> Scope {
        Scope::new(self.first_scope + scope.index())
    }

    /// What a library does counts as done where the user called it.
    fn origin(&self, origin: Origin) -> Origin {
        if let Some(call) = self.users_call.filter(|_| !self.sources.is_users(origin.span)) {
            return call;
        }
        let inlined = origin.inlined.map_or(self.call, |inner| InlinedCall::new(self.call.index() + 1 + inner.index()));
        Origin { span: origin.span, inlined: Some(inlined) }
    }

    fn slot(&mut self, slot: Slot) -> Slot {
        *self.slots[slot].get_or_insert_with(|| self.caller.slots.push(self.callee.slots[slot].clone()))
    }

    fn constant(&mut self, constant: Constant) -> Constant {
        match constant {
            Constant::Undefined(slot) => Constant::Undefined(self.slot(slot)),
            Constant::SlotAddress(slot) => Constant::SlotAddress(self.slot(slot)),
            other => other,
        }
    }

    fn value(&mut self, value: Value) -> Value {
        if let Some(copy) = self.values[value] {
            return copy;
        }
        let ValueData { ty, constant } = self.callee.values[value];
        let copy = match constant.map(|constant| self.constant(constant)) {
            Some(constant) => self.caller.constant(ty, constant),
            None => self.caller.new_value(ty),
        };
        *self.values[value].insert(copy)
    }
}
