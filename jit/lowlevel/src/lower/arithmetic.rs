//! Arithmetic, comparisons and conversions, a component at a time.

use super::function::Emitter;
use crate::{Id, outcome, types};
use anyhow::{Result, ensure};
use wavegrind_builtins::{convert_scalar, operators, suspects};
use wavegrind_ir::{Binary, Builder, CType, Compare, Convert, Scalar, Type, Unary, Value, Values};

impl Emitter<'_, '_> {
    fn each(&mut self, a: Id, mut map: impl FnMut(&mut Builder, Value) -> Value) -> Result<Values> {
        Ok(self.values(a)?.into_iter().map(|a| map(&mut self.builder, a)).collect())
    }

    pub fn pairwise(
        &mut self,
        a: Id,
        b: Id,
        mut map: impl FnMut(&mut Builder, Value, Value) -> Value,
    ) -> Result<Values> {
        let a = self.values(a)?;
        let b = self.values(b)?;
        let are_alike = a.iter().map(|&a| self.builder.ty(a)).eq(b.iter().map(|&b| self.builder.ty(b)));
        ensure!(are_alike, "two operands differ in type");
        Ok(a.into_iter().zip(b).map(|(a, b)| map(&mut self.builder, a, b)).collect())
    }

    pub fn is_not_zero(&mut self, value: Value) -> Value {
        let zero = self.builder.int(self.builder.ty(value), 0);
        self.builder.compare(Compare::Ne, value, zero)
    }

    /// `must_fit` says that the source's operation is signed.
    pub fn binary(&mut self, op: Binary, a: Id, b: Id, must_fit: bool) -> Result<Values> {
        let scalar = types::scalar(self.ty(a))?;
        let guards = self.lowering.settings.guards_suspects && self.source.is_unoptimised && scalar.size() >= 4;
        let op = match op {
            Binary::Add | Binary::Sub if scalar == Scalar::Bool => Binary::Xor,
            Binary::Mul if scalar == Scalar::Bool => Binary::And,
            op => op,
        };
        self.pairwise(a, b, |builder, a, b| {
            let result = operators::binary(builder, op, a, b, scalar);
            match op {
                _ if !guards => {}
                Binary::Shl | Binary::LShr | Binary::AShr => suspects::shift(builder, result, b),
                Binary::FDiv => suspects::new_nan(builder, "/".into(), result, &[a, b]),
                Binary::SDiv | Binary::SRem => suspects::signed(builder, op, a, b, result),
                _ if must_fit => suspects::signed(builder, op, a, b, result),
                _ => {}
            }
            result
        })
    }

    pub fn negate(&mut self, a: Id) -> Result<Values> {
        let scalar = types::scalar(self.ty(a))?;
        self.each(a, |builder, a| operators::negate(builder, a, scalar))
    }

    pub fn not(&mut self, a: Id) -> Result<Values> {
        self.each(a, |builder, a| builder.unary(Unary::Not, a))
    }

    pub fn compare_floats(&mut self, outcomes: u8, a: Id, b: Id) -> Result<Values> {
        let scalar = types::scalar(self.ty(a))?;
        self.pairwise(a, b, |builder, a, b| {
            let a = operators::widened(builder, a, scalar);
            let b = operators::widened(builder, b, scalar);
            compare_floats(builder, outcomes & 15, a, b)
        })
    }

    pub fn convert(&mut self, a: Id, to: &CType, is_signed: bool) -> Result<Values> {
        let is_pointer = |ty: &CType| matches!(ty, CType::Pointer(_));
        let number = |ty| if is_pointer(ty) { Ok(Scalar::ULong) } else { types::scalar(ty) };
        let from = self.ty(a);
        let from_number = types::with_sign(number(from)?, is_signed);
        let to_number = types::with_sign(number(to)?, is_signed);
        self.each(a, |builder, a| {
            let a = if is_pointer(from) { builder.convert(Convert::PtrToInt, a, Type::I64) } else { a };
            let converted = convert_number(builder, a, from_number, to_number, is_signed);
            if is_pointer(to) { builder.convert(Convert::IntToPtr, converted, Type::Ptr) } else { converted }
        })
    }

    pub fn reinterpret(&mut self, a: Id, result: Id) -> Result<Values> {
        let values = self.values(a)?;
        let wanted = types::leaves(self.ty(result))?;
        if let CType::Pointer(_) = self.ty(result) {
            self.pass_facts_on(a, result);
        }
        if values.iter().map(|&value| self.builder.ty(value)).eq(wanted.iter().copied()) {
            return Ok(values);
        }
        let have_parts = self.ty(a).is_aggregate() || self.ty(result).is_aggregate();
        let given_bits: u32 = values.iter().map(|&value| self.builder.ty(value).bits()).sum();
        let are_alike = !have_parts && given_bits == wanted.iter().map(|ty| ty.bits()).sum();
        ensure!(are_alike, "`{}` cannot be taken as `{}`", self.ty(a), self.ty(result));
        let integers = Values::from_iter(values.iter().map(|&value| self.bits_of(value)));
        let integers = regroup(&mut self.builder, &integers, wanted[0].as_integer());
        Ok(integers.into_iter().map(|bits| self.value_with_bits(bits, wanted[0])).collect())
    }

    /// The integer with the same bits.
    pub fn bits_of(&mut self, value: Value) -> Value {
        let ty = self.builder.ty(value);
        self.builder.convert(if ty == Type::Ptr { Convert::PtrToInt } else { Convert::Bitcast }, value, ty.as_integer())
    }

    pub fn value_with_bits(&mut self, bits: Value, ty: Type) -> Value {
        self.builder.convert(if ty == Type::Ptr { Convert::IntToPtr } else { Convert::Bitcast }, bits, ty)
    }

    pub fn select(&mut self, condition: Id, a: Id, b: Id) -> Result<Values> {
        let conditions = self.values(condition)?;
        ensure!(!conditions.is_empty(), "a selection has no condition");
        // One condition may serve all components.
        let mut in_turn = conditions.iter().copied().cycle();
        self.pairwise(a, b, |builder, a, b| builder.select(in_turn.next().unwrap_or(conditions[0]), a, b))
    }
}

fn compare_floats(builder: &mut Builder, outcomes: u8, a: Value, b: Value) -> Value {
    use outcome::{EQUAL, GREATER, LESS, UNORDERED};
    let either = |builder: &mut Builder, one: u8, other: u8| {
        let one = compare_floats(builder, one, a, b);
        let other = compare_floats(builder, other, a, b);
        builder.binary(Binary::Or, one, other)
    };
    match outcomes {
        0 => builder.int(Type::Bool, 0),
        EQUAL => builder.compare(Compare::FEq, a, b),
        LESS => builder.compare(Compare::FLt, a, b),
        GREATER => builder.compare(Compare::FLt, b, a),
        _ if outcomes == LESS | EQUAL => builder.compare(Compare::FLe, a, b),
        _ if outcomes == GREATER | EQUAL => builder.compare(Compare::FLe, b, a),
        _ if outcomes == LESS | GREATER => either(builder, LESS, GREATER),
        _ if outcomes == LESS | EQUAL | GREATER => either(builder, LESS | EQUAL, GREATER),
        _ if outcomes == LESS | GREATER | UNORDERED => builder.compare(Compare::FNe, a, b),
        _ => {
            let opposite = compare_floats(builder, !outcomes & (LESS | EQUAL | GREATER), a, b);
            builder.unary(Unary::Not, opposite)
        }
    }
}

fn convert_number(builder: &mut Builder, a: Value, from: Scalar, to: Scalar, is_signed: bool) -> Value {
    match (from, to) {
        _ if from == to => a,
        (Scalar::Bool, _) if is_signed => {
            let extended = builder.resize(a, Type::I32, true);
            convert_scalar(builder, extended, Scalar::Int, if to.is_float() { to } else { types::with_sign(to, true) })
        }
        (_, Scalar::Bool) if !from.is_float() => lowest_bit(builder, a),
        _ => convert_scalar(builder, a, from, to),
    }
}

fn lowest_bit(builder: &mut Builder, integer: Value) -> Value {
    let [zero, one] = [0, 1].map(|bits| builder.int(builder.ty(integer), bits));
    let bit = builder.binary(Binary::And, integer, one);
    builder.compare(Compare::Ne, bit, zero)
}

/// The bits of some integers of one type, as integers of another. The first are the lowest.
fn regroup(builder: &mut Builder, integers: &[Value], to: Type) -> Values {
    let from = builder.ty(integers[0]);
    let mut regrouped = Values::new();
    if from.bits() <= to.bits() {
        for parts in integers.chunks((to.bits() / from.bits()) as usize) {
            let mut whole = builder.resize(parts[0], to, false);
            for (&part, index) in parts.iter().zip(0..).skip(1) {
                let part = builder.resize(part, to, false);
                let distance = builder.int(to, index * i64::from(from.bits()));
                let placed = builder.binary(Binary::Shl, part, distance);
                whole = builder.binary(Binary::Or, whole, placed);
            }
            regrouped.push(whole);
        }
        return regrouped;
    }
    for &whole in integers {
        for start in (0..from.bits()).step_by(to.bits() as usize) {
            let distance = builder.int(from, start.into());
            let lowered = builder.binary(Binary::LShr, whole, distance);
            regrouped.push(if to == Type::Bool {
                lowest_bit(builder, lowered)
            } else {
                builder.resize(lowered, to, false)
            });
        }
    }
    regrouped
}
