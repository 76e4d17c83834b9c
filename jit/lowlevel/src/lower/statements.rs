//! Gives instructions their places, starts a statement wherever the line changes, and works out which variables each sees.
//!
//! A library's code has neither statements nor named variables, so the debugger steps over it.

use super::function::Emitter;
use crate::{CallId, DebugVariable, FileId, Id, Location, Program, ScopeId, VariableId, types};
use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use wavegrind_ir::{
    self as ir, Access, CType, Constant, GlobalId, InlinedCall, InlinedCallData, Inst, Op, Origin, Scope, ScopeData,
    Slot, SlotData, Space, Type,
};

pub(super) type Line = (FileId, u32, Option<CallId>);

/// A scope, as one inlined call has it.
type Instance = (ScopeId, Option<CallId>);

#[derive(Default)]
pub(super) struct Statements {
    /// That of the statement that is being emitted.
    pub line: Option<Line>,
    /// Where each starts. Until the scopes are settled, a marker holds its statement's number.
    starts: Vec<Location>,
    calls: FxHashMap<CallId, InlinedCall>,
    declared: FxHashMap<Instance, Vec<Declared>>,
    globals: FxHashSet<GlobalId>,
    implicit: BTreeSet<VariableId>,
    used_slots: FxHashSet<Slot>,
}

struct Declared {
    /// The line and the column from which it is visible.
    from: (u32, u32),
    address: Constant,
    /// The scope that ends with it, once a statement has needed that.
    scope: Option<Scope>,
}

/// A variable as the source declares it. It keeps the type that the code gives it, unless the declared one fits.
pub(super) fn declaration(program: &Program, debug: &DebugVariable, stored: &CType) -> ir::Variable {
    let ty = match (debug.ty.as_ref(), stored) {
        // A record need not tell the space.
        (Some(CType::Pointer(declared)), CType::Pointer(to)) => {
            CType::pointer(declared.ty.clone(), to.space, declared.qualifiers)
        }
        (Some(declared), _) if types::size(declared).ok() == types::size(stored).ok() => declared.clone(),
        _ => stored.clone(),
    };
    let span = debug.location.map(|at| program.files.span(at)).unwrap_or_default();
    ir::Variable { name: debug.name.clone(), ty, span }
}

impl Statements {
    fn add(&mut self, at: Location, is_visible_throughout: bool, address: Constant) {
        let Some(scope) = at.scope else { return };
        let from = if is_visible_throughout { (0, 0) } else { (at.line, at.column) };
        self.declared.entry((scope, at.inlined)).or_default().push(Declared { from, address, scope: None });
    }

    /// Makes a function's static variable visible in it.
    pub fn mention_global(&mut self, program: &Program, variable: VariableId, global: GlobalId) {
        if let Some(at) = program.variables[variable].debug.as_ref().and_then(|debug| debug.location)
            && self.globals.insert(global)
        {
            self.add(at, false, Constant::GlobalAddress(global));
        }
    }

    pub fn mention_implicit(&mut self, variable: VariableId) {
        self.implicit.insert(variable);
    }
}

impl Emitter<'_, '_> {
    /// Moves to an instruction's place. One with none stays at that of the one before.
    pub fn arrive_at(&mut self, at: Option<Location>, is_work: bool) {
        let Some(at) = at else { return };
        let users = self.program.users_place(at);
        let origin = self.origin(users.unwrap_or(at));
        self.builder.inlined = origin.inlined;
        if let Some(at) = users.filter(|_| is_work)
            && self.statements.line.replace((at.file, at.line, at.inlined)) != Some((at.file, at.line, at.inlined))
        {
            self.builder.span = self.program.files.span_of_line(at);
            self.builder.emit(Op::Statement(Scope::from_u32(self.statements.starts.len() as u32)), &[], &[]);
            self.statements.starts.push(at);
        }
        self.builder.span = origin.span;
    }

    fn origin(&mut self, at: Location) -> Origin {
        let program = self.program;
        let inlined = at.inlined.map(|call| {
            self.statements.calls.get(&call).copied().unwrap_or_else(|| {
                let place = program.inlined_calls[call];
                let callee = at.scope.map(|scope| program.scopes[scope].function.to_string()).unwrap_or_default();
                let data = InlinedCallData { callee, call: self.origin(program.users_place(place).unwrap_or(place)) };
                let inlined = self.builder.function.inlined.push(data);
                self.statements.calls.insert(call, inlined);
                inlined
            })
        });
        Origin { span: program.files.span(at), inlined }
    }

    /// Notes the private variables whose addresses an instruction takes.
    pub fn note_uses(&mut self, args: &[Id]) -> Result<()> {
        for &arg in args {
            if let CType::Pointer(_) = self.ty(arg) {
                let address = self.scalar(arg)?;
                self.statements.used_slots.extend(self.slot_at(address));
            }
        }
        Ok(())
    }

    pub fn declare(&mut self, debug: &DebugVariable, address: Option<Id>) -> Result<()> {
        // A malformed record may name anything.
        let Some(Ok(address)) = address.map(|address| self.scalar(address)) else { return Ok(()) };
        let Some(slot) = self.slot_at(address) else { return Ok(()) };
        // In a loop, the variable starts undefined in each turn. A record that follows a use names what exists already.
        if self.statements.used_slots.insert(slot) && debug.parameter.is_none() {
            self.builder.emit(Op::Declare, &[address], &[]);
        }
        let variable = &mut self.builder.function.slots[slot].variable;
        if let Some(at) = debug.location.filter(|at| !self.program.files.is_library(at.file))
            && variable.name.is_empty()
        {
            *variable = declaration(self.program, debug, &variable.ty);
            self.statements.add(at, debug.parameter.is_some(), Constant::SlotAddress(slot));
        }
        Ok(())
    }

    /// Gives each statement its scope, now that all the function's variables are known.
    pub fn settle_scopes(&mut self) {
        let mut root = self.builder.function.scopes.push(ScopeData { parent: None, declares: None });
        for variable in std::mem::take(&mut self.statements.implicit) {
            let declares = Some(self.name_implicit(variable));
            root = self.builder.function.scopes.push(ScopeData { parent: Some(root), declares });
        }
        self.statements.declared.values_mut().for_each(|declared| declared.sort_by_key(|own| own.from));
        let starts = std::mem::take(&mut self.statements.starts);
        let scopes =
            Vec::from_iter(starts.iter().map(|at| self.visible(at.scope, at.inlined, (at.line, at.column), root)));
        for inst in self.builder.function.blocks.values_mut().flat_map(|block| &mut block.insts) {
            if let Op::Statement(scope) = &mut inst.op {
                *scope = scopes[scope.as_u32() as usize];
            }
        }
    }

    /// Keeps the pointer to an implicit variable in a slot of its name, for the debugger.
    fn name_implicit(&mut self, id: VariableId) -> Constant {
        let declared = self.lowering.declaration(id);
        let variable = ir::Variable { ty: self.lowering.implicit_type(id, &declared.ty), ..declared };
        let function = &mut self.builder.function;
        let address = Constant::SlotAddress(function.slots.push(SlotData { variable, size: 8, align: 8 }));
        let args = [function.constant(Type::Ptr, address), self.implicit[&id]];
        let origin = Origin { span: function.span, inlined: None };
        let store = Inst::new(Op::Store(Access::new(Space::Private, 8)), &args, &[], origin);
        function.blocks[function.entry].insts.push(store);
        address
    }

    /// The variables of a scope and of those around it that are declared before a line and a column.
    fn visible(&mut self, scope: Option<ScopeId>, inlined: Option<CallId>, before: (u32, u32), root: Scope) -> Scope {
        let Some(scope) = scope else { return root };
        let outer = self.program.scopes[scope].parent;
        let declared = self.statements.declared.get(&(scope, inlined)).map_or(&[][..], Vec::as_slice);
        let count = declared.partition_point(|own| own.from < before);
        let Some(first) = declared[..count].first() else { return self.visible(outer, inlined, before, root) };
        let settled = declared[..count].partition_point(|own| own.scope.is_some());
        let mut latest = match settled.checked_sub(1).and_then(|last| declared[last].scope) {
            Some(latest) => latest,
            None => self.visible(outer, inlined, first.from, root),
        };
        for own in
            self.statements.declared.get_mut(&(scope, inlined)).into_iter().flat_map(|all| &mut all[settled..count])
        {
            latest = self.builder.function.scopes.push(ScopeData { parent: Some(latest), declares: Some(own.address) });
            own.scope = Some(latest);
        }
        latest
    }
}
