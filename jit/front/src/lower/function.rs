//! A function's entry and exit, and calls.

use super::place::Place;
use super::{Lowering, Reached, value_types};
use crate::ast::{self, Expr, FunctionIndex, Object};
use wavegrind_ir::{
    Block, Builder, CType, Constant, FuncId, Function, Op, Scope, ScopeData, Slot, SlotData, Space, Span, Terminator,
    Type, Values, Variable,
};

/// Emits one function.
pub(super) struct Emitter<'l, 'a> {
    pub lowering: &'l mut Lowering<'a>,
    pub builder: Builder,
    pub id: FuncId,
    /// By local.
    slots: Vec<Slot>,
    /// By label, once it has been mentioned.
    pub labels: Vec<Option<Block>>,
    pub scope: Scope,
    /// Where a record that the function returns goes.
    result: Option<Place>,
    /// The targets of the compound assignments being emitted, each with its old value once that is loaded.
    pub updates: Vec<(Place, Values)>,
}

pub(super) fn is_record(ty: &CType) -> bool {
    matches!(ty, CType::Record(_))
}

fn result_types(result: &CType) -> Vec<Type> {
    if is_record(result) { Vec::new() } else { value_types(result).collect() }
}

pub(super) fn lower(lowering: &mut Lowering, reached: Reached) -> Function {
    let source = &lowering.program.functions[reached.index];
    let target = lowering.module.target;
    let body = source.body.as_ref().expect("the linker gives definitions");
    let hidden = is_record(&source.result).then_some(Type::Ptr);
    let params: Vec<_> =
        hidden.into_iter().chain(source.params.iter().flat_map(|param| value_types(&param.ty))).collect();
    let mut function = Function::new(source.name.clone(), source.span, &params, &result_types(&source.result));
    function.float_options = source.float_options;
    function.plain_inline = lowering.linker.plain_inline(source);
    let slot = |ast::Local { variable, align }: &ast::Local| {
        let size = variable.ty.size(target).unwrap_or(0);
        function.slots.push(SlotData { variable: variable.clone(), size, align: *align })
    };
    let slots = body.locals.iter().map(slot).collect();
    let scope = function.scopes.push(ScopeData { parent: None, declares: None });
    let builder = Builder::new(function, target);
    let labels = vec![None; body.label_count];
    let mut emitter =
        Emitter { lowering, builder, id: reached.id, slots, labels, scope, result: None, updates: Vec::new() };
    emitter.receive_parameters(source, if reached.is_entry { Space::Constant } else { Space::Private });
    body.statements.iter().for_each(|statement| emitter.statement(statement));
    emitter.fall_off(&source.result, body.end);
    emitter.builder.function
}

impl Emitter<'_, '_> {
    /// `records` is where the records that are passed lie.
    fn receive_parameters(&mut self, source: &ast::Function, records: Space) {
        let mut values = Values::from(self.builder.function.params()).into_iter();
        if is_record(&source.result) {
            self.result = values.next().map(|pointer| Place::new(pointer, Space::Private, 1, source.span));
        }
        for (index, param) in source.params.iter().enumerate() {
            let given: Values = values.by_ref().take(value_types(&param.ty).count()).collect();
            let place = self.object_place(Object::Local(index), param.span);
            if is_record(&param.ty) {
                self.copy(&place, &Place::new(given[0], records, 1, param.span), &param.ty);
            } else {
                self.store(&place, &param.ty, &given);
            }
            self.declare(Object::Local(index), param.span);
        }
    }

    /// What a function returns if it reaches its end: nothing that was ever written.
    fn fall_off(&mut self, result: &CType, end: Span) {
        let mut values = Values::new();
        if *result != CType::Void && !is_record(result) {
            let unwritten = self.temporary(result, end);
            values = self.load(&unwritten, result);
        }
        self.at(end).terminate(Terminator::Return(values));
    }

    pub fn return_value(&mut self, value: Option<&Expr>, span: Span) {
        let values = match (value, self.result.clone()) {
            (Some(value), Some(result)) => {
                self.store_value(&Place { span: value.span, ..result }, value);
                Values::new()
            }
            (Some(value), None) => self.values(value),
            (None, _) => Values::new(),
        };
        self.at(span).terminate(Terminator::Return(values));
    }

    /// The builder, set to give this span to what it emits.
    pub fn at(&mut self, span: Span) -> &mut Builder {
        self.builder.span = span;
        &mut self.builder
    }

    fn object_address(&mut self, object: Object, span: Span) -> (Constant, Space, u64) {
        match object {
            Object::Local(index) => {
                let slot = self.slots[index];
                (Constant::SlotAddress(slot), Space::Private, self.builder.function.slots[slot].align)
            }
            Object::Static(index) => {
                let id = self.lowering.global(index, span);
                let global = &self.lowering.module.globals[id];
                (Constant::GlobalAddress(id), global.space, global.align)
            }
        }
    }

    pub fn object_place(&mut self, object: Object, span: Span) -> Place {
        let (address, space, align) = self.object_address(object, span);
        Place::new(self.builder.function.constant(Type::Ptr, address), space, align, span)
    }

    pub fn local_type(&self, object: Object) -> Option<CType> {
        let Object::Local(index) = object else { return None };
        Some(self.builder.function.slots[self.slots[index]].variable.ty.clone())
    }

    /// Makes a variable visible to the statements that follow.
    pub fn declare(&mut self, object: Object, span: Span) {
        if !matches!(object, Object::Static(index) if !self.lowering.program.statics[index].is_defined) {
            let declares = Some(self.object_address(object, span).0);
            self.scope = self.builder.function.scopes.push(ScopeData { parent: Some(self.scope), declares });
        }
    }

    pub fn temporary(&mut self, ty: &CType, span: Span) -> Place {
        let size = self.size_of(ty);
        let align = ty.align(self.builder.target);
        let variable = Variable { name: String::new(), ty: ty.clone(), span };
        let slot = self.builder.function.slots.push(SlotData { variable, size, align });
        Place::new(self.builder.function.constant(Type::Ptr, Constant::SlotAddress(slot)), Space::Private, align, span)
    }

    pub fn size_of(&self, ty: &CType) -> u64 {
        ty.size(self.builder.target).unwrap_or(0)
    }

    /// `result` is where the record goes that the callee returns, if it returns one.
    pub fn call(&mut self, index: FunctionIndex, arguments: &[Expr], call: &Expr, result: Option<&Place>) -> Values {
        let mut values: Values = result.iter().map(|place| place.pointer).collect();
        for argument in arguments {
            if !is_record(&argument.ty) {
                values.extend(self.values(argument));
                continue;
            }
            // The callee makes its own copy, from private memory.
            let mut record = self.place(argument);
            if record.space != Space::Private {
                let copy = self.temporary(&argument.ty, argument.span);
                self.copy(&copy, &record, &argument.ty);
                record = copy;
            }
            values.push(record.pointer);
        }
        let callee = self.lowering.callee(self.id, index, call.span);
        self.at(call.span).emit(Op::Call(callee), &values, &result_types(&call.ty))
    }
}
