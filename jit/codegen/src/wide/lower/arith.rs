//! The IR's arithmetic as vector instructions. It gives the bits of [`wavegrind_passes::evaluate`].

use crate::arithmetic::Arithmetic;
use crate::wide::opcodes::Opcode;
use crate::wide::program::{Constant, Id, Kind, Program};
use crate::width::Width;
use smallvec::SmallVec;
use wavegrind_ir::{Binary, Compare, Convert, Op, Type, Unary};

/// One vector of lanes. Wide lanes take two, of which `low` has the first half.
#[derive(Clone, Copy)]
pub struct Vectors {
    pub low: Id,
    pub high: Option<Id>,
}

impl From<Id> for Vectors {
    fn from(low: Id) -> Self {
        Self { low, high: None }
    }
}

impl Vectors {
    pub fn pair(low: Id, high: Id) -> Self {
        Self { low, high: Some(high) }
    }

    /// For lanes that are all the same.
    pub fn alike(low: Id, is_wide: bool) -> Self {
        Self { low, high: is_wide.then_some(low) }
    }

    pub fn upper(self) -> Id {
        self.high.unwrap_or(self.low)
    }

    pub fn map(self, mut change: impl FnMut(Id) -> Id) -> Self {
        Self { low: change(self.low), high: self.high.map(change) }
    }
}

/// Immediates of the comparisons of floats.
const EQUAL: u8 = 0;
const LESS: u8 = 1;
const LESS_OR_EQUAL: u8 = 2;
const UNORDERED: u8 = 3;
const NOT_EQUAL: u8 = 4;

/// The truth table of `a ? b : c`.
const CHOICE: u8 = 0xca;
const ALL_BITS: u64 = u64::MAX;

impl Arithmetic for Program {
    type Reg = Vectors;

    fn constant(&mut self, ty: Type, bits: u64) -> Vectors {
        let bits = if ty == Type::Bool { bits.wrapping_neg() } else { bits };
        let repeated = if ty.is_wide() { bits } else { u64::from(bits as u32) * 0x1_0000_0001 };
        Vectors::alike(self.table(Constant::Repeated(repeated)), ty.is_wide())
    }

    fn op(&mut self, op: &Op, args: &[Vectors], from: Type, to: Type) -> Vectors {
        let result = match (op, args) {
            (&Op::Unary(op), &[a]) => Some(self.unary(op, to, a)),
            (&Op::Binary(op), &[a, b]) => self.try_binary(op, to, a, b),
            (&Op::Compare(op), &[a, b]) => Some(self.comparison(op, from, a, b)),
            (&Op::Convert(op), &[a]) => self.convert(op, from, to, a),
            (Op::Fma, &[a, b, c]) => Some(self.each([Opcode::Fma32, Opcode::Fma64], &[c, a, b])),
            (Op::Select, &[condition, a, b]) => Some(self.choose(condition, a, b)),
            (Op::PtrAdd, &[a, b]) => self.try_binary(Binary::Add, Type::I64, a, b),
            (Op::PtrDiff, &[a, b]) => self.try_binary(Binary::Sub, Type::I64, a, b),
            (Op::CanonicalNan, &[a]) => Some(self.canonical_nan(to, a)),
            (Op::CanonicalNan, &[a, is_computed]) => {
                let canonical = self.canonical_nan(to, a);
                Some(self.choose(is_computed, canonical, a))
            }
            (Op::Spread, &[a]) => Some(a),
            _ => None,
        };
        result.unwrap_or_else(|| {
            self.is_incomplete = true;
            self.constant(to, 0)
        })
    }
}

impl Program {
    /// Applies the first opcode to narrow lanes, or the second to each half of wide ones.
    pub(super) fn each(&mut self, opcodes: [Opcode; 2], args: &[Vectors]) -> Vectors {
        self.each_with(opcodes, args, None)
    }

    fn each_with(&mut self, opcodes: [Opcode; 2], args: &[Vectors], immediate: Option<u8>) -> Vectors {
        let opcode = opcodes[usize::from(args[0].high.is_some())];
        let mut apply = |half: fn(&Vectors) -> Id| {
            self.compute_with(opcode, &SmallVec::<[Id; 3]>::from_iter(args.iter().map(half)), immediate)
        };
        Vectors { low: apply(|arg| arg.low), high: args[0].high.map(|_| apply(|arg| arg.upper())) }
    }

    pub(super) fn bitwise(&mut self, opcode: Opcode, a: Vectors, b: Vectors) -> Vectors {
        self.each([opcode; 2], &[a, b])
    }

    fn invert(&mut self, a: Vectors) -> Vectors {
        let ones = self.table(Constant::Repeated(ALL_BITS));
        a.map(|id| self.inverse_of(id).unwrap_or_else(|| self.compute(Opcode::Xor, &[id, ones])))
    }

    /// What a node inverts, if that is all that it does.
    fn inverse_of(&self, id: Id) -> Option<Id> {
        let node = &self.nodes[id];
        let inverts =
            node.kind == Kind::Compute(Opcode::Xor, None) && self.repeated_bits(node.inputs[1]) == Some(ALL_BITS);
        inverts.then(|| node.inputs[0])
    }

    fn choose(&mut self, condition: Vectors, a: Vectors, b: Vectors) -> Vectors {
        if let Some(opposite) = self.inverse_of(condition.low) {
            return self.choose(opposite.into(), b, a);
        }
        let condition = if a.high.is_some() { self.widen(Opcode::SignExtend32, condition.low) } else { condition };
        self.merge(condition, a, b)
    }

    /// As a select, with a condition as wide as the lanes.
    pub(super) fn merge(&mut self, condition: Vectors, a: Vectors, b: Vectors) -> Vectors {
        match self.width {
            Width::Avx2 => self.each([Opcode::Blend; 2], &[b, a, condition]),
            Width::Avx512 => self.each_with([Opcode::Ternary; 2], &[condition, a, b], Some(CHOICE)),
        }
    }

    fn compare_floats(&mut self, predicate: u8, a: Vectors, b: Vectors) -> Vectors {
        self.each_with([Opcode::FCompare32, Opcode::FCompare64], &[a, b], Some(predicate))
    }

    /// This and the next three give conditions as wide as the lanes.
    pub(super) fn is_nan(&mut self, a: Vectors) -> Vectors {
        self.compare_floats(UNORDERED, a, a)
    }

    pub(super) fn is_at_least(&mut self, a: Vectors, bound: Vectors) -> Vectors {
        self.compare_floats(LESS_OR_EQUAL, bound, a)
    }

    pub(super) fn is_negative(&mut self, ty: Type, a: Vectors) -> Vectors {
        let zero = self.constant(ty, 0);
        self.is_less(ty, true, a, zero)
    }

    pub(super) fn is_less(&mut self, ty: Type, is_signed: bool, a: Vectors, b: Vectors) -> Vectors {
        let lane = if ty.is_wide() { Type::I64 } else { Type::I32 };
        let sign = 1 << (lane.bits() - 1);
        let [a, b] = [a, b].map(|side| if is_signed { side } else { self.binary_with(Binary::Xor, lane, side, sign) });
        self.each([Opcode::Greater32, Opcode::Greater64], &[b, a])
    }

    fn canonical_nan(&mut self, ty: Type, a: Vectors) -> Vectors {
        let is_nan = self.is_nan(a);
        let nan = self.constant(ty, ty.canonical_nan());
        self.merge(is_nan, nan, a)
    }

    fn comparison(&mut self, op: Compare, ty: Type, a: Vectors, b: Vectors) -> Vectors {
        use Compare::*;
        let holds = match op {
            Eq | Ne => self.each([Opcode::Equal32, Opcode::Equal64], &[a, b]),
            ULt | SLt => self.is_less(ty, op == SLt, a, b),
            ULe | SLe => self.is_less(ty, op == SLe, b, a),
            FEq => self.compare_floats(EQUAL, a, b),
            FNe => self.compare_floats(NOT_EQUAL, a, b),
            FLt => self.compare_floats(LESS, a, b),
            FLe => self.compare_floats(LESS_OR_EQUAL, a, b),
        };
        let holds = self.low_words(holds);
        if matches!(op, Ne | ULe | SLe) { self.invert(holds) } else { holds }
    }

    fn unary(&mut self, op: Unary, ty: Type, a: Vectors) -> Vectors {
        const NO_EXCEPTIONS: u8 = 8;
        let round = |this: &mut Self, mode| {
            this.each_with([Opcode::Round32, Opcode::Round64], &[a], Some(NO_EXCEPTIONS | mode))
        };
        let sign = 1 << (ty.bits() - 1);
        match op {
            Unary::Not => self.invert(a),
            Unary::FNeg => self.binary_with(Binary::Xor, ty, a, sign),
            Unary::FAbs => self.binary_with(Binary::And, ty, a, sign - 1),
            Unary::Sqrt => self.each([Opcode::Sqrt32, Opcode::Sqrt64], &[a]),
            Unary::RoundEven => round(self, 0),
            Unary::Floor => round(self, 1),
            Unary::Ceil => round(self, 2),
            Unary::Trunc => round(self, 3),
            Unary::FlushDenormal => {
                let exponent = self.binary_with(Binary::And, Type::I32, a, f32::INFINITY.to_bits().into());
                let zero = self.constant(Type::I32, 0);
                let is_tiny = self.compare(Compare::Eq, Type::I32, exponent, zero);
                let magnitude = self.binary_with(Binary::LShr, Type::I32, is_tiny, 1);
                self.bitwise(Opcode::AndNot, magnitude, a)
            }
            Unary::Popcount => self.popcount(ty, a),
            Unary::TrailingZeros => {
                let below = self.binary_with(Binary::Sub, ty, a, 1);
                let trailing = self.bitwise(Opcode::AndNot, a, below);
                self.popcount(ty, trailing)
            }
            Unary::LeadingZeros => {
                let smeared = (0..ty.bits().ilog2()).fold(a, |bits, round| {
                    let shifted = self.binary_with(Binary::LShr, ty, bits, 1 << round);
                    self.bitwise(Opcode::Or, bits, shifted)
                });
                let leading = self.invert(smeared);
                self.popcount(ty, leading)
            }
        }
    }

    /// Each round adds neighbouring fields into fields twice as wide.
    fn popcount(&mut self, ty: Type, a: Vectors) -> Vectors {
        (0..ty.bits().ilog2()).fold(a, |counts, round| {
            let field = 1 << round;
            let even_fields = u64::MAX / ((1 << field) + 1);
            let odd = self.binary_with(Binary::LShr, ty, counts, field);
            let [even, odd] = [counts, odd].map(|side| self.binary_with(Binary::And, ty, side, even_fields));
            self.binary(Binary::Add, ty, even, odd)
        })
    }

    fn try_binary(&mut self, op: Binary, ty: Type, a: Vectors, b: Vectors) -> Option<Vectors> {
        use Binary::*;
        let opcodes = match (op, ty.is_wide()) {
            (Add | Sub | Or | Xor, _) if self.repeated_bits(b.low) == Some(0) => return Some(a),
            (Add, _) => [Opcode::Add32, Opcode::Add64],
            (Sub, _) => [Opcode::Sub32, Opcode::Sub64],
            (And, _) => [Opcode::And; 2],
            (Or, _) => [Opcode::Or; 2],
            (Xor, _) => [Opcode::Xor; 2],
            (FAdd, _) => [Opcode::FAdd32, Opcode::FAdd64],
            (FSub, _) => [Opcode::FSub32, Opcode::FSub64],
            (FMul, _) => [Opcode::FMul32, Opcode::FMul64],
            (FDiv, _) => [Opcode::FDiv32, Opcode::FDiv64],
            (Mul, false) => [Opcode::Mul32; 2],
            (UMin, false) => [Opcode::UMin32; 2],
            (UMax, false) => [Opcode::UMax32; 2],
            (SMin, false) => [Opcode::SMin32; 2],
            (SMax, false) => [Opcode::SMax32; 2],
            (Mul, true) => return Some(self.multiply_wide(a, b)),
            (UMin | UMax | SMin | SMax, true) => {
                let is_less = self.is_less(ty, matches!(op, SMin | SMax), a, b);
                let [then, otherwise] = if matches!(op, UMin | SMin) { [a, b] } else { [b, a] };
                return Some(self.merge(is_less, then, otherwise));
            }
            (FMin | FMax, _) => {
                let opcodes = match op {
                    FMin => [Opcode::FLesser32, Opcode::FLesser64],
                    _ => [Opcode::FGreater32, Opcode::FGreater64],
                };
                let winner = self.each(opcodes, &[b, a]);
                let is_nan = self.is_nan(a);
                return Some(self.merge(is_nan, b, winner));
            }
            (Shl | LShr | AShr | RotateLeft, _) => return Some(self.shift(op, ty, a, b)),
            (UMulHigh, false) => return Some(self.multiply_high(Opcode::UMulEven, a.low, b.low).into()),
            (SMulHigh, false) => return Some(self.multiply_high(Opcode::SMulEven, a.low, b.low).into()),
            (UDiv | SDiv | URem | SRem, false) => return Some(self.divide(op, a, b)),
            (UMulHigh | SMulHigh | UDiv | SDiv | URem | SRem, true) => return None,
        };
        Some(self.each(opcodes, &[a, b]))
    }

    fn shift(&mut self, op: Binary, ty: Type, a: Vectors, count: Vectors) -> Vectors {
        let last_bit = if ty.is_wide() { 63 } else { 31 };
        let fixed = self.repeated_bits(count.low).map(|count| count & last_bit);
        let (by_immediate, by_lanes) = match op {
            Binary::RotateLeft if self.width == Width::Avx512 => {
                return self.each([Opcode::Rotate32, Opcode::Rotate64], &[a, count]);
            }
            Binary::RotateLeft => {
                let back = match fixed {
                    Some(count) => self.constant(ty, count.wrapping_neg()),
                    None => self.negate(ty, count),
                };
                let up = self.shift(Binary::Shl, ty, a, count);
                let down = self.shift(Binary::LShr, ty, a, back);
                return self.bitwise(Opcode::Or, up, down);
            }
            Binary::AShr if ty.is_wide() => {
                let signs = self.is_negative(ty, a);
                let positive = self.bitwise(Opcode::Xor, a, signs);
                let shifted = self.shift(Binary::LShr, ty, positive, count);
                return self.bitwise(Opcode::Xor, shifted, signs);
            }
            Binary::AShr => ([Opcode::AShr32By; 2], [Opcode::AShr32; 2]),
            Binary::Shl => ([Opcode::Shl32By, Opcode::Shl64By], [Opcode::Shl32, Opcode::Shl64]),
            _ => ([Opcode::LShr32By, Opcode::LShr64By], [Opcode::LShr32, Opcode::LShr64]),
        };
        if let Some(count) = fixed {
            return self.each_with(by_immediate, &[a], Some(count as u8));
        }
        let count = self.binary_with(Binary::And, ty, count, last_bit);
        self.each(by_lanes, &[a, count])
    }

    fn negate(&mut self, ty: Type, a: Vectors) -> Vectors {
        let zero = self.constant(ty, 0);
        self.binary(Binary::Sub, ty, zero, a)
    }

    /// `signs` has all bits set in the lanes to negate.
    pub(super) fn negate_where(&mut self, ty: Type, signs: Vectors, a: Vectors) -> Vectors {
        let inverted = self.bitwise(Opcode::Xor, a, signs);
        self.binary(Binary::Sub, ty, inverted, signs)
    }

    fn multiply_wide(&mut self, a: Vectors, b: Vectors) -> Vectors {
        let [a_high, b_high] = [a, b].map(|side| self.binary_with(Binary::LShr, Type::I64, side, 32));
        let [low, one, other] = [[a, b], [a_high, b], [a, b_high]].map(|pair| self.each([Opcode::UMulEven; 2], &pair));
        let middle = self.binary(Binary::Add, Type::I64, one, other);
        let middle = self.binary_with(Binary::Shl, Type::I64, middle, 32);
        self.binary(Binary::Add, Type::I64, low, middle)
    }

    fn multiply_high(&mut self, multiply_even: Opcode, a: Id, b: Id) -> Id {
        let odd_factors = [a, b].map(|side| self.compute_with(Opcode::LShr64By, &[side], 32));
        let [even, odd] = [[a, b], odd_factors].map(|factors| self.compute(multiply_even, &factors));
        let even = self.compute_with(Opcode::LShr64By, &[even], 32);
        let odd_words = self.table(Constant::Repeated(ALL_BITS << 32));
        let odd = self.compute(Opcode::And, &[odd, odd_words]);
        self.compute(Opcode::Or, &[even, odd])
    }

    /// Divides magnitudes as doubles, which is exact for 32 bits.
    fn divide(&mut self, op: Binary, a: Vectors, b: Vectors) -> Vectors {
        const TY: Type = Type::I32;
        let is_signed = matches!(op, Binary::SDiv | Binary::SRem);
        let signs = [a, b].map(|side| self.is_negative(TY, side));
        let [x, y] =
            if is_signed { [self.negate_where(TY, signs[0], a), self.negate_where(TY, signs[1], b)] } else { [a, b] };
        let [dividend, divisor] =
            [x, y].map(|side| self.op(&Op::Convert(Convert::UnsignedToFloat), &[side], TY, Type::F64));
        let ratio = self.binary(Binary::FDiv, Type::F64, dividend, divisor);
        let whole = self.small_double_to_integer(ratio);

        let zero = self.constant(TY, 0);
        let is_by_zero = self.compare(Compare::Eq, TY, b, zero);
        let at_least_one = self.binary_with(Binary::UMax, TY, x, 1);
        let by_zero = self.binary_with(Binary::Add, TY, at_least_one, 1);
        let mut quotient = self.merge(is_by_zero, by_zero, whole);
        if is_signed {
            let signs = self.bitwise(Opcode::Xor, signs[0], signs[1]);
            quotient = self.negate_where(TY, signs, quotient);
        }
        if matches!(op, Binary::UDiv | Binary::SDiv) {
            return quotient;
        }
        let product = self.binary(Binary::Mul, TY, quotient, b);
        self.binary(Binary::Sub, TY, a, product)
    }
}
