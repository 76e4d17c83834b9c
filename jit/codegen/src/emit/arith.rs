//! Arithmetic on one scalar, or on four lanes in 128-bit vectors.
//!
//! Narrow integers are held zero-extended in 32 bits. A `Bool` is 0 or all ones: 64 bits as a scalar,
//! so that it doubles as a mask, and 32 in a lane.

use crate::arithmetic::{self, Arithmetic};
use cranelift::codegen::ir::{self as cl, Endianness, InstBuilder, MemFlagsData, types};
use cranelift::prelude::{FloatCC, FunctionBuilder, IntCC};
use smallvec::SmallVec;
use wavegrind_ir::{Binary, Compare, Convert, Op, Type, Unary};

/// Lanes in one step of a lane loop.
pub const STEP: usize = 4;

/// A value in registers. Four wide lanes take two vectors.
#[derive(Clone, Copy)]
pub struct Reg {
    pub low: cl::Value,
    pub high: Option<cl::Value>,
    /// The scalar that all lanes equal, if they do.
    pub uniform: Option<cl::Value>,
}

impl From<cl::Value> for Reg {
    fn from(low: cl::Value) -> Self {
        Self { low, high: None, uniform: None }
    }
}

impl Reg {
    pub fn pair(low: cl::Value, high: cl::Value) -> Self {
        Self { low, high: Some(high), uniform: None }
    }
}

pub type Shadowed = arithmetic::Shadowed<Reg>;

pub struct Arith<'a, 'f> {
    pub b: &'a mut FunctionBuilder<'f>,
    pub vector: bool,
}

/// The register type of a scalar.
pub fn scalar_type(ty: Type) -> cl::Type {
    match ty {
        Type::F32 => types::F32,
        Type::F64 => types::F64,
        Type::Bool | Type::I64 | Type::Ptr => types::I64,
        Type::I8 | Type::I16 | Type::I32 => types::I32,
    }
}

/// The register type of some lanes.
pub fn vector_type(ty: Type) -> cl::Type {
    match ty {
        Type::F32 => types::F32X4,
        Type::F64 => types::F64X2,
        Type::I64 | Type::Ptr => types::I64X2,
        Type::Bool | Type::I8 | Type::I16 | Type::I32 => types::I32X4,
    }
}

impl Arithmetic for Arith<'_, '_> {
    type Reg = Reg;

    fn constant(&mut self, ty: Type, bits: u64) -> Reg {
        let bits = if ty == Type::Bool { bits.wrapping_neg() } else { bits };
        if !self.vector {
            return Reg::from(match scalar_type(ty) {
                types::F32 => self.b.ins().f32const(f32::from_bits(bits as u32)),
                types::F64 => self.b.ins().f64const(f64::from_bits(bits)),
                types::I32 => self.b.ins().iconst(types::I32, i64::from(bits as u32)),
                _ => self.b.ins().iconst(types::I64, bits as i64),
            });
        }
        let half = if ty.is_wide() { bits } else { u64::from(bits as u32) * 0x1_0000_0001 };
        let handle = self.b.func.dfg.constants.insert(half.to_le_bytes().repeat(2).into());
        let low = self.b.ins().vconst(vector_type(ty), handle);
        let uniform = (!ty.is_float()).then(|| Arith { b: self.b, vector: false }.constant(ty, bits & ty.mask()).low);
        Reg { low, high: ty.is_wide().then_some(low), uniform }
    }

    fn op(&mut self, op: &Op, args: &[Reg], from: Type, to: Type) -> Reg {
        let native = match (op, args) {
            (&Op::Unary(op), &[a]) => self.unary(op, to, a),
            (&Op::Binary(op), &[a, b]) => self.try_binary(op, to, a, b),
            (&Op::Compare(op), &[a, b]) => Some(self.comparison(op, from, a, b)),
            (&Op::Convert(op), &[a]) => self.convert(op, from, to, a),
            (Op::Fma, &[a, b, c]) => Some(self.each(to, [a, b, c], |this, [a, b, c]| this.b.ins().fma(a, b, c))),
            (Op::Select, &[condition, a, b]) => Some(self.choose(to, condition, a, b)),
            (Op::PtrAdd, &[a, b]) => self.try_binary(Binary::Add, Type::I64, a, b),
            (Op::PtrDiff, &[a, b]) => self.try_binary(Binary::Sub, Type::I64, a, b),
            (Op::CanonicalNan, &[a]) => Some(self.canonical_nan(to, a)),
            (Op::CanonicalNan, &[a, is_computed]) => {
                let canonical = self.canonical_nan(to, a);
                Some(self.choose(to, is_computed, canonical, a))
            }
            (Op::Spread, &[a]) => Some(a),
            _ => unreachable!("{op:?} is not arithmetic"),
        };
        native.unwrap_or_else(|| self.lane_by_lane(op, args, from, to))
    }
}

impl Arith<'_, '_> {
    fn register_type(&self, ty: Type) -> cl::Type {
        if self.vector { vector_type(ty) } else { scalar_type(ty) }
    }

    pub fn cast(&mut self, value: cl::Value, to: cl::Type) -> cl::Value {
        if self.b.func.dfg.value_type(value) == to {
            return value;
        }
        self.b.ins().bitcast(to, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    /// Applies `op` to each register of the operands, which it sees as `ty`.
    fn each<const N: usize>(
        &mut self,
        ty: Type,
        args: [Reg; N],
        mut op: impl FnMut(&mut Self, [cl::Value; N]) -> cl::Value,
    ) -> Reg {
        let register = self.register_type(ty);
        let mut half = |this: &mut Self, values: [cl::Value; N]| {
            let values = values.map(|value| this.cast(value, register));
            op(this, values)
        };
        let low = half(self, args.map(|arg| arg.low));
        let high = args[0].high.map(|_| half(self, args.map(|arg| arg.high.unwrap_or(arg.low))));
        Reg { low, high, uniform: None }
    }

    /// A uniform scalar in every lane.
    pub fn splat(&mut self, ty: Type, scalar: cl::Value) -> Reg {
        let lane = if ty == Type::Bool {
            self.b.ins().ireduce(types::I32, scalar)
        } else {
            self.cast(scalar, scalar_type(ty))
        };
        let low = self.b.ins().splat(vector_type(ty), lane);
        Reg { low, high: ty.is_wide().then_some(low), uniform: Some(scalar) }
    }

    /// For the rare operations that have no vector form.
    fn lane_by_lane(&mut self, op: &Op, args: &[Reg], from: Type, to: Type) -> Reg {
        let mut result = self.constant(to, 0);
        for lane in 0..STEP as u8 {
            let mut scalars = SmallVec::<[Reg; 2]>::new();
            for arg in args {
                let (vector, index) =
                    arg.high.map_or((arg.low, lane), |high| ([arg.low, high][usize::from(lane / 2)], lane % 2));
                let vector = self.cast(vector, vector_type(from));
                scalars.push(self.b.ins().extractlane(vector, index).into());
            }
            let scalar = Arith { b: self.b, vector: false }.op(op, &scalars, from, to).low;
            let scalar = self.cast(scalar, scalar_type(to));
            let (vector, index) = match &mut result.high {
                Some(high) if lane >= 2 => (high, lane - 2),
                _ => (&mut result.low, lane),
            };
            *vector = self.b.ins().insertlane(*vector, scalar, index);
        }
        Reg { uniform: None, ..result }
    }

    fn canonical_nan(&mut self, ty: Type, a: Reg) -> Reg {
        let nan = self.constant(ty, ty.canonical_nan());
        self.each(ty, [a, nan], |this, [a, nan]| {
            let is_nan = this.b.ins().fcmp(FloatCC::Unordered, a, a);
            if !this.vector {
                return this.b.ins().select(is_nan, nan, a);
            }
            let is_nan = this.cast(is_nan, vector_type(ty));
            this.b.ins().bitselect(is_nan, nan, a)
        })
    }

    /// On the bits, as processors are slow at arithmetic on denormals.
    fn flush_denormal(&mut self, a: Reg) -> Reg {
        let exponent = self.binary_with(Binary::And, Type::I32, a, f32::INFINITY.to_bits().into());
        let zero = self.constant(Type::I32, 0);
        let is_tiny = self.compare(Compare::Eq, Type::I32, exponent, zero);
        let all_bits = self.extend(true, Type::Bool, Type::I32, is_tiny.low);
        let magnitude = self.binary_with(Binary::LShr, Type::I32, all_bits, 1);
        let flushed = self.each(Type::I32, [a, magnitude], |this, [a, magnitude]| this.b.ins().band_not(a, magnitude));
        self.each(Type::F32, [flushed], |_, [flushed]| flushed)
    }

    fn unary(&mut self, op: Unary, ty: Type, a: Reg) -> Option<Reg> {
        if op == Unary::FlushDenormal {
            return Some(self.flush_denormal(a));
        }
        if self.vector && matches!(op, Unary::LeadingZeros | Unary::TrailingZeros | Unary::Popcount) {
            return None;
        }
        Some(self.each(ty, [a], |this, [a]| {
            let ins = this.b.ins();
            match op {
                Unary::Not => ins.bnot(a),
                Unary::LeadingZeros => ins.clz(a),
                Unary::TrailingZeros => ins.ctz(a),
                Unary::Popcount => ins.popcnt(a),
                Unary::FNeg => ins.fneg(a),
                Unary::FAbs => ins.fabs(a),
                Unary::Sqrt => ins.sqrt(a),
                Unary::Floor => ins.floor(a),
                Unary::Ceil => ins.ceil(a),
                Unary::Trunc => ins.trunc(a),
                Unary::RoundEven => ins.nearest(a),
                Unary::FlushDenormal => unreachable!("{op:?} is handled above"),
            }
        }))
    }

    fn try_binary(&mut self, op: Binary, ty: Type, a: Reg, b: Reg) -> Option<Reg> {
        use Binary::*;
        Some(match op {
            Shl | LShr | AShr | RotateLeft => {
                let count = if self.vector { b.uniform? } else { b.low };
                let count = self.cast(count, scalar_type(ty));
                self.each(ty, [a], |this, [a]| this.shift(op, a, count))
            }
            UMulHigh | SMulHigh if self.vector && ty == Type::I32 => {
                let [a, b] = [a, b].map(|value| self.widen(value.low, op == SMulHigh));
                let product = self.binary(Mul, Type::I64, a, b);
                self.pick_words(product, [1, 3, 5, 7]).into()
            }
            UMulHigh | SMulHigh | UDiv | SDiv | URem | SRem if self.vector => return None,
            UDiv | SDiv | URem | SRem => self.each(ty, [a, b], |this, [a, b]| this.divide(op, a, b)),
            FMin | FMax => {
                let wins = if op == FMin {
                    self.compare(Compare::FLt, ty, b, a)
                } else {
                    self.compare(Compare::FLt, ty, a, b)
                };
                let is_nan = self.compare(Compare::FNe, ty, a, a);
                let takes_b = self.binary(Or, Type::Bool, wins, is_nan);
                self.select(ty, takes_b, b, a)
            }
            _ => self.each(ty, [a, b], |this, [a, b]| {
                let ins = this.b.ins();
                match op {
                    Add => ins.iadd(a, b),
                    Sub => ins.isub(a, b),
                    Mul => ins.imul(a, b),
                    UMulHigh => ins.umulhi(a, b),
                    SMulHigh => ins.smulhi(a, b),
                    And => ins.band(a, b),
                    Or => ins.bor(a, b),
                    Xor => ins.bxor(a, b),
                    UMin => ins.umin(a, b),
                    UMax => ins.umax(a, b),
                    SMin => ins.smin(a, b),
                    SMax => ins.smax(a, b),
                    FAdd => ins.fadd(a, b),
                    FSub => ins.fsub(a, b),
                    FMul => ins.fmul(a, b),
                    FDiv => ins.fdiv(a, b),
                    _ => unreachable!("{op:?} is handled above"),
                }
            }),
        })
    }

    fn shift(&mut self, op: Binary, a: cl::Value, count: cl::Value) -> cl::Value {
        match op {
            Binary::Shl => self.b.ins().ishl(a, count),
            Binary::LShr => self.b.ins().ushr(a, count),
            Binary::AShr => self.b.ins().sshr(a, count),
            _ if !self.vector => self.b.ins().rotl(a, count),
            _ => {
                let dfg = &self.b.func.dfg;
                let back = match dfg.value_def(count).inst().map(|inst| dfg.insts[inst]) {
                    Some(cl::InstructionData::UnaryImm { imm, .. }) => {
                        self.b.ins().iconst(types::I32, imm.bits().wrapping_neg() & 63)
                    }
                    _ => self.b.ins().ineg(count),
                };
                let up = self.b.ins().ishl(a, count);
                let down = self.b.ins().ushr(a, back);
                self.b.ins().bor(up, down)
            }
        }
    }

    /// Scalar division that never traps: on magnitudes, and by 1 in place of 0.
    fn divide(&mut self, op: Binary, a: cl::Value, b: cl::Value) -> cl::Value {
        let ty = self.b.func.dfg.value_type(a);
        let signed = matches!(op, Binary::SDiv | Binary::SRem);
        let [x, y] = [a, b].map(|value| if signed { self.b.ins().iabs(value) } else { value });
        let [zero, one] = [0, 1].map(|value| self.b.ins().iconst(ty, value));
        let divisor = self.b.ins().umax(y, one);
        let (result, by_zero, sign) = if matches!(op, Binary::UDiv | Binary::SDiv) {
            let at_least_one = self.b.ins().umax(x, one);
            (self.b.ins().udiv(x, divisor), self.b.ins().iadd(at_least_one, one), self.b.ins().bxor(a, b))
        } else {
            (self.b.ins().urem(x, divisor), x, a)
        };
        let magnitude = self.b.ins().select(y, result, by_zero);
        if !signed {
            return magnitude;
        }
        let is_negative = self.b.ins().icmp(IntCC::SignedLessThan, sign, zero);
        let negated = self.b.ins().ineg(magnitude);
        self.b.ins().select(is_negative, negated, magnitude)
    }

    fn comparison(&mut self, op: Compare, ty: Type, a: Reg, b: Reg) -> Reg {
        let result = self.each(ty, [a, b], |this, [a, b]| {
            let ins = this.b.ins();
            match op {
                Compare::Eq => ins.icmp(IntCC::Equal, a, b),
                Compare::Ne => ins.icmp(IntCC::NotEqual, a, b),
                Compare::ULt => ins.icmp(IntCC::UnsignedLessThan, a, b),
                Compare::ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
                Compare::SLt => ins.icmp(IntCC::SignedLessThan, a, b),
                Compare::SLe => ins.icmp(IntCC::SignedLessThanOrEqual, a, b),
                Compare::FEq => ins.fcmp(FloatCC::Equal, a, b),
                Compare::FNe => ins.fcmp(FloatCC::NotEqual, a, b),
                Compare::FLt => ins.fcmp(FloatCC::LessThan, a, b),
                Compare::FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            }
        });
        match result.high {
            Some(_) => self.pick_words(result, [0, 2, 4, 6]).into(),
            None if self.vector => result,
            None => self.b.ins().bmask(types::I64, result.low).into(),
        }
    }

    fn choose(&mut self, ty: Type, condition: Reg, a: Reg, b: Reg) -> Reg {
        if !self.vector && ty != Type::Bool {
            return self.each(ty, [a, b], |this, [a, b]| this.b.ins().select(condition.low, a, b));
        }
        let condition = if ty.is_wide() { self.widen(condition.low, true) } else { condition };
        self.each(ty, [condition, a, b], |this, [condition, a, b]| this.b.ins().bitselect(condition, a, b))
    }

    fn widen(&mut self, lanes: cl::Value, signed: bool) -> Reg {
        let lanes = self.cast(lanes, types::I32X4);
        match signed {
            true => Reg::pair(self.b.ins().swiden_low(lanes), self.b.ins().swiden_high(lanes)),
            false => Reg::pair(self.b.ins().uwiden_low(lanes), self.b.ins().uwiden_high(lanes)),
        }
    }

    /// Four of the eight 32-bit words in a pair of vectors.
    fn pick_words(&mut self, pair: Reg, words: [u8; 4]) -> cl::Value {
        let [low, high] = [pair.low, pair.high.unwrap_or(pair.low)].map(|value| self.cast(value, types::I8X16));
        let bytes: Vec<u8> = words.iter().flat_map(|word| 4 * word..4 * word + 4).collect();
        let pattern = self.b.func.dfg.immediates.push(bytes.into());
        let picked = self.b.ins().shuffle(low, high, pattern);
        self.cast(picked, types::I32X4)
    }

    fn convert(&mut self, op: Convert, from: Type, to: Type, a: Reg) -> Option<Reg> {
        let input = self.register_type(from);
        let output = self.register_type(to);
        let low = self.cast(a.low, input);
        Some(match op {
            Convert::Bitcast => self.each(to, [a], |_, [a]| a),
            Convert::ZeroExtend | Convert::SignExtend => self.extend(op == Convert::SignExtend, from, to, low),
            Convert::Truncate => {
                let word = match from.is_wide() {
                    true if self.vector => self.pick_words(a, [0, 2, 4, 6]),
                    true => self.b.ins().ireduce(types::I32, low),
                    false => low,
                };
                if to == Type::I32 {
                    word.into()
                } else {
                    self.binary_with(Binary::And, Type::I32, word.into(), to.mask())
                }
            }
            Convert::FloatToFloat => match (self.vector, to) {
                (false, Type::F64) => self.b.ins().fpromote(output, low).into(),
                (false, _) => self.b.ins().fdemote(output, low).into(),
                (true, Type::F64) => {
                    let upper = self.pick_words(a, [2, 3, 2, 3]);
                    let upper = self.cast(upper, input);
                    Reg::pair(self.b.ins().fvpromote_low(low), self.b.ins().fvpromote_low(upper))
                }
                (true, _) => {
                    let halves = self.each(from, [a], |this, [a]| this.b.ins().fvdemote(a));
                    self.pick_words(halves, [0, 1, 4, 5]).into()
                }
            },
            Convert::SignedToFloat if self.vector && (from, to) == (Type::I32, Type::F64) => {
                let [low, high] = [low, self.pick_words(a, [2, 3, 2, 3])].map(|words| {
                    let wide = self.b.ins().swiden_low(words);
                    self.b.ins().fcvt_from_sint(output, wide)
                });
                Reg::pair(low, high)
            }
            _ if self.vector && (from.is_wide() || to.is_wide()) => return None,
            Convert::SignedToFloat => self.b.ins().fcvt_from_sint(output, low).into(),
            Convert::UnsignedToFloat => self.b.ins().fcvt_from_uint(output, low).into(),
            Convert::FloatToSigned => self.b.ins().fcvt_to_sint_sat(output, low).into(),
            Convert::FloatToUnsigned => self.b.ins().fcvt_to_uint_sat(output, low).into(),
            Convert::PtrToInt | Convert::IntToPtr => unreachable!("the engine converts pointers"),
        })
    }

    pub fn extend(&mut self, signed: bool, from: Type, to: Type, a: cl::Value) -> Reg {
        let mut word =
            Reg::from(if from == Type::Bool && !self.vector { self.b.ins().ireduce(types::I32, a) } else { a });
        if from == Type::Bool && !signed {
            word = self.binary_with(Binary::And, Type::I32, word, 1);
        } else if signed && matches!(from, Type::I8 | Type::I16) {
            let unused = u64::from(32 - from.bits());
            word = self.binary_with(Binary::Shl, Type::I32, word, unused);
            word = self.binary_with(Binary::AShr, Type::I32, word, unused);
        }
        match to {
            Type::I8 | Type::I16 if signed => self.binary_with(Binary::And, Type::I32, word, to.mask()),
            Type::I64 if self.vector => self.widen(word.low, signed),
            Type::I64 if signed => self.b.ins().sextend(types::I64, word.low).into(),
            Type::I64 => self.b.ins().uextend(types::I64, word.low).into(),
            _ => word,
        }
    }
}
