//! Rewrites a program so that it rounds as another correct device might.

use super::variants::{built_in, one, repeat, rewrite};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use wavegrind_image::sampler;
use wavegrind_ir::{
    Binary, Builder, Compare, Convert, ImageQuery, Inst, Module, Op, Service, Texel, Type, Unary, Value, Values,
};

/// The error allowed in a `float` division or square root, rounded up.
const DIVISION_ULPS: f64 = 3.0;
/// The error allowed in `half_*` functions and with relaxed maths, which also serves for `native_*`.
const COARSE_ULPS: f64 = 8192.0;
/// What those may miss by where their result crosses zero.
const COARSE_ABSOLUTE: f64 = 1.0 / 2048.0;
/// Samplers weigh texels with about 8 bits.
const FILTER_ERROR: f64 = 1.0 / 256.0;
/// The error allowed in `smoothstep`, whatever its type.
const SMOOTHSTEP_ERROR: f64 = 1e-5;
/// Built-ins that the front end spells out, and that a device may compute in any way.
const FORMULAS: [&str; 13] = [
    "cross",
    "degrees",
    "distance",
    "dot",
    "fast_distance",
    "fast_length",
    "fast_normalize",
    "length",
    "mad",
    "mix",
    "normalize",
    "radians",
    "rsqrt",
];

fn epsilon(ty: Type) -> f64 {
    if ty == Type::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}

/// Moves results within their error bounds: away from zero for seed 0, towards it for seed 1, and else either way.
struct Nudger {
    seed: u64,
    count: u64,
}

impl Nudger {
    /// `size`, with a sign that depends on the instruction and its result.
    fn signed(&mut self, b: &mut Builder, result: Value, size: f64) -> Value {
        let ty = b.ty(result);
        let (up, down) = (b.float(ty, size), b.float(ty, -size));
        if self.seed < 2 {
            return if self.seed == 0 { up } else { down };
        }
        self.count += 1;
        let (integer, hash) = (ty.as_integer(), FxBuildHasher.hash_one((self.seed, self.count)));
        let (salt, odd, zero) =
            (b.int(integer, (hash >> 7) as i64), b.int(integer, hash as i64 | 1), b.int(integer, 0));
        let bits = b.convert(Convert::Bitcast, result, integer);
        let salted = b.binary(Binary::Xor, bits, salt);
        let mixed = b.binary(Binary::Mul, salted, odd);
        let goes_down = b.compare(Compare::SLt, mixed, zero);
        b.select(goes_down, down, up)
    }

    fn by_ulps(&mut self, b: &mut Builder, result: Value, ulps: f64) -> Value {
        let ty = b.ty(result);
        let (change, unit) = (self.signed(b, result, ulps * epsilon(ty)), b.float(ty, 1.0));
        let factor = b.binary(Binary::FAdd, unit, change);
        b.binary(Binary::FMul, result, factor)
    }

    fn by_amount(&mut self, b: &mut Builder, result: Value, amount: f64) -> Value {
        let change = self.signed(b, result, amount);
        b.binary(Binary::FAdd, result, change)
    }

    /// A product that a compiler may or may not fuse with a sum. That changes nothing if it is exact.
    fn product(&mut self, b: &mut Builder, x: Value, y: Value) -> Value {
        let rounded = b.binary(Binary::FMul, x, y);
        let (negated, zero) = (b.unary(Unary::FNeg, rounded), b.float(b.ty(x), 0.0));
        let (error, nudged) = (b.fma(x, y, negated), self.by_ulps(b, rounded, 1.0));
        // A fused product does not overflow.
        let largest = if b.ty(x) == Type::F32 { f32::MAX.into() } else { f64::MAX };
        let [low, high, infinite] = [-largest, largest, f64::INFINITY].map(|bound| b.float(b.ty(x), bound));
        let (size, raised) = (b.unary(Unary::FAbs, error), b.binary(Binary::FMax, rounded, low));
        let (overflows, finite) = (b.compare(Compare::FEq, size, infinite), b.binary(Binary::FMin, raised, high));
        let nudged = b.select(overflows, finite, nudged);
        let is_inexact = b.compare(Compare::FNe, error, zero);
        b.select(is_inexact, nudged, rounded)
    }

    /// `within` names the built-in that the operation is part of, if any.
    fn arithmetic(&mut self, b: &mut Builder, inst: &Inst, within: &str, is_relaxed: bool) -> Value {
        let result = match inst.op {
            Op::Fma => {
                let product = self.product(b, inst.args[0], inst.args[1]);
                b.binary(Binary::FAdd, product, inst.args[2])
            }
            Op::Binary(Binary::FMul) => self.product(b, inst.args[0], inst.args[1]),
            _ => repeat(b, inst)[0],
        };
        let divides = matches!(inst.op, Op::Binary(Binary::FDiv) | Op::Unary(_));
        match within {
            "smoothstep" if divides => self.by_amount(b, result, SMOOTHSTEP_ERROR),
            // In `double`, a division or a square root is correctly rounded.
            _ if divides && b.ty(result) == Type::F32 => self.by_ulps(b, result, DIVISION_ULPS),
            _ if is_relaxed || FORMULAS.contains(&within) => self.by_ulps(b, result, 1.0),
            _ => result,
        }
    }

    /// One result of a maths function, whose bound is `ulps` unless it is a coarse one.
    fn function(&mut self, b: &mut Builder, result: Value, name: &str, ulps: f64, is_coarse: bool) -> Value {
        let ty = b.ty(result);
        if !ty.is_float() {
            return result;
        }
        let is_coarse = is_coarse && ty == Type::F32;
        let nudged = self.by_ulps(b, result, if is_coarse { COARSE_ULPS } else { ulps });
        // These are only near in absolute terms where they cross zero.
        if is_coarse && ["sin", "cos", "tan", "log", "lgamma"].iter().any(|kin| name.starts_with(kin)) {
            self.by_amount(b, nudged, COARSE_ABSOLUTE)
        } else if name.starts_with("lgamma") {
            self.by_amount(b, nudged, ulps * epsilon(ty))
        } else {
            nudged
        }
    }

    fn texel(&mut self, b: &mut Builder, inst: &Inst) -> Values {
        let [is_filtered, is_normalized] = [sampler::FILTER_LINEAR, sampler::NORMALIZED_COORDS].map(|flag| {
            let (flag, zero) = (b.int(Type::I32, flag.into()), b.int(Type::I32, 0));
            let bit = b.binary(Binary::And, inst.args[1], flag);
            b.compare(Compare::Ne, bit, zero)
        });
        let mut moved = inst.clone();
        for (coordinate, axis) in
            moved.args[2..].iter_mut().zip([ImageQuery::Width, ImageQuery::Height, ImageQuery::Depth])
        {
            if b.ty(*coordinate) == Type::F32 {
                let size = b.value(Op::Service(Service::ImageQuery(axis)), &inst.args[..1], Type::I32);
                let (size, step) =
                    (b.convert(Convert::SignedToFloat, size, Type::F32), self.signed(b, *coordinate, FILTER_ERROR));
                let fraction = b.binary(Binary::FDiv, step, size);
                let step = b.select(is_normalized, fraction, step);
                let nudged = b.binary(Binary::FAdd, *coordinate, step);
                *coordinate = b.select(is_filtered, nudged, *coordinate);
            }
        }
        let mut channels = repeat(b, &moved);
        for channel in &mut channels {
            let (converted, filtered) = (self.by_ulps(b, *channel, 2.0), self.by_amount(b, *channel, FILTER_ERROR));
            let filtered = self.by_ulps(b, filtered, FILTER_ERROR / f64::from(f32::EPSILON));
            *channel = b.select(is_filtered, filtered, converted);
        }
        channels
    }
}

/// Whether an operation's result may differ between correct devices.
pub fn is_inexact(op: &Op, is_relaxed: bool) -> bool {
    match op {
        Op::Fma | Op::Binary(Binary::FMul | Binary::FDiv) | Op::Unary(Unary::Sqrt) => true,
        Op::Service(Service::ImageRead(Texel::Float)) => true,
        Op::Binary(Binary::FAdd | Binary::FSub) => is_relaxed,
        Op::Library(function) => wavegrind_maths::ulp_bound(function).is_some_and(|ulps| ulps > 0.0),
        _ => false,
    }
}

/// Contraction undone or done, and every inexact result moved by its bound. `is_relaxed` is for fast maths.
pub fn rounded_otherwise(module: &Module, seed: u64, is_relaxed: bool) -> Module {
    let texts = Vec::from_iter(module.sources.files().iter().map(|file| String::from_utf8_lossy(file.text())));
    // The front end gives `native_sin` as `sin`.
    let is_coarse = |name: &str| {
        is_relaxed
            || ["native_", "half_"]
                .iter()
                .any(|prefix| texts.iter().any(|text| text.contains(&format!("{prefix}{name}"))))
    };
    let mut nudger = Nudger { seed, count: 0 };
    rewrite(module, |b, inst| match &inst.op {
        op if !is_inexact(op, true) => None,
        Op::Service(_) => Some(nudger.texel(b, inst)),
        Op::Library(function) => {
            let name = function.name.split('.').next().unwrap_or_default();
            let bound = wavegrind_maths::ulp_bound(function)?.into();
            let mut results = repeat(b, inst);
            results.iter_mut().for_each(|result| *result = nudger.function(b, *result, name, bound, is_coarse(name)));
            Some(results)
        }
        _ => one(nudger.arithmetic(b, inst, built_in(module, inst).unwrap_or_default(), is_relaxed)),
    })
}
