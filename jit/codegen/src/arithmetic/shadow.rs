//! How undefined bits pass through arithmetic. A set shadow bit is an undefined bit.
//!
//! Bitwise operations, shifts, selects and comparisons of integers are exact. Carries spread upwards, and
//! anything else makes its whole result undefined.

use super::{Arithmetic, Shadowed};
use wavegrind_ir::{Binary, Compare, Convert, Op, Type, Unary};

/// The shadow of an operation's result. `types` are the operands'.
pub fn of<A: Arithmetic>(arithmetic: &mut A, op: &Op, args: &[Shadowed<A::Reg>], types: &[Type], to: Type) -> A::Reg {
    arithmetic.shadow(op, args, types, to)
}

impl<A: Arithmetic> Rules for A {}

trait Rules: Arithmetic {
    fn shadow(&mut self, op: &Op, args: &[Shadowed<Self::Reg>], types: &[Type], to: Type) -> Self::Reg {
        use Binary::*;
        let from = types[types.len() - 1].as_integer();
        let ty = to.as_integer();
        match (op, args) {
            (Op::Unary(Unary::Not | Unary::FNeg | Unary::FAbs) | Op::Convert(Convert::Bitcast) | Op::Spread, &[a]) => {
                self.shadow_or_zero(a, ty)
            }
            (Op::CanonicalNan, &[a, ..]) => self.shadow_or_zero(a, ty),
            (Op::Convert(Convert::ZeroExtend | Convert::SignExtend | Convert::Truncate), &[a]) => {
                let shadow = self.shadow_or_zero(a, from);
                self.op(op, &[shadow], from, ty)
            }
            (&Op::Binary(op @ (And | Or)), &[a, b]) => self.of_and_or(op, ty, a, b),
            (Op::Binary(Xor), &[a, b]) => self.either(ty, a, b),
            (Op::Binary(Shl | LShr | AShr | RotateLeft), &[a, count]) => {
                let shadow = self.shadow_or_zero(a, ty);
                let shifted = self.op(op, &[shadow, count.value], ty, ty);
                let unknown_count = self.spoil(&[count], &[ty], ty);
                self.binary(Or, ty, shifted, unknown_count)
            }
            (Op::Binary(Add | Sub | Mul) | Op::PtrAdd | Op::PtrDiff, &[a, b]) => self.of_carries(op, ty, a, b),
            (Op::Compare(Compare::Eq | Compare::Ne), &[a, b]) => self.of_equality(from, a, b),
            (&Op::Compare(op @ (Compare::ULt | Compare::ULe | Compare::SLt | Compare::SLe)), &[a, b]) => {
                self.of_order(op, from, a, b)
            }
            (Op::Select, &[condition, a, b]) => self.of_select(ty, condition, a, b),
            _ => self.spoil(args, types, ty),
        }
    }

    /// A defined 0 decides an `and`, and a defined 1 an `or`.
    fn of_and_or(&mut self, op: Binary, ty: Type, a: Shadowed<Self::Reg>, b: Shadowed<Self::Reg>) -> Self::Reg {
        let either = self.either(ty, a, b);
        let [a, b] = [a, b].map(|side| {
            let passes = if op == Binary::And { side.value } else { self.not(ty, side.value) };
            side.shadow.map_or(passes, |shadow| self.binary(Binary::Or, ty, passes, shadow))
        });
        let both_pass = self.binary(Binary::And, ty, a, b);
        self.binary(Binary::And, ty, either, both_pass)
    }

    /// Each bit from the lowest undefined one upwards.
    fn of_carries(&mut self, op: &Op, ty: Type, a: Shadowed<Self::Reg>, b: Shadowed<Self::Reg>) -> Self::Reg {
        let either = self.either(ty, a, b);
        let zero = self.constant(ty, 0);
        let upwards = self.binary(Binary::Sub, ty, zero, either);
        let mut carried = self.binary(Binary::Or, ty, either, upwards);
        // A defined zero factor gives a defined product.
        for factor in [a, b].into_iter().filter(|_| *op == Op::Binary(Binary::Mul)) {
            let possible =
                factor.shadow.map_or(factor.value, |shadow| self.binary(Binary::Or, ty, factor.value, shadow));
            let is_zero = self.compare(Compare::Eq, ty, possible, zero);
            carried = self.select(ty, is_zero, zero, carried);
        }
        carried
    }

    /// One defined bit that differs decides it.
    fn of_equality(&mut self, from: Type, a: Shadowed<Self::Reg>, b: Shadowed<Self::Reg>) -> Self::Reg {
        let either = self.either(from, a, b);
        let zero = self.constant(from, 0);
        let differing = self.binary(Binary::Xor, from, a.value, b.value);
        let defined = self.not(from, either);
        let known_to_differ = self.binary(Binary::And, from, differing, defined);
        let open = self.compare(Compare::Eq, from, known_to_differ, zero);
        let any = self.compare(Compare::Ne, from, either, zero);
        self.binary(Binary::And, Type::Bool, open, any)
    }

    /// It is defined if no choice of the undefined bits would change it.
    fn of_order(&mut self, op: Compare, from: Type, a: Shadowed<Self::Reg>, b: Shadowed<Self::Reg>) -> Self::Reg {
        let is_signed = matches!(op, Compare::SLt | Compare::SLe);
        let [(a_least, a_most), (b_least, b_most)] = [a, b].map(|side| self.extremes(side, from, is_signed));
        let may_hold = self.compare(op, from, a_least, b_most);
        let must_hold = self.compare(op, from, a_most, b_least);
        self.binary(Binary::Xor, Type::Bool, may_hold, must_hold)
    }

    /// With an undefined condition, only the bits that both sides share are defined.
    fn of_select(
        &mut self,
        ty: Type,
        condition: Shadowed<Self::Reg>,
        a: Shadowed<Self::Reg>,
        b: Shadowed<Self::Reg>,
    ) -> Self::Reg {
        let [then, otherwise] = [a, b].map(|side| self.shadow_or_zero(side, ty));
        let chosen = self.select(ty, condition.value, then, otherwise);
        let Some(undecided) = condition.shadow else { return chosen };
        let either = self.either(ty, a, b);
        let differing = self.binary(Binary::Xor, ty, a.value, b.value);
        let unknown = self.binary(Binary::Or, ty, either, differing);
        self.select(ty, undecided, unknown, chosen)
    }

    /// The least and the greatest number that its undefined bits could make an integer.
    fn extremes(&mut self, of: Shadowed<Self::Reg>, ty: Type, is_signed: bool) -> (Self::Reg, Self::Reg) {
        let Some(shadow) = of.shadow else { return (of.value, of.value) };
        let all_set = self.binary(Binary::Or, ty, of.value, shadow);
        let sign = u64::from(is_signed) << (ty.bits() - 1);
        let open_sign = self.binary_with(Binary::And, ty, shadow, sign);
        let most = self.binary(Binary::Xor, ty, all_set, open_sign);
        (self.binary(Binary::Xor, ty, most, shadow), most)
    }

    fn shadow_or_zero(&mut self, of: Shadowed<Self::Reg>, ty: Type) -> Self::Reg {
        of.shadow.unwrap_or_else(|| self.constant(ty, 0))
    }

    fn either(&mut self, ty: Type, a: Shadowed<Self::Reg>, b: Shadowed<Self::Reg>) -> Self::Reg {
        match (a.shadow, b.shadow) {
            (Some(a), Some(b)) => self.binary(Binary::Or, ty, a, b),
            (a, b) => a.or(b).unwrap_or_else(|| self.constant(ty, 0)),
        }
    }

    /// All of `ty`'s bits where any operand has an undefined one. The operands have one type.
    fn spoil(&mut self, args: &[Shadowed<Self::Reg>], types: &[Type], ty: Type) -> Self::Reg {
        let from = types[0].as_integer();
        let shadows = args.iter().filter_map(|arg| arg.shadow);
        let Some(all) = shadows.reduce(|a, b| self.binary(Binary::Or, from, a, b)) else { return self.constant(ty, 0) };
        let zero = self.constant(from, 0);
        let any = self.compare(Compare::Ne, from, all, zero);
        if ty == Type::Bool { any } else { self.op(&Op::Convert(Convert::SignExtend), &[any], Type::Bool, ty) }
    }
}
