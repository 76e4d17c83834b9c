//! Emits the code that moves a result within its bound.

use super::bounds::Bound;
use crate::launch::rewrite::{compare_with, table_word, with_float, with_int};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use wavegrind_ir::{Binary, Builder, Compare, Convert, FuncId, GlobalId, Type, Unary, Value};

/// How one run moves its results. An error is `scale * clamp(bias + gain * r, -1, 1)` times its bound, where `r` lies
/// between -1 and 1 and is a hash of the seed, the instruction and its result.
#[derive(Clone, Copy, Debug)]
pub struct Errors {
    seed: u32,
    gain: f32,
    bias: f32,
    scale: f32,
}

impl Errors {
    pub const WORDS: usize = 4;
    /// How many times their bounds the errors of a magnified run are.
    pub const MAGNIFICATION: f64 = 64.0;
    pub const ALL_UP: Self = Self { seed: 0, gain: 0.0, bias: 1.0, scale: 1.0 };
    pub const ALL_DOWN: Self = Self { bias: -1.0, ..Self::ALL_UP };

    /// The runs to try, the most telling first.
    pub fn of_round(round: u32) -> Self {
        let seed = (FxBuildHasher.hash_one(round) >> 16) as u32;
        let at_either_bound = Self { seed, gain: 1e12, bias: 0.0, scale: 1.0 };
        let magnified = |errors| Self { scale: Self::MAGNIFICATION as f32, ..errors };
        match round {
            0 => Self::ALL_UP,
            1 => Self::ALL_DOWN,
            2 => magnified(Self::ALL_UP),
            3 => magnified(Self::ALL_DOWN),
            // A device that is exact, and fuses nothing.
            4 => Self { scale: 0.0, ..Self::ALL_UP },
            _ if round % 4 == 1 => magnified(at_either_bound),
            _ if round % 4 == 3 => Self { gain: 1.0, ..at_either_bound },
            _ => at_either_bound,
        }
    }

    /// No correct device is so far off. Such a run only shows how a result answers to its errors.
    pub fn is_magnified(self) -> bool {
        self.scale > 1.0
    }

    pub fn words(self) -> [u32; Self::WORDS] {
        [self.seed, self.gain.to_bits(), self.bias.to_bits(), self.scale.to_bits()]
    }
}

/// A run's [`Errors`], as the values of one function.
pub struct Nudger {
    function: FuncId,
    sites: u32,
    seed: Value,
    gain: Value,
    bias: Value,
    scale: Value,
}

impl Nudger {
    /// Loads the errors from their table.
    pub fn new(b: &mut Builder, function: FuncId, table: GlobalId) -> Self {
        let [seed, gain, bias, scale] =
            [(0, Type::I32), (1, Type::F32), (2, Type::F32), (3, Type::F32)].map(|(index, ty)| {
                let index = b.int(Type::I64, index);
                table_word(b, table, index, ty)
            });
        Self { function, sites: 0, seed, gain, bias, scale }
    }

    /// The multiple of its bound by which this run moves a float here, in that float's type.
    pub fn factor(&mut self, b: &mut Builder, value: Value) -> Value {
        self.sites += 1;
        let ty = b.ty(value);
        let mut bits = b.convert(Convert::Bitcast, value, ty.as_integer());
        if ty.is_wide() {
            let high = with_int(b, Binary::LShr, bits, 32);
            let folded = b.binary(Binary::Xor, bits, high);
            bits = b.resize(folded, Type::I32, false);
        }
        let site = FxBuildHasher.hash_one((self.function, self.sites)) >> 16;
        let mut hash = b.binary(Binary::Xor, bits, self.seed);
        for addend in [site as i64, 0] {
            let sum = with_int(b, Binary::Add, hash, addend);
            let product = with_int(b, Binary::Mul, sum, 0x9E37_79B1);
            let high = with_int(b, Binary::LShr, product, 15);
            hash = b.binary(Binary::Xor, product, high);
        }
        let signed = b.convert(Convert::SignedToFloat, hash, Type::F32);
        let random = with_float(b, Binary::FMul, signed, 0.5f64.powi(31));
        let unclamped = b.fma(random, self.gain, self.bias);
        let raised = with_float(b, Binary::FMax, unclamped, -1.0);
        let clamped = with_float(b, Binary::FMin, raised, 1.0);
        let factor = b.binary(Binary::FMul, clamped, self.scale);
        b.convert(Convert::FloatToFloat, factor, ty)
    }

    /// Moves a value by up to `distance`, which has its type. An infinity or a NaN stays.
    pub fn by(&mut self, b: &mut Builder, value: Value, distance: Value) -> Value {
        let factor = self.factor(b, value);
        let change = b.binary(Binary::FMul, factor, distance);
        let moved = b.binary(Binary::FAdd, value, change);
        let size = b.unary(Unary::FAbs, value);
        let is_finite = compare_with(b, Compare::FLt, size, f64::INFINITY);
        // Adding zero would lose the sign of a zero.
        let has_change = compare_with(b, Compare::FNe, change, 0.0);
        let moves = b.binary(Binary::And, is_finite, has_change);
        b.select(moves, moved, value)
    }

    pub fn within(&mut self, b: &mut Builder, value: Value, bound: Bound) -> Value {
        let relative = ulps_of(b, value, bound.ulps);
        let distance = with_float(b, Binary::FAdd, relative, bound.absolute);
        let moved = self.by(b, value, distance);
        if !bound.loses_zero_sign {
            return moved;
        }
        let factor = self.factor(b, value);
        let either_zero = with_float(b, Binary::FMul, factor, 0.0);
        let is_zero = compare_with(b, Compare::FEq, moved, 0.0);
        b.select(is_zero, either_zero, moved)
    }

    /// A product that a compiler may or may not fuse with a sum. That changes nothing if it is exact.
    pub fn product(&mut self, b: &mut Builder, x: Value, y: Value, ulps: f64) -> Value {
        let rounded = b.binary(Binary::FMul, x, y);
        let negated = b.unary(Unary::FNeg, rounded);
        let error = b.fma(x, y, negated);
        let nudged = self.within(b, rounded, Bound::ulps(ulps));
        let is_inexact = compare_with(b, Compare::FNe, error, 0.0);
        // A `half` product is exact in the wider type that it is computed in.
        let product = if ulps > 1.0 { nudged } else { b.select(is_inexact, nudged, rounded) };

        // A fused product does not overflow, so half of the runs keep it finite.
        let largest = if b.ty(x) == Type::F32 { f32::MAX.into() } else { f64::MAX };
        let raised = with_float(b, Binary::FMax, rounded, -largest);
        let finite = with_float(b, Binary::FMin, raised, largest);
        let error_size = b.unary(Unary::FAbs, error);
        let overflows = compare_with(b, Compare::FEq, error_size, f64::INFINITY);
        let factor = self.factor(b, rounded);
        let is_fused = compare_with(b, Compare::FLt, factor, 0.0);
        let stays_finite = b.binary(Binary::And, overflows, is_fused);
        b.select(stays_finite, finite, product)
    }
}

/// The size of some units in a value's last place. That of a zero is zero.
pub fn ulps_of(b: &mut Builder, value: Value, ulps: f64) -> Value {
    let ty = b.ty(value);
    let (exponent_bits, smallest_normal, epsilon) = match ty {
        Type::F32 => (0x7f80_0000, f32::MIN_POSITIVE.into(), f32::EPSILON.into()),
        _ => (0x7ff0_0000_0000_0000, f64::MIN_POSITIVE, f64::EPSILON),
    };
    let bits = b.convert(Convert::Bitcast, value, ty.as_integer());
    let exponent = with_int(b, Binary::And, bits, exponent_bits);
    let power = b.convert(Convert::Bitcast, exponent, ty);
    let power = with_float(b, Binary::FMax, power, smallest_normal);
    let size = with_float(b, Binary::FMul, power, ulps * epsilon);
    let is_zero = compare_with(b, Compare::FEq, value, 0.0);
    let zero = b.float(ty, 0.0);
    b.select(is_zero, zero, size)
}
