//! What both emitters can do, so that the rules for undefined bits are written once.

mod shadow;

use smallvec::SmallVec;
use wavegrind_ir::{Binary, Compare, Function, Inst, Op, Type, Unary};
use wavegrind_passes::replaced_operation;

/// A value, with its shadow if it may have undefined bits.
#[derive(Clone, Copy)]
pub struct Shadowed<Reg> {
    pub value: Reg,
    pub shadow: Option<Reg>,
}

/// Narrow integers are held zero-extended in 32 bits, and a `Bool` is 0 or all ones.
pub trait Arithmetic: Sized {
    /// A value in registers.
    type Reg: Copy;

    /// `from` is the type of the last operand.
    fn op(&mut self, op: &Op, args: &[Self::Reg], from: Type, to: Type) -> Self::Reg;

    fn constant(&mut self, ty: Type, bits: u64) -> Self::Reg;

    fn binary(&mut self, op: Binary, ty: Type, a: Self::Reg, b: Self::Reg) -> Self::Reg {
        self.op(&Op::Binary(op), &[a, b], ty, ty)
    }

    fn binary_with(&mut self, op: Binary, ty: Type, a: Self::Reg, bits: u64) -> Self::Reg {
        let b = self.constant(ty, bits);
        self.binary(op, ty, a, b)
    }

    fn not(&mut self, ty: Type, a: Self::Reg) -> Self::Reg {
        self.op(&Op::Unary(Unary::Not), &[a], ty, ty)
    }

    fn compare(&mut self, op: Compare, ty: Type, a: Self::Reg, b: Self::Reg) -> Self::Reg {
        self.op(&Op::Compare(op), &[a, b], ty, Type::Bool)
    }

    fn select(&mut self, ty: Type, condition: Self::Reg, a: Self::Reg, b: Self::Reg) -> Self::Reg {
        self.op(&Op::Select, &[condition, a, b], ty, ty)
    }

    /// A constant, which is wholly undefined if it is `tainted`.
    fn shadowed_constant(&mut self, ty: Type, bits: u64, tainted: bool) -> Shadowed<Self::Reg> {
        Shadowed { value: self.constant(ty, bits), shadow: tainted.then(|| self.constant(ty.as_integer(), ty.mask())) }
    }

    /// An arithmetic instruction's result, with its shadow if it is `tainted`.
    fn inst(
        &mut self,
        function: &Function,
        inst: &Inst,
        args: &[Shadowed<Self::Reg>],
        tainted: bool,
    ) -> Shadowed<Self::Reg> {
        let types: SmallVec<[Type; 3]> = inst.args.iter().map(|&arg| function.ty(arg)).collect();
        let values: SmallVec<[Self::Reg; 3]> = args.iter().map(|arg| arg.value).collect();
        let to = function.ty(inst.results[0]);
        let replaced = replaced_by(&inst.op).map(Op::Binary);
        let value = self.op(replaced.as_ref().unwrap_or(&inst.op), &values, types[types.len() - 1], to);
        // A function keeps a call's rule, so that findings are the same on every instruction set.
        Shadowed { value, shadow: tainted.then(|| shadow::of(self, &inst.op, args, &types, to)) }
    }

    /// `new` where `active` holds, and `old` in the other lanes.
    fn blend(
        &mut self,
        ty: Type,
        active: Self::Reg,
        new: Shadowed<Self::Reg>,
        old: Shadowed<Self::Reg>,
    ) -> Shadowed<Self::Reg> {
        let value = self.select(ty, active, new.value, old.value);
        let shadow = old.shadow.map(|old| {
            let shadow = new.shadow.unwrap_or_else(|| self.constant(ty.as_integer(), 0));
            self.select(ty.as_integer(), active, shadow, old)
        });
        Shadowed { value, shadow }
    }
}

/// The operation that a call stands for, if it is only a call because 128-bit vectors lack it.
pub fn replaced_by(op: &Op) -> Option<Binary> {
    match op {
        Op::Library(function) => replaced_operation(function),
        _ => None,
    }
}
