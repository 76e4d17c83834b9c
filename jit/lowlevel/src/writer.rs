//! Appends to a program.

use crate::types::{self, BOOL, UINT};
use crate::*;
use anyhow::{Context, Result};
use cranelift_entity::PrimaryMap;
use wavegrind_ir::{Binary, CType, Compare, Scalar};

/// A cursor at the end of one block. Outside a block, what it emits is a constant expression.
pub struct Writer<'a> {
    pub program: Program<'a>,
    /// Those of the function that is being read.
    pub blocks: PrimaryMap<Label, Block>,
    pub block: Option<Label>,
    pub at: Option<Location>,
}

impl<'a> Writer<'a> {
    pub fn new(reader: FileReader<'a>) -> Self {
        let program = Program {
            values: PrimaryMap::new(),
            functions: PrimaryMap::new(),
            variables: PrimaryMap::new(),
            kernels: Vec::new(),
            files: Files::new(reader),
            scopes: PrimaryMap::new(),
            inlined_calls: PrimaryMap::new(),
        };
        Self { program, blocks: PrimaryMap::new(), block: None, at: None }
    }

    pub fn ty(&self, id: Id) -> &CType {
        &self.program.values[id].ty
    }

    /// A value that a parameter or an instruction is to define.
    pub fn value(&mut self, ty: CType) -> Id {
        self.program.values.push(ValueData { ty, constant: None })
    }

    pub fn constant(&mut self, ty: CType, constant: Constant) -> Id {
        self.program.values.push(ValueData { ty, constant: Some(constant) })
    }

    /// A constant with these bits in each component.
    pub fn bits(&mut self, ty: &CType, bits: u64) -> Id {
        match *ty {
            CType::Vector(scalar, count) => {
                let component = self.bits(&CType::Scalar(scalar), bits);
                self.constant(ty.clone(), Constant::Composite(vec![component; count.into()]))
            }
            CType::Scalar(scalar) => self.constant(ty.clone(), Constant::Bits(bits & scalar.value_type().mask())),
            _ => self.constant(ty.clone(), Constant::Bits(bits)),
        }
    }

    pub fn uint(&mut self, value: u32) -> Id {
        self.bits(&UINT, value.into())
    }

    pub fn new_block(&mut self) -> Label {
        self.blocks.push(Block { instructions: Vec::new(), terminator: None, end: None })
    }

    /// The last instruction so far of the present block.
    pub fn last(&self) -> Option<&Instruction> {
        self.blocks[self.block?].instructions.last()
    }

    /// What the present block has last stored through a pointer.
    pub fn last_stored(&self, pointer: Id) -> Option<Id> {
        /// A compiler stores a parameter just before it describes it.
        const REACH: usize = 8;
        let mut recent = self.blocks[self.block?].instructions.iter().rev().take(REACH);
        recent.find(|own| matches!(own.op, Op::Store(_)) && own.args[0] == pointer).map(|store| store.args[1])
    }

    pub fn emit(&mut self, op: Op, args: &[Id], ty: CType) -> Id {
        if let Some(bits) = self.fold(&op, args, &ty) {
            return self.bits(&ty, bits);
        }
        let Some(block) = self.block else { return self.constant(ty, Constant::Expression(op, args.into())) };
        let result = self.value(ty);
        self.blocks[block].instructions.push(Instruction { op, args: args.into(), result, at: self.at });
        result
    }

    /// Emits an operation with no result.
    pub fn effect(&mut self, op: Op, args: &[Id]) -> Id {
        self.emit(op, args, CType::Void)
    }

    /// Defines a value that was mentioned before its definition.
    pub fn define(&mut self, mentioned: Id, value: Id) -> Result<()> {
        let instruction = Instruction { op: Op::Reinterpret, args: [value][..].into(), result: mentioned, at: self.at };
        self.blocks[self.block.context("an instruction lies outside any block")?].instructions.push(instruction);
        Ok(())
    }

    pub fn terminate(&mut self, terminator: Terminator) -> Result<()> {
        let block = &mut self.blocks[self.block.take().context("a block ends twice")?];
        block.terminator = Some(terminator);
        block.end = self.at;
        Ok(())
    }

    /// Gives the blocks so far to a function.
    pub fn end_function(&mut self, function: FunctionId) {
        self.program.functions[function].blocks = std::mem::take(&mut self.blocks);
        self.block = None;
        self.at = None;
    }

    /// Ends a function that cannot be read. That is an error only if a kernel reaches it.
    pub fn abandon_function(&mut self, function: FunctionId, error: &anyhow::Error) {
        self.blocks.clear();
        self.block = Some(self.new_block());
        self.effect(Op::Refusal(format!("{error:#}")), &[]);
        self.end_function(function);
    }

    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.emit(Op::Binary(op), &[a, b], self.ty(a).clone())
    }

    pub fn binary_with(&mut self, op: Binary, a: Id, bits: u64) -> Id {
        let b = self.bits(&self.ty(a).clone(), bits);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, op: Compare, a: Id, b: Id) -> Id {
        self.emit(Op::Compare(op), &[a, b], types::shaped(Scalar::Bool, self.ty(a)))
    }

    pub fn compare_with(&mut self, op: Compare, a: Id, bits: u64) -> Id {
        let b = self.bits(&self.ty(a).clone(), bits);
        self.compare(op, a, b)
    }

    pub fn select(&mut self, condition: Id, a: Id, b: Id) -> Id {
        self.emit(Op::Select, &[condition, a, b], self.ty(a).clone())
    }

    pub fn extract(&mut self, composite: Id, index: u32) -> Result<Id> {
        let ty = types::part(self.ty(composite), index.into())?.0.clone();
        Ok(self.emit(Op::Extract(vec![index]), &[composite], ty))
    }

    pub fn reinterpret(&mut self, id: Id, ty: CType) -> Id {
        if *self.ty(id) == ty { id } else { self.emit(Op::Reinterpret, &[id], ty) }
    }

    /// Converts a number, taking integers as unsigned.
    pub fn convert(&mut self, id: Id, ty: CType) -> Id {
        if *self.ty(id) == ty { id } else { self.emit(Op::Convert { is_signed: false }, &[id], ty) }
    }

    /// The same value with a sign, for a built-in. One that is no integer stays as it is.
    pub fn signed(&mut self, id: Id) -> Id {
        let Ok(scalar) = types::scalar(self.ty(id)) else { return id };
        self.reinterpret(id, types::shaped(types::with_sign(scalar, true), self.ty(id)))
    }

    /// The same pointer with another pointee, for a built-in.
    pub fn pointing_at(&mut self, pointer: Id, pointee: CType) -> Result<Id> {
        let space = types::space(self.ty(pointer))?;
        Ok(self.reinterpret(pointer, types::pointer(pointee, space)))
    }

    pub fn builtin(&mut self, name: &str, args: &[Id], ty: CType) -> Id {
        self.emit(Op::Builtin(name.into()), args, ty)
    }

    /// The pair of a wrapped sum, difference or product, and whether that is not exact.
    pub fn with_overflow(&mut self, op: Binary, is_signed: bool, a: Id, b: Id) -> [Id; 2] {
        let result = self.binary(op, a, b);
        let less = if is_signed { Compare::SLt } else { Compare::ULt };
        let overflows = match op {
            Binary::Mul => {
                let high = self.binary(if is_signed { Binary::SMulHigh } else { Binary::UMulHigh }, a, b);
                let is_negative = self.compare_with(less, result, 0);
                let sign = self.emit(Op::Convert { is_signed: true }, &[is_negative], self.ty(a).clone());
                self.compare(Compare::Ne, high, sign)
            }
            _ => {
                let [low, high] = if op == Binary::Add { [result, a] } else { [a, result] };
                let has_fallen = self.compare(less, low, high);
                let should_fall = self.compare_with(less, b, 0);
                self.binary(Binary::Xor, has_fallen, should_fall)
            }
        };
        [result, overflows]
    }

    /// Enough for the lengths of arrays, and for the orders and scopes of atomics.
    fn fold(&self, op: &Op, args: &[Id], ty: &CType) -> Option<u64> {
        let is_integer = |ty: &CType| matches!(ty, CType::Scalar(scalar) if !scalar.is_float());
        let known = |index: usize| self.program.known_bits(*args.get(index).filter(|&&id| is_integer(self.ty(id)))?);
        let a = known(0).filter(|_| is_integer(ty))?;
        Some(match op {
            Op::Convert { is_signed: true } => types::scalar(self.ty(args[0])).ok()?.value_type().sign_extend(a) as u64,
            Op::Convert { .. } | Op::Reinterpret => a,
            Op::Select => known(if a != 0 { 1 } else { 2 })?,
            Op::Compare(Compare::Eq) if *ty == BOOL => (a == known(1)?).into(),
            Op::Compare(Compare::Ne) if *ty == BOOL => (a != known(1)?).into(),
            Op::Binary(op) => {
                let b = known(1)?;
                let count = || Some(b).filter(|&count| Some(count / 8) < types::size(ty).ok());
                match op {
                    Binary::Add => a.wrapping_add(b),
                    Binary::Sub => a.wrapping_sub(b),
                    Binary::Mul => a.wrapping_mul(b),
                    Binary::UDiv => a.checked_div(b)?,
                    Binary::And => a & b,
                    Binary::Or => a | b,
                    Binary::Xor => a ^ b,
                    Binary::Shl => a << count()?,
                    Binary::LShr => a >> count()?,
                    _ => return None,
                }
            }
            _ => return None,
        })
    }
}

impl Program<'_> {
    /// Those of a constant that has no parts.
    pub fn known_bits(&self, id: Id) -> Option<u64> {
        match self.values[id].constant {
            Some(Constant::Bits(bits)) => Some(bits),
            Some(Constant::Zero) => Some(0),
            _ => None,
        }
    }
}
