//! Rewrites a program into others that a correct device might have run in its place.

use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use wavegrind_ir::{
    Atomic, AtomicOp, Binary, Builder, Compare, Convert, Function, Inst, Module, Op, Query, Service, Space, Type,
    Unary, Value, Values,
};

/// Multiplying by one of these permutes the ids below any size that it does not divide.
const PRIMES: [i64; 8] =
    [2147483647, 2147483629, 2147483587, 2147483579, 2147483563, 2147483549, 2147483543, 2147483497];

/// Puts what `change` returns in place of each instruction's results.
pub fn rewrite(module: &Module, mut change: impl FnMut(&mut Builder, &Inst) -> Option<Values>) -> Module {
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
pub fn repeat(b: &mut Builder, inst: &Inst) -> Values {
    let types = Vec::from_iter(inst.results.iter().map(|&result| b.ty(result)));
    b.emit(inst.op.clone(), &inst.args, &types)
}

pub fn one(value: Value) -> Option<Values> {
    Some([value][..].into())
}

/// The built-in function that an instruction is part of.
pub fn built_in<'a>(module: &'a Module, inst: &Inst) -> Option<&'a str> {
    let text = str::from_utf8(module.sources.spelling(inst.origin.span)?).ok()?;
    let (name, rest) = text.strip_suffix(')')?.split_once('(')?;
    let nest =
        |depth: u32, letter| if letter == ')' { depth.checked_sub(1) } else { Some(depth + u32::from(letter == '(')) };
    rest.chars().try_fold(0, nest).map(|_| name.trim())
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

/// Lets every work-item come first: atomics only read.
pub fn all_first(module: &Module) -> Module {
    rewrite(module, |b, inst| {
        let (&Op::Atomic(atomic), &[result]) = (&inst.op, &inst.results[..]) else { return None };
        one(b.value(Op::Atomic(Atomic { op: AtomicOp::Load, ..atomic }), &inst.args[..1], b.ty(result)))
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

/// Changes what comes of a float that its integer type cannot hold, and of a `mul24` of more than 24 bits.
pub fn out_of_range_otherwise(module: &Module) -> Module {
    rewrite(module, |b, inst| {
        let narrows = matches!(inst.op, Op::Binary(Binary::Shl | Binary::AShr | Binary::LShr | Binary::And));
        if narrows && matches!(built_in(module, inst), Some("mul24" | "mad24")) {
            return one(inst.args[0]);
        }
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
