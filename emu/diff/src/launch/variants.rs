//! Rewrites a program into others that a correct device might have run in its place.

use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use wavegrind_ir::{
    Binary, Builder, Compare, Convert, Function, Inst, Module, Op, Query, Service, Space, Texel, Type, Unary, Value,
    Values,
};

/// The error allowed in a `float` division or square root, rounded up.
const DIVISION_ULPS: f64 = 3.0;
/// The error allowed in `half_*` functions and with relaxed maths, which also serves for `native_*`.
const COARSE_ULPS: f64 = 8192.0;
/// What those may miss by where their result crosses zero.
const COARSE_ABSOLUTE: f64 = 1.0 / 2048.0;
/// Samplers weigh texels with about 8 bits.
const FILTER_ERROR: f64 = 1.0 / 256.0;
/// Multiplying by one of these permutes the ids below any size that it does not divide.
const PRIMES: [i64; 8] =
    [2147483647, 2147483629, 2147483587, 2147483579, 2147483563, 2147483549, 2147483543, 2147483497];

/// Puts what `change` returns in place of each instruction's results.
fn rewrite(module: &Module, mut change: impl FnMut(&mut Builder, &Inst) -> Option<Values>) -> Module {
    let function = |function: &Function| {
        let mut b = Builder::new(function.clone(), module.target);
        for (block, data) in &function.blocks {
            b.block = block;
            b.function.blocks[block].insts.clear();
            for inst in &data.insts {
                b.span = inst.origin.span;
                let Some(values) = change(&mut b, inst) else {
                    b.function.blocks[block].insts.push(inst.clone());
                    continue;
                };
                let always = b.int(Type::Bool, 1);
                for (&result, value) in inst.results.iter().zip(values) {
                    let (args, results) = ([always, value, value][..].into(), [result][..].into());
                    b.function.blocks[block].insts.push(Inst { op: Op::Select, args, results, origin: inst.origin });
                }
            }
        }
        b.function
    };
    Module { functions: module.functions.values().map(function).collect(), ..module.clone() }
}

/// Emits an instruction again, with new results.
fn repeat(b: &mut Builder, inst: &Inst) -> Values {
    let types = Vec::from_iter(inst.results.iter().map(|&result| b.ty(result)));
    b.emit(inst.op.clone(), &inst.args, &types)
}

fn one(value: Value) -> Option<Values> {
    Some([value][..].into())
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
        let epsilon = if ty == Type::F32 { f32::EPSILON.into() } else { f64::EPSILON };
        let (change, unit) = (self.signed(b, result, ulps * epsilon), b.float(ty, 1.0));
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
        let is_inexact = b.compare(Compare::FNe, error, zero);
        b.select(is_inexact, nudged, rounded)
    }

    fn texel(&mut self, b: &mut Builder, inst: &Inst) -> Values {
        let (linear, zero) = (b.int(Type::I32, wavegrind_image::sampler::FILTER_LINEAR.into()), b.int(Type::I32, 0));
        let filter = b.binary(Binary::And, inst.args[1], linear);
        let is_filtered = b.compare(Compare::Ne, filter, zero);
        let mut channels = repeat(b, inst);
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
    rewrite(module, |b, inst| {
        let is_double = inst.results.first().is_some_and(|&result| b.ty(result) == Type::F64);
        match &inst.op {
            op if !is_inexact(op, is_relaxed) => None,
            Op::Fma => {
                let product = nudger.product(b, inst.args[0], inst.args[1]);
                one(b.binary(Binary::FAdd, product, inst.args[2]))
            }
            Op::Binary(Binary::FMul) => one(nudger.product(b, inst.args[0], inst.args[1])),
            Op::Service(_) => Some(nudger.texel(b, inst)),
            Op::Library(function) => {
                let name = function.name.split('.').next().unwrap_or_default();
                let is_coarse = !is_double && is_coarse(name);
                let ulps = if is_coarse { COARSE_ULPS } else { wavegrind_maths::ulp_bound(function)?.into() };
                let crosses_zero = is_coarse && ["sin", "cos", "tan", "log"].iter().any(|kin| name.starts_with(kin));
                let mut results = repeat(b, inst);
                for result in &mut results {
                    if b.ty(*result).is_float() {
                        *result = nudger.by_ulps(b, *result, ulps);
                        *result = if crosses_zero { nudger.by_amount(b, *result, COARSE_ABSOLUTE) } else { *result };
                    }
                }
                Some(results)
            }
            // A `double` division or square root is correctly rounded.
            _ if is_double && !is_relaxed => None,
            op => {
                let (result, is_sum) = (repeat(b, inst)[0], matches!(op, Op::Binary(Binary::FAdd | Binary::FSub)));
                one(nudger.by_ulps(b, result, if is_sum { 1.0 } else { DIVISION_ULPS }))
            }
        }
    })
}

/// Gives groups, and the work-items of each, each other's ids, so that their atomics happen in another order.
pub fn reordered(module: &Module, seed: u64, moves_groups: bool, moves_items: bool) -> Module {
    let permuted = |b: &mut Builder, id: Query, count: Query| {
        let hash = FxBuildHasher.hash_one((seed, id)) >> 32;
        let [old, count] = [id, count].map(|query| {
            let value = b.query(query);
            b.resize(value, Type::I64, false)
        });
        let [factor, shift, last] =
            [PRIMES[hash as usize % PRIMES.len()], hash as i64 >> 3, -1].map(|number| b.int(Type::I64, number));
        let new = if seed == 0 {
            let last = b.binary(Binary::Add, count, last);
            b.binary(Binary::Sub, last, old)
        } else {
            let scaled = b.binary(Binary::Mul, old, factor);
            let shifted = b.binary(Binary::Add, scaled, shift);
            b.binary(Binary::URem, shifted, count)
        };
        b.resize(new, id.result_type(), false)
    };
    rewrite(module, |b, inst| match inst.op {
        Op::Query(id @ Query::LocalId(axis)) if moves_items => one(permuted(b, id, Query::LocalSize(axis))),
        Op::Query(id @ Query::GroupId(axis)) if moves_groups => one(permuted(b, id, Query::NumGroups(axis))),
        Op::Query(Query::GroupStart(axis)) if moves_groups => {
            let (group, size) =
                (permuted(b, Query::GroupId(axis), Query::NumGroups(axis)), b.query(Query::EnqueuedLocalSize(axis)));
            let (size, offset) = (b.resize(size, Type::I64, false), b.query(Query::GlobalOffset(axis)));
            let start = b.binary(Binary::Mul, group, size);
            one(b.binary(Binary::Add, start, offset))
        }
        _ => None,
    })
}

/// Whether work-items' ids decide which of them work together in an operation.
pub fn ties_items(op: &Op) -> bool {
    match op {
        Op::Library(function) => function.lanes != wavegrind_ir::Lanes::Independent,
        Op::Query(Query::Lane | Query::Wavefront) | Op::Service(Service::Collective(..) | Service::SubGroupBarrier) => {
            true
        }
        _ => false,
    }
}

/// Moves every object to another address, with the same alignment.
pub fn relocated(module: &Module) -> Module {
    rewrite(module, |b, inst| {
        let distance = b.int(b.target.size_type(), 0x1234_5000);
        match inst.op {
            Op::Convert(Convert::PtrToInt) => {
                let address = repeat(b, inst)[0];
                one(b.binary(Binary::Add, address, distance))
            }
            Op::Convert(Convert::IntToPtr) => {
                let address = b.binary(Binary::Sub, inst.args[0], distance);
                one(b.convert(Convert::IntToPtr, address, Type::Ptr))
            }
            _ => None,
        }
    })
}

/// Changes the result of converting a float to an integer type that cannot hold it.
pub fn converted_otherwise(module: &Module) -> Module {
    rewrite(module, |b, inst| {
        let Op::Convert(kind @ (Convert::FloatToSigned | Convert::FloatToUnsigned)) = inst.op else { return None };
        let (float, result) = (inst.args[0], repeat(b, inst)[0]);
        let span = 2f64.powi(b.ty(result).bits() as i32);
        let bounds = if kind == Convert::FloatToSigned { [-span / 2.0, span / 2.0] } else { [-0.999, span] };
        let [low, high] = bounds.map(|bound| b.float(b.ty(float), bound));
        let (above, below) = (b.compare(Compare::FLe, low, float), b.compare(Compare::FLt, float, high));
        let (fits, other) = (b.binary(Binary::And, above, below), b.unary(Unary::Not, result));
        one(b.select(fits, result, other))
    })
}

/// Whether other work-items can see an operation's order.
pub fn is_atomic(op: &Op) -> bool {
    matches!(op, Op::Atomic(atomic) if atomic.space != Space::Private)
}
