//! Atomics, fences and barriers.

use crate::Language;
use crate::builtin::{Builtin, FIXED};
use crate::call::Call;
use crate::expr::{Code, Expr};
use std::cell::RefCell;
use wavegrind_ir::Scalar::{self, *};
use wavegrind_ir::{
    Atomic, AtomicOp, Builder, Fence, MemoryOrder, MemoryScope, Op, Service, Space, Value, fence, memory_order,
    memory_scope,
};

const WORDS: &[Scalar] = &[Int, UInt, Long, ULong];
const WORDS_AND_FLOATS: &[Scalar] = &[Int, UInt, Long, ULong, Float, Double];
const WITH_SCOPE: &str = "void(uint) | void(uint, int)";

pub fn find(name: &str, language: &Language) -> Option<Builtin> {
    let version_2 = language.version >= 200;
    let builtin = match name {
        "barrier" if version_2 => barrier("void(uint)", Service::Barrier, MemoryScope::WorkGroup),
        "barrier" => Builtin::new("void(uint)", FIXED, |call| {
            // Before images had a flag of their own, that of global memory covered them.
            let flags = call.arg(0) | ((call.arg(0) & i64::from(fence::GLOBAL)) << 1);
            call.code.service(Service::Barrier(MemoryScope::WorkGroup), &[flags], &[])
        }),
        "work_group_barrier" if version_2 => barrier(WITH_SCOPE, Service::Barrier, MemoryScope::WorkGroup),
        "sub_group_barrier" if language.subgroups => {
            barrier(WITH_SCOPE, Service::SubGroupBarrier, MemoryScope::SubGroup)
        }
        "mem_fence" => legacy_fence(MemoryOrder::AcquireRelease),
        "read_mem_fence" => legacy_fence(MemoryOrder::Acquire),
        "write_mem_fence" => legacy_fence(MemoryOrder::Release),
        "atomic_work_item_fence" if version_2 => Builtin::new("void(uint, int, int)", FIXED, |call| {
            with_scope(call, 2, MemoryScope::Device, |scope| {
                with_order(call, 1, |order| {
                    call.code.service(Service::Fence(Fence { order, scope, is_legacy: false }), &[call.arg(0)], &[])
                })
            })
        }),
        _ => match name.split_once('_')? {
            ("atom", rest) => legacy(rest)?.accessing_pointees(),
            ("atomic", rest) => legacy(rest).or_else(|| c11(rest).filter(|_| version_2))?.accessing_pointees(),
            _ => return None,
        },
    };
    Some(builtin.scalar_only())
}

fn barrier(signature: &'static str, service: fn(MemoryScope) -> Service, default_scope: MemoryScope) -> Builtin {
    Builtin::new(signature, FIXED, move |call| {
        with_scope(call, 1, default_scope, |scope| call.code.service(service(scope), &[call.arg(0)], &[]))
    })
}

fn legacy_fence(order: MemoryOrder) -> Builtin {
    let fence = Fence { order, scope: MemoryScope::WorkGroup, is_legacy: true };
    Builtin::new("void(uint)", FIXED, move |call| call.code.service(Service::Fence(fence), &[call.arg(0)], &[]))
}

/// Emits `body` for the order that an argument names. It is the strongest if there is no such argument.
pub fn with_order<'a>(call: &Call<'a>, index: usize, body: impl Fn(MemoryOrder) -> Vec<Expr<'a>>) -> Vec<Expr<'a>> {
    match call.args.get(index) {
        Some(arg) => by_order(arg[0], body),
        None => body(MemoryOrder::SequentiallyConsistent),
    }
}

fn by_order<'a>(order: Expr<'a>, body: impl Fn(MemoryOrder) -> Vec<Expr<'a>>) -> Vec<Expr<'a>> {
    use MemoryOrder::*;
    const ORDERS: [(u32, MemoryOrder); 4] = [
        (memory_order::RELAXED, Relaxed),
        (memory_order::ACQUIRE, Acquire),
        (memory_order::RELEASE, Release),
        (memory_order::ACQUIRE_RELEASE, AcquireRelease),
    ];
    order.code.choose(order, &ORDERS, SequentiallyConsistent, body)
}

/// Likewise for a scope.
pub fn with_scope<'a>(
    call: &Call<'a>,
    index: usize,
    if_absent: MemoryScope,
    body: impl Fn(MemoryScope) -> Vec<Expr<'a>>,
) -> Vec<Expr<'a>> {
    match call.args.get(index) {
        Some(arg) => by_scope(arg[0], body),
        None => body(if_absent),
    }
}

fn by_scope<'a>(scope: Expr<'a>, body: impl Fn(MemoryScope) -> Vec<Expr<'a>>) -> Vec<Expr<'a>> {
    use MemoryScope::*;
    const SCOPES: [(u32, MemoryScope); 3] = [
        (memory_scope::WORK_ITEM, WorkItem),
        (memory_scope::WORK_GROUP, WorkGroup),
        (memory_scope::SUB_GROUP, SubGroup),
    ];
    scope.code.choose(scope, &SCOPES, Device, body)
}

/// An atomic access whose orders and scope are `I32` values, numbered as in OpenCL C.
pub struct AtomicCall<'a> {
    pub op: AtomicOp,
    pub space: Space,
    pub is_legacy: bool,
    /// Those of [`Op::Atomic`].
    pub operands: &'a [Value],
    /// `UInt` or `ULong`.
    pub word: Scalar,
    pub order: Value,
    pub failure_order: Value,
    pub scope: Value,
}

/// Returns the old value, unless it is a store.
pub fn emit_atomic(builder: &mut Builder, call: &AtomicCall) -> Option<Value> {
    let builder = RefCell::new(builder);
    let code = Code::new(&builder);
    let &AtomicCall { op, space, is_legacy, word, .. } = call;
    let operands = Vec::from_iter(call.operands.iter().map(|&value| code.wrap(value, word)));
    let results = Vec::from_iter((op != AtomicOp::Store).then_some(word));
    let access = |order, failure_order, scope| {
        code.op(Op::Atomic(Atomic { op, space, order, failure_order, scope, is_legacy }), &operands, &results)
    };
    let old = by_scope(code.wrap(call.scope, Int), |scope| {
        by_order(code.wrap(call.order, Int), |order| match op {
            AtomicOp::CompareExchange => {
                by_order(code.wrap(call.failure_order, Int), |failure_order| access(order, failure_order, scope))
            }
            _ => access(order, order, scope),
        })
    });
    old.first().map(|old| old.value)
}

#[derive(Clone, Copy)]
struct Ordering {
    order: MemoryOrder,
    failure_order: MemoryOrder,
    scope: MemoryScope,
    is_legacy: bool,
}

const LEGACY: Ordering = Ordering {
    order: MemoryOrder::Relaxed,
    failure_order: MemoryOrder::Relaxed,
    scope: MemoryScope::Device,
    is_legacy: true,
};

/// As [`access`], for a call whose order is at `index`, with its scope after that.
fn ordered_access<'a>(call: &Call<'a>, op: AtomicOp, operands: &[Expr<'a>], index: usize) -> Vec<Expr<'a>> {
    with_scope(call, index + 1, MemoryScope::Device, |scope| {
        with_order(call, index, |order| {
            access(call, op, operands, Ordering { order, failure_order: order, scope, is_legacy: false })
        })
    })
}

/// Acts on the object that the first argument points at, and returns its old value unless `op` is a store.
fn access<'a>(call: &Call<'a>, op: AtomicOp, operands: &[Expr<'a>], ordering: Ordering) -> Vec<Expr<'a>> {
    let op = match op {
        AtomicOp::SMin if !call.element.is_signed_integer() => AtomicOp::UMin,
        AtomicOp::SMax if !call.element.is_signed_integer() => AtomicOp::UMax,
        _ => op,
    };
    let pointer = call.pointer(0);
    let args: Vec<_> = std::iter::once(pointer.address).chain(operands.iter().map(|x| x.unsigned())).collect();
    let word = [call.element.as_unsigned()];
    let results = if op == AtomicOp::Store { &[][..] } else { &word };
    let Ordering { order, failure_order, scope, is_legacy } = ordering;
    let old = call.code.op(
        Op::Atomic(Atomic { op, space: pointer.space, order, failure_order, scope, is_legacy }),
        &args,
        results,
    );
    old.into_iter().map(|old| old.bits_as(call.element)).collect()
}

/// Combines the float that the first argument points at with the second argument, and returns its old value.
pub fn update_float<'a>(call: &Call<'a>, op: AtomicOp, order: MemoryOrder) -> Vec<Expr<'a>> {
    access(call, op, &[call.arg(1)], Ordering { order, is_legacy: false, ..LEGACY })
}

fn arithmetic(name: &str) -> Option<AtomicOp> {
    Some(match name {
        "add" => AtomicOp::Add,
        "sub" => AtomicOp::Sub,
        "and" => AtomicOp::And,
        "or" => AtomicOp::Or,
        "xor" => AtomicOp::Xor,
        "min" => AtomicOp::SMin,
        "max" => AtomicOp::SMax,
        _ => return None,
    })
}

/// The atomics of OpenCL 1.x.
fn legacy(name: &str) -> Option<Builtin> {
    let by_one =
        |op| Builtin::new("S(S *)", WORDS, move |call| access(call, op, &[call.code.int(call.element, 1)], LEGACY));
    let plain = |signature, types, op| {
        Builtin::new(signature, types, move |call| access(call, op, &call.args[1..].concat(), LEGACY))
    };
    Some(match name {
        "inc" => by_one(AtomicOp::Add),
        "dec" => by_one(AtomicOp::Sub),
        "xchg" => plain("S(S *, S)", WORDS_AND_FLOATS, AtomicOp::Exchange),
        "cmpxchg" => plain("S(S *, S, S)", WORDS, AtomicOp::CompareExchange),
        _ => plain("S(S *, S)", WORDS, arithmetic(name)?),
    })
}

/// The atomics of OpenCL 2.0.
fn c11(name: &str) -> Option<Builtin> {
    let (name, is_explicit) = name.strip_suffix("_explicit").map_or((name, false), |name| (name, true));
    let signature = |start: &str, orders: &str| match is_explicit {
        true => format!("{start}, {orders}) | {start}, {orders}, int)"),
        false => format!("{start})"),
    };
    let with_value = |start, types, op| {
        Builtin::new(signature(start, "int"), types, move |call| ordered_access(call, op, &[call.arg(1)], 2))
    };
    Some(match name {
        "init" if !is_explicit => Builtin::new("void(atomic_S *, S)", WORDS_AND_FLOATS, |call| {
            call.pointer(0).store(call.element.size(), &[call.arg(1)]);
            Vec::new()
        }),
        "load" => Builtin::new(signature("S(atomic_S *", "int"), WORDS_AND_FLOATS, move |call| {
            ordered_access(call, AtomicOp::Load, &[], 1)
        }),
        "store" => with_value("void(atomic_S *, S", WORDS_AND_FLOATS, AtomicOp::Store),
        "exchange" => with_value("S(atomic_S *, S", WORDS_AND_FLOATS, AtomicOp::Exchange),
        "compare_exchange_strong" | "compare_exchange_weak" => {
            Builtin::new(signature("bool(atomic_S *, S *, S", "int, int"), WORDS_AND_FLOATS, compare_exchange)
        }
        "flag_test_and_set" => Builtin::new(signature("bool(atomic_S *", "int"), &[Int], move |call| {
            ordered_access(call, AtomicOp::Exchange, &[call.code.int(Int, 1)], 1)
        }),
        "flag_clear" => Builtin::new(signature("void(atomic_S *", "int"), &[Int], move |call| {
            ordered_access(call, AtomicOp::Store, &[call.code.int(Int, 0)], 1)
        }),
        _ => with_value("S(atomic_S *, S", WORDS, arithmetic(name.strip_prefix("fetch_")?)?),
    })
}

fn compare_exchange<'a>(call: &Call<'a>) -> Vec<Expr<'a>> {
    let pointer = call.pointer(1);
    let size = call.element.size();
    let expected = pointer.load(size, call.element, 1)[0];
    let swap = |order, failure_order, scope| {
        access(
            call,
            AtomicOp::CompareExchange,
            &[expected, call.arg(2)],
            Ordering { order, failure_order, scope, is_legacy: false },
        )
    };
    let old = with_scope(call, 5, MemoryScope::Device, |scope| {
        with_order(call, 3, |order| with_order(call, 4, |failure_order| swap(order, failure_order, scope)))
    })[0];
    let succeeded = old.unsigned().eq(expected.unsigned());
    if pointer.space == Space::Private {
        pointer.store(size, &[old]);
    } else {
        // Others may read the expected value, so a needless store would be a race.
        call.code.when(!succeeded, || pointer.store(size, &[old]));
    }
    vec![succeeded]
}
