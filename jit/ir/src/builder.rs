//! Appends instructions to a function.

mod control;

use crate::*;
pub use control::{StridedLoop, SwitchCase};

/// A cursor at the end of one block. What it emits carries its `span` and `inlined`.
pub struct Builder {
    pub function: Function,
    pub target: Target,
    pub block: Block,
    pub span: Span,
    pub inlined: Option<InlinedCall>,
}

impl Builder {
    pub fn new(function: Function, target: Target) -> Self {
        Self { block: function.entry, span: function.span, inlined: None, function, target }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    fn origin(&self) -> Origin {
        Origin { span: self.span, inlined: self.inlined }
    }

    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.function.bits(ty, value as u64)
    }

    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        let bits = if ty == Type::F32 { u64::from((value as f32).to_bits()) } else { value.to_bits() };
        self.function.bits(ty, bits)
    }

    pub fn emit(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        let results: Values = results.iter().map(|&ty| self.function.new_value(ty)).collect();
        let inst = Inst { op, args: args.into(), results: results.clone(), origin: self.origin() };
        self.function.blocks[self.block].insts.push(inst);
        results
    }

    /// Emits an operation with one result.
    pub fn value(&mut self, op: Op, args: &[Value], result: Type) -> Value {
        self.emit(op, args, &[result])[0]
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.value(Op::Unary(op), &[a], self.ty(a))
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.value(Op::Binary(op), &[a, b], self.ty(a))
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.value(Op::Compare(op), &[a, b], Type::Bool)
    }

    /// Emits nothing if the value has that type already.
    pub fn convert(&mut self, op: Convert, a: Value, to: Type) -> Value {
        if self.ty(a) == to { a } else { self.value(Op::Convert(op), &[a], to) }
    }

    /// Extends or truncates an integer.
    pub fn resize(&mut self, a: Value, to: Type, signed: bool) -> Value {
        let op = match to.bits() < self.ty(a).bits() {
            true => Convert::Truncate,
            false if signed => Convert::SignExtend,
            false => Convert::ZeroExtend,
        };
        self.convert(op, a, to)
    }

    pub fn fma(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.value(Op::Fma, &[a, b, c], self.ty(a))
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.value(Op::Select, &[condition, then, otherwise], self.ty(then))
    }

    pub fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.value(Op::PtrAdd, &[pointer, bytes], Type::Ptr)
    }

    /// Emits nothing for an offset of 0.
    pub fn displaced(&mut self, pointer: Value, offset: u64) -> Value {
        let bytes = self.int(Type::I64, offset as i64);
        if offset == 0 { pointer } else { self.ptr_add(pointer, bytes) }
    }

    /// The component at an index that need not be a constant, or the first if there is none at it.
    pub fn component_at(&mut self, components: &[Value], index: Value) -> Value {
        (1..components.len()).fold(components[0], |chosen, position| {
            let is_wanted = self.is_index(index, position);
            self.select(is_wanted, components[position], chosen)
        })
    }

    /// Whether an index into a vector names this component.
    pub fn is_index(&mut self, index: Value, position: usize) -> Value {
        let index = self.resize(index, Type::I32, false);
        let position = self.int(Type::I32, position as i64);
        self.compare(Compare::Eq, index, position)
    }

    pub fn query(&mut self, query: Query) -> Value {
        self.value(Op::Query(query), &[], query.result_type())
    }

    pub fn load(&mut self, access: Access, pointer: Value, ty: Type, count: usize) -> Values {
        self.emit(Op::Load(access), &[pointer], &[ty; 16][..count])
    }

    pub fn store(&mut self, access: Access, pointer: Value, components: &[Value]) {
        let args: Values = std::iter::once(pointer).chain(components.iter().copied()).collect();
        self.emit(Op::Store(access), &args, &[]);
    }

    pub fn guard(&mut self, hazard: Hazard, condition: Value, operands: &[Value]) {
        let args: Values = std::iter::once(condition).chain(operands.iter().copied()).collect();
        self.emit(Op::Guard(hazard), &args, &[]);
    }

    /// Guards an index into a row or a member array, of which the bounds of the allocation say nothing.
    pub fn guard_subscript(&mut self, index: Value, is_signed: bool, length: u32, is_member: bool) {
        let extended = |bits| if is_signed { self.ty(index).sign_extend(bits) as u64 } else { bits };
        if self.function.known_bits(index).is_some_and(|bits| extended(bits) < length.into()) {
            return;
        }
        let index = self.resize(index, Type::I32, is_signed);
        let end = self.int(Type::I32, length.into());
        let is_outside = self.compare(Compare::ULe, end, index);
        self.guard(Hazard::LeavesArray { length, is_member }, is_outside, &[index]);
    }

    /// Ends the work-item. The text completes "work-item 5 ...".
    pub fn trap(&mut self, what: &str) {
        let always = self.int(Type::Bool, 1);
        self.guard(Hazard::Trap(what.into()), always, &[]);
        self.emit(Op::Exit, &[], &[]);
    }

    /// Ends the current block. The cursor stays until `block` is set.
    pub fn terminate(&mut self, terminator: Terminator) {
        let end = self.origin();
        let block = &mut self.function.blocks[self.block];
        (block.terminator, block.end) = (terminator, end);
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge { to, args: args.into() }));
    }

    pub fn branch(&mut self, condition: Value, then: Block, otherwise: Block) {
        self.terminate(Terminator::Branch(condition, [then.into(), otherwise.into()]));
    }
}
