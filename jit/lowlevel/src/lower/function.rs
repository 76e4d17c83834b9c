//! A function's entry, its values, and the choice of what to emit for each instruction.

use super::blocks::Blocks;
use super::narrowing::Narrowing;
use super::pointers::PointerFacts;
use super::statements::Statements;
use super::{Fault, Lowering, link};
use crate::types::{self, MAX_DEPTH};
use crate::{Constant, Function, FunctionId, Id, MemoryAccess, Op, Param, Passing, Program, VariableId};
use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;
use wavegrind_ir::{self as ir, Builder, CType, Slot, SlotData, Space, Span, Type, Value, Values};
use wavegrind_source::demangle;

/// Emits one function.
pub(super) struct Emitter<'l, 'a> {
    pub lowering: &'l mut Lowering<'a>,
    pub program: &'a Program<'a>,
    pub source: &'a Function,
    pub builder: Builder,
    /// Each has the [leaves](types::leaves) of its type.
    values: FxHashMap<Id, Values>,
    /// Those that have been emitted in the present block.
    pub constants: FxHashMap<Id, Values>,
    constant_depth: u32,
    /// The slot that stands for the undefined values of each place.
    undefined_slots: FxHashMap<Span, Slot>,
    pub implicit: FxHashMap<VariableId, Value>,
    pub pointer_facts: FxHashMap<Id, PointerFacts>,
    pub blocks: Blocks,
    pub statements: Statements,
    pub narrowing: Narrowing,
}

pub(super) fn lower(lowering: &mut Lowering, id: FunctionId) -> Result<ir::Function, Fault> {
    let program = lowering.program;
    let source = &program.functions[id];
    let fault =
        |error: anyhow::Error| Fault(Span::default(), error.context(format!("in `{}`", demangle(&source.symbol))));
    let listed = source.params.iter().map(|param| types::leaves(&program.values[param.id].ty));
    let listed = listed.collect::<Result<Vec<_>>>().map_err(fault)?;
    let needs = lowering.links.needs[id].clone();
    let params = [listed.concat(), vec![Type::Ptr; needs.len()]].concat();
    Emitter::new(lowering, id, &params, &types::leaves(&source.result).map_err(fault)?).finish(|emitter| {
        let mut given = Values::from(emitter.builder.function.params()).into_iter();
        for (param, held) in source.params.iter().zip(listed) {
            emitter.receive(param, given.by_ref().take(held.len()).collect(), Space::Generic)?;
        }
        emitter.implicit.extend(needs.into_iter().zip(given));
        Ok(())
    })
}

impl<'l, 'a> Emitter<'l, 'a> {
    pub fn new(lowering: &'l mut Lowering<'a>, id: FunctionId, params: &[Type], results: &[Type]) -> Self {
        let program = lowering.program;
        let source = &program.functions[id];
        let scope = source.location.and_then(|at| at.scope);
        let name =
            scope.map_or_else(|| demangle(&source.symbol).into(), |scope| program.scopes[scope].function.to_string());
        let span = source.location.map(|at| program.files.span(at)).unwrap_or_default();
        let mut function = ir::Function::new(name, span, params, results);
        function.float_options = lowering.settings.float_options;
        Self {
            builder: Builder::new(function, lowering.settings.target),
            lowering,
            program,
            source,
            values: FxHashMap::default(),
            constants: FxHashMap::default(),
            constant_depth: 0,
            undefined_slots: FxHashMap::default(),
            implicit: FxHashMap::default(),
            pointer_facts: FxHashMap::default(),
            blocks: Blocks::new(source),
            statements: Statements::default(),
            narrowing: Narrowing::new(source.is_unoptimised),
        }
    }

    /// Emits the function, of which `prologue` receives the parameters.
    pub fn finish(mut self, prologue: impl FnOnce(&mut Self) -> Result<()>) -> Result<ir::Function, Fault> {
        if let Err(error) = prologue(&mut self).and_then(|()| self.emit_blocks()) {
            let has_place = self.builder.span != Span::default();
            let error = if has_place { error } else { error.context(format!("in `{}`", self.builder.function.name)) };
            return Err(Fault(self.builder.span, error));
        }
        self.settle_scopes();
        self.narrowing.narrow_loads(&mut self.builder);
        Ok(self.builder.function)
    }

    /// `space` is where an object lies that is passed by its address.
    pub fn receive(&mut self, param: &Param, mut values: Values, space: Space) -> Result<()> {
        match (&param.passing, &values[..]) {
            (Passing::Direct, _) => {}
            (Passing::InPlace(ty), _) => _ = self.pointer_facts.insert(param.id, PointerFacts::whole(ty.clone())),
            (Passing::Copied(ty), &[original]) => {
                let copy = self.allocate(ty, None)?;
                let access = MemoryAccess { align: Some(types::align(ty)), is_volatile: false };
                self.copy_object([(copy, Space::Private, access), (original, space, access)], ty)?;
                self.pointer_facts.insert(param.id, PointerFacts::whole(ty.clone()));
                values[0] = copy;
            }
            _ => bail!("a parameter that is passed by its address is no pointer"),
        }
        self.define(param.id, values)
    }

    pub fn ty(&self, id: Id) -> &'a CType {
        &self.program.values[id].ty
    }

    pub fn define(&mut self, id: Id, values: Values) -> Result<()> {
        self.check_type(&values, self.ty(id))?;
        ensure!(self.values.insert(id, values).is_none(), "a value is defined twice");
        Ok(())
    }

    fn check_type(&self, values: &[Value], ty: &CType) -> Result<()> {
        let fits = values.iter().map(|&value| self.builder.ty(value)).eq(types::leaves(ty)?);
        ensure!(fits, "an instruction's operands do not give a `{ty}`");
        Ok(())
    }

    pub fn values(&mut self, id: Id) -> Result<Values> {
        if let Some(known) = self.values.get(&id).or_else(|| self.constants.get(&id)) {
            return Ok(known.clone());
        }
        let constant = self.program.values[id].constant.as_ref().context("a value is used before it is defined")?;
        ensure!(self.constant_depth < MAX_DEPTH, "a constant is nested more than {MAX_DEPTH} deep");
        self.constant_depth += 1;
        let values = self.constant(id, constant)?;
        self.constant_depth -= 1;
        self.check_type(&values, self.ty(id))?;
        self.constants.insert(id, values.clone());
        Ok(values)
    }

    /// The one value of a scalar or a pointer.
    pub fn scalar(&mut self, id: Id) -> Result<Value> {
        let [only] = self.values(id)?[..] else { bail!("`{}` is no scalar", self.ty(id)) };
        Ok(only)
    }

    fn constant(&mut self, id: Id, constant: &'a Constant) -> Result<Values> {
        let leaves = types::leaves(self.ty(id))?;
        let function = &mut self.builder.function;
        Ok(match constant {
            Constant::Bits(bits) => {
                leaves.iter().map(|&ty| function.bits(ty, if ty == Type::Ptr { 0 } else { *bits })).collect()
            }
            Constant::Zero => leaves.iter().map(|&ty| function.bits(ty, 0)).collect(),
            Constant::Undefined => leaves.iter().map(|&ty| self.undefined(ty)).collect(),
            Constant::Bytes(bytes) => bytes.iter().map(|&byte| function.bits(Type::I8, byte.into())).collect(),
            Constant::Composite(parts) => self.construct(parts, leaves.len())?,
            Constant::Address(variable) => Values::from_elem(self.address_of(id, *variable)?, 1),
            Constant::Expression(op, args) => self.compute(op, args, id)?,
        })
    }

    fn address_of(&mut self, id: Id, variable: VariableId) -> Result<Value> {
        let variable = self.lowering.links.variable(self.program, variable)?;
        let ty = self.program.variables[variable].ty.clone();
        self.pointer_facts.insert(id, PointerFacts::of_variable(variable, ty));
        if link::is_implicit(self.program, variable) {
            self.statements.mention_implicit(variable);
            return self.implicit.get(&variable).copied().context("a variable is out of reach");
        }
        let global = self.lowering.global(variable)?;
        self.statements.mention_global(self.program, variable, global);
        Ok(self.builder.function.constant(Type::Ptr, ir::Constant::GlobalAddress(global)))
    }

    /// The address of a new slot, which has no name until a debug record gives it one.
    pub fn allocate(&mut self, ty: &CType, align: Option<u64>) -> Result<Value> {
        let variable = ir::Variable { name: String::new(), ty: ty.clone(), span: self.builder.span };
        let data = SlotData { variable, size: types::size(ty)?, align: super::memory::alignment(align, ty)? };
        let slot = self.builder.function.slots.push(data);
        Ok(self.builder.function.constant(Type::Ptr, ir::Constant::SlotAddress(slot)))
    }

    pub fn slot_at(&self, address: Value) -> Option<Slot> {
        if let Some(ir::Constant::SlotAddress(slot)) = self.builder.function.values[address].constant {
            Some(slot)
        } else {
            None
        }
    }

    pub fn undefined(&mut self, ty: Type) -> Value {
        let function = &mut self.builder.function;
        let span = self.builder.span;
        let slot = *self.undefined_slots.entry(span).or_insert_with(|| {
            let variable = ir::Variable { name: String::new(), ty: types::ULONG, span };
            function.slots.push(SlotData { variable, size: 8, align: 8 })
        });
        function.constant(ty, ir::Constant::Undefined(slot))
    }

    /// Emits an operation that may have effects.
    pub fn perform(&mut self, op: &'a Op, args: &[Id], result: Id) -> Result<Values> {
        let ty = self.ty(result);
        let none = |()| Values::new();
        if !matches!(op, Op::Reinterpret | Op::Declare(_) | Op::StartLifetime) {
            self.note_uses(args)?;
        }
        if matches!(op, Op::Copy { .. } | Op::Fill(_) | Op::Atomic { .. } | Op::Call(_) | Op::Builtin(_)) {
            self.narrowing.forget();
        }
        match (op, args) {
            (Op::Allocate { ty, align }, []) => {
                self.pointer_facts.insert(result, PointerFacts::whole(ty.clone()));
                Ok(Values::from_elem(self.allocate(ty, *align)?, 1))
            }
            (Op::Load(access), &[pointer]) => self.load(pointer, *access, ty),
            (Op::Store(access), &[pointer, value]) => self.store(pointer, *access, value).map(none),
            (&Op::Copy { target, source }, &[to, from, bytes]) => {
                self.copy([to, from], [target, source], bytes).map(none)
            }
            (Op::Fill(access), &[to, byte, bytes]) => self.fill(to, *access, byte, bytes).map(none),
            (Op::StartLifetime, &[pointer]) => self.start_lifetime(pointer).map(none),
            (&Op::Atomic { op, is_legacy }, _) => self.atomic(op, is_legacy, args, ty),
            (Op::Call(callee), _) => self.call(*callee, args, ty),
            (Op::Builtin(name), _) => self.builtin(name, args, ty),
            (Op::Printf, [format, rest @ ..]) => self.printf(*format, rest),
            (Op::Trap(what), _) => self.trap(what, args).map(none),
            (Op::Guard(hazard), _) => self.guard(hazard, args).map(none),
            (Op::Declare(variable), _) => self.declare(variable, args.first().copied()).map(none),
            _ => self.compute(op, args, result),
        }
    }

    /// Emits an operation that a constant may be made with too.
    fn compute(&mut self, op: &Op, args: &[Id], result: Id) -> Result<Values> {
        let ty = self.ty(result);
        match (op, args) {
            (&Op::Binary(op), &[a, b]) => self.binary(op, a, b, false),
            (&Op::SignedBinary(op), &[a, b]) => self.binary(op, a, b, true),
            (Op::Negate, &[a]) => self.negate(a),
            (Op::Not, &[a]) => self.not(a),
            (&Op::Compare(op), &[a, b]) => self.pairwise(a, b, |builder, a, b| builder.compare(op, a, b)),
            (&Op::CompareFloats(outcomes), &[a, b]) => self.compare_floats(outcomes, a, b),
            (&Op::Convert { is_signed }, &[a]) => self.convert(a, ty, is_signed),
            (Op::Reinterpret, &[a]) => self.reinterpret(a, result),
            (Op::Select, &[condition, a, b]) => self.select(condition, a, b),
            (Op::Construct, _) => self.construct(args, types::leaves(ty)?.len()),
            (Op::Extract(path), &[composite]) => self.extract(composite, path),
            (Op::Insert(path), &[composite, part]) => self.insert(composite, path, part),
            (Op::ExtractAt, &[vector, index]) => self.extract_at(vector, index),
            (Op::InsertAt, &[vector, component, index]) => self.insert_at(vector, component, index, result),
            (Op::Shuffle(components), &[a, b]) => self.shuffle(a, b, components),
            (Op::Offset(stepped), [pointer, indices @ ..]) => self.offset(*pointer, stepped, indices, result),
            (Op::Refusal(why), _) => bail!("{why}"),
            _ => bail!("an instruction has the wrong operands, or is out of place"),
        }
    }
}
