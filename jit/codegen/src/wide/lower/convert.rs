//! Conversions as vector instructions.

use super::Vectors;
use crate::arithmetic::Arithmetic;
use crate::wide::opcodes::{EVEN_WORDS, Opcode};
use crate::wide::program::{Constant, Id, Program};
use wavegrind_ir::{Binary, Convert, Op, Type, Unary};

/// A double of this size has whole numbers in the low bits of its mantissa.
const INTEGERS: f64 = (1u64 << 52) as f64;
const WORD: f64 = (1u64 << 32) as f64;

impl Program {
    /// `None` from a float to 64 bits.
    pub(super) fn convert(&mut self, op: Convert, from: Type, to: Type, a: Vectors) -> Option<Vectors> {
        use Convert::*;
        use Type::{F32, F64, I32, I64};
        Some(match (op, from, to) {
            (Bitcast, ..) => a,
            (ZeroExtend | SignExtend, ..) => self.extend(op == SignExtend, from, to, a),
            (Truncate, _, I32) => self.low_words(a),
            (Truncate, ..) => {
                let words = self.low_words(a);
                self.binary_with(Binary::And, I32, words, to.mask())
            }
            (FloatToFloat, _, F64) => self.widen(Opcode::F32ToF64, a.low),
            (FloatToFloat, ..) => self.narrow(Opcode::F64ToF32, a),
            (SignedToFloat, I32, F32) => self.compute(Opcode::I32ToF32, &[a.low]).into(),
            (SignedToFloat, I32, _) => self.widen(Opcode::I32ToF64, a.low),
            (UnsignedToFloat, I32, F32) => {
                let halves =
                    [(Binary::LShr, 16), (Binary::And, 0xffff)].map(|(op, by)| self.binary_with(op, I32, a, by));
                let [high, low] = halves.map(|half| self.compute(Opcode::I32ToF32, &[half.low]).into());
                let weight = self.float(F32, 65536.0);
                self.op(&Op::Fma, &[high, weight, low], F32, F32)
            }
            (UnsignedToFloat, I32, _) => {
                let wide = self.widen(Opcode::ZeroExtend32, a.low);
                self.small_integer_to_double(wide)
            }
            (UnsignedToFloat, ..) => self.magnitude_to_float(to, a),
            (SignedToFloat, ..) => {
                let signs = self.is_negative(I64, a);
                let magnitude = self.negate_where(I64, signs, a);
                let float = self.magnitude_to_float(to, magnitude);
                let signs = if to == F32 { self.low_words(signs) } else { signs };
                let sign = self.binary_with(Binary::And, to, signs, 1 << (to.bits() - 1));
                self.bitwise(Opcode::Or, float, sign)
            }
            (FloatToSigned, F32, I32) => self.single_to_signed(a),
            (FloatToSigned, _, I32) => {
                let is_nan = self.is_nan(a);
                let number = self.bitwise(Opcode::AndNot, is_nan, a);
                let most = self.float(F64, i32::MAX.into());
                let limited = self.each([Opcode::FLesser64; 2], &[number, most]);
                self.narrow(Opcode::F64ToI32, limited)
            }
            (FloatToUnsigned, _, I32) => {
                let double = if from == F32 { self.widen(Opcode::F32ToF64, a.low) } else { a };
                let [least, most] = [0, u32::MAX].map(|bound| self.float(F64, bound.into()));
                let positive = self.each([Opcode::FGreater64; 2], &[double, least]);
                let limited = self.each([Opcode::FLesser64; 2], &[positive, most]);
                self.small_double_to_integer(limited)
            }
            (FloatToSigned | FloatToUnsigned | PtrToInt | IntToPtr, ..) => return None,
        })
    }

    fn float(&mut self, ty: Type, number: f64) -> Vectors {
        self.constant(ty, if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits() })
    }

    pub(super) fn widen(&mut self, opcode: Opcode, lanes: Id) -> Vectors {
        let upper = self.compute_with(Opcode::ExtractHalf, &[lanes], 1);
        Vectors::pair(lanes, upper).map(|half| self.compute(opcode, &[half]))
    }

    fn narrow(&mut self, opcode: Opcode, a: Vectors) -> Vectors {
        let halves = a.map(|half| self.compute(opcode, &[half]));
        self.compute_with(Opcode::InsertHalf, &[halves.low, halves.upper()], 1).into()
    }

    /// Narrow lanes stay as they are.
    pub(super) fn low_words(&mut self, a: Vectors) -> Vectors {
        let Some(high) = a.high else { return a };
        let picked = self.compute_with(Opcode::Shuffle, &[a.low, high], EVEN_WORDS);
        let order = self.table(Constant::Unshuffle);
        self.compute(Opcode::Permute, &[order, picked]).into()
    }

    fn extend(&mut self, is_signed: bool, from: Type, to: Type, mut word: Vectors) -> Vectors {
        if from == Type::Bool && !is_signed {
            word = self.binary_with(Binary::And, Type::I32, word, 1);
        } else if is_signed && matches!(from, Type::I8 | Type::I16) {
            let unused = u64::from(32 - from.bits());
            word = self.binary_with(Binary::Shl, Type::I32, word, unused);
            word = self.binary_with(Binary::AShr, Type::I32, word, unused);
        }
        match to {
            Type::I8 | Type::I16 if is_signed => self.binary_with(Binary::And, Type::I32, word, to.mask()),
            Type::I64 => self.widen(if is_signed { Opcode::SignExtend32 } else { Opcode::ZeroExtend32 }, word.low),
            _ => word,
        }
    }

    fn single_to_signed(&mut self, a: Vectors) -> Vectors {
        let limit = self.float(Type::F32, -f64::from(i32::MIN));
        let is_too_great = self.is_at_least(a, limit);
        let converted = self.compute(Opcode::F32ToI32, &[a.low]).into();
        // That turns the least integer into the greatest.
        let saturated = self.bitwise(Opcode::Xor, converted, is_too_great);
        let is_nan = self.is_nan(a);
        self.bitwise(Opcode::AndNot, is_nan, saturated)
    }

    /// For wide lanes below 2^52.
    fn small_integer_to_double(&mut self, a: Vectors) -> Vectors {
        let raised = self.binary_with(Binary::Or, Type::I64, a, INTEGERS.to_bits());
        self.binary_with(Binary::FSub, Type::F64, raised, INTEGERS.to_bits())
    }

    /// Towards zero, for numbers that fit 32 bits with no sign.
    pub(super) fn small_double_to_integer(&mut self, a: Vectors) -> Vectors {
        let whole = self.op(&Op::Unary(Unary::Trunc), &[a], Type::F64, Type::F64);
        let raised = self.binary_with(Binary::FAdd, Type::F64, whole, INTEGERS.to_bits());
        self.low_words(raised)
    }

    /// From 64 bits with no sign.
    fn magnitude_to_float(&mut self, to: Type, mut a: Vectors) -> Vectors {
        const TY: Type = Type::I64;
        /// The low bits that a double may lack.
        const LOST: u64 = (1 << 11) - 1;
        if to == Type::F32 {
            // It must round only once, so the bits that the double would lose become one bit that it keeps.
            let lost = self.binary_with(Binary::And, TY, a, LOST);
            let carried = self.binary_with(Binary::Add, TY, lost, LOST);
            let marked = self.bitwise(Opcode::Or, a, carried);
            let shortened = self.binary_with(Binary::And, TY, marked, !LOST);
            let exact = self.constant(TY, 1 << f64::MANTISSA_DIGITS);
            let fits = self.is_less(TY, false, a, exact);
            a = self.merge(fits, a, shortened);
        }
        let halves =
            [(Binary::LShr, 32), (Binary::And, u32::MAX.into())].map(|(op, by)| self.binary_with(op, TY, a, by));
        let [high, low] = halves.map(|half| self.small_integer_to_double(half));
        let weight = self.float(Type::F64, WORD);
        let double = self.op(&Op::Fma, &[high, weight, low], Type::F64, Type::F64);
        if to == Type::F32 { self.narrow(Opcode::F64ToF32, double) } else { double }
    }
}
