//! Work-group and sub-group functions. A sub-group is a wavefront.

use crate::Language;
use crate::builtin::{Builtin, FIXED, INTEGERS, NUMBERS};
use crate::call::Call;
use crate::convert::pack;
use crate::expr::{Code, Expr, range};
use crate::work_item::{local_linear_id, max_sub_group_size, sub_group_size};
use wavegrind_ir::Scalar::{self, *};
use wavegrind_ir::{Collective, Combine, Hazard, MAX_LANES, Query, Service, Unary};
use wavegrind_maths::sub_group::{self as lanes, Operation};

const COLLECTIVE_TYPES: &[Scalar] = &[Int, UInt, Long, ULong, Float, Double, Half];

pub fn find(name: &str, language: &Language) -> Option<Builtin> {
    if let Some(name) = name.strip_prefix("work_group_").filter(|_| language.version >= 200) {
        return Some(work_group(name)?.scalar_only());
    }
    match name.split_once("sub_group_").filter(|_| language.subgroups)? {
        ("", name) => vote(name).or_else(|| ballot(name)).or_else(|| movement(name)).or_else(|| arithmetic(name)),
        ("get_", name) => lane_mask(name),
        _ => None,
    }
}

fn work_group(name: &str) -> Option<Builtin> {
    fn collect<'a>(collective: Collective, operands: &[Expr<'a>]) -> Expr<'a> {
        let scalar = operands[0].scalar;
        operands[0].code.service(Service::Collective(collective, scalar), operands, &[scalar])[0]
    }
    let vote = |combine| {
        Builtin::each("int(int)", FIXED, move |[x]| collect(Collective::Reduce(combine), &[x.ne(0).cast(Int)]))
    };
    Some(match name {
        "all" => vote(Combine::Min),
        "any" => vote(Combine::Max),
        "broadcast" => Builtin::new(
            "S(S, size_t) | S(S, size_t, size_t) | S(S, size_t, size_t, size_t)",
            COLLECTIVE_TYPES,
            |call| {
                let ids: Vec<_> = call.args[1..].iter().map(|id| id[0].cast(UInt)).collect();
                // An id that is past its own axis must not name a work-item in the next row.
                let source = ids.iter().zip(0..).fold(local_linear_id(&ids), |source, (id, axis)| {
                    source.unless(id.ge(call.code.query(Query::LocalSize(axis))), -1)
                });
                vec![collect(Collective::Broadcast, &[call.arg(0), source])]
            },
        ),
        _ => {
            let (kind, combine) = name.rsplit_once('_')?;
            let combines = [("add", Combine::Add), ("min", Combine::Min), ("max", Combine::Max)];
            let combine = combines.iter().find(|(name, _)| *name == combine)?.1;
            let collective = match kind {
                "reduce" => Collective::Reduce(combine),
                "scan_inclusive" => Collective::InclusiveScan(combine),
                "scan_exclusive" => Collective::ExclusiveScan(combine),
                _ => return None,
            };
            Builtin::uniform(COLLECTIVE_TYPES, move |[x]| collect(collective, &[x])).half_as_float()
        }
    })
}

/// Which lanes of the sub-group must reach a call.
#[derive(Clone, Copy)]
enum Callers {
    All,
    Any,
}

impl Callers {
    fn strip(name: &str) -> (&str, Self) {
        name.strip_prefix("non_uniform_").map_or((name, Self::All), |name| (name, Self::Any))
    }

    fn guard(self, code: Code<'_>) {
        if let Self::All = self {
            code.guard_always(Hazard::WholeSubGroup, &[]);
        }
    }
}

pub fn active_lanes(code: Code<'_>) -> Expr<'_> {
    active_lanes_where(code.int(Bool, 1))
}

pub fn active_lanes_where(predicate: Expr<'_>) -> Expr<'_> {
    predicate.code.library(&lanes::BALLOT, &[predicate], ULong)
}

pub fn shuffle<'a>(x: Expr<'a>, lane: Expr<'a>) -> Expr<'a> {
    let (function, word) = if x.scalar.size() == 8 { (&lanes::SHUFFLE_64, ULong) } else { (&lanes::SHUFFLE_32, UInt) };
    let bits = x.unsigned();
    let fetched = x.code.library(function, &[bits.cast(word), lane], word);
    x.code.guard_always(Hazard::Shuffle, &[fetched, lane]);
    fetched.cast(bits.scalar).bits_as(x.scalar)
}

pub fn first_active_lane(code: Code<'_>) -> Expr<'_> {
    active_lanes(code).unary(Unary::TrailingZeros).cast(UInt)
}

fn vote(name: &str) -> Option<Builtin> {
    let by_predicate = |callers: Callers, count: for<'a> fn(Expr<'a>) -> Expr<'a>| {
        Builtin::each("int(int)", FIXED, move |[x]| {
            callers.guard(x.code);
            count(x)
        })
    };
    Some(match Callers::strip(name) {
        ("all", callers) => by_predicate(callers, |x| active_lanes_where(x.eq(0)).eq(0)),
        ("any", callers) => by_predicate(callers, |x| active_lanes_where(x.ne(0)).ne(0)),
        ("all_equal", Callers::Any) => Builtin::each("int(S)", NUMBERS, |[x]| {
            active_lanes_where(x.ne(shuffle(x, first_active_lane(x.code)))).eq(0)
        })
        .half_as_float(),
        _ if name == "elect" => {
            Builtin::new("int()", FIXED, |call| vec![call.code.query(Query::Lane).eq(first_active_lane(call.code))])
        }
        _ => return None,
    })
}

fn movement(name: &str) -> Option<Builtin> {
    let by_lane = |callers: Callers, source: for<'a> fn(Expr<'a>, Expr<'a>) -> Expr<'a>| {
        Builtin::new("T(T, uint)", NUMBERS, move |call| {
            callers.guard(call.code);
            let lane = source(call.code.query(Query::Lane), call.arg(1));
            call.map(&|[x]| shuffle(x, lane))
        })
    };
    Some(match name {
        "broadcast" => by_lane(Callers::All, |_, lane| uniform(lane, "lane to broadcast from")),
        "non_uniform_broadcast" => by_lane(Callers::Any, |_, lane| uniform(lane, "lane to broadcast from")),
        "shuffle" => by_lane(Callers::Any, |_, lane| lane),
        "shuffle_xor" => by_lane(Callers::Any, |own, mask| own ^ mask),
        "shuffle_up" => by_lane(Callers::Any, |own, delta| own - delta),
        "shuffle_down" => by_lane(Callers::Any, |own, delta| own + delta),
        "broadcast_first" => Builtin::uniform(NUMBERS, |[x]| shuffle(x, first_active_lane(x.code))),
        _ => return None,
    })
}

/// An argument that all active lanes must agree on.
pub fn uniform<'a>(argument: Expr<'a>, description: &'static str) -> Expr<'a> {
    if argument.known_bits().is_none() {
        argument.code.guard_always(Hazard::UniformArgument(description), &[argument]);
    }
    argument
}

fn to_uint4(mask: Expr<'_>) -> Vec<Expr<'_>> {
    vec![mask, mask >> 32, mask.constant(0), mask.constant(0)]
}

pub fn own_bit(code: Code<'_>) -> Expr<'_> {
    code.int(ULong, 1) << code.query(Query::Lane).cast(ULong)
}

pub fn existing_lanes(code: Code<'_>) -> Expr<'_> {
    first_lanes(sub_group_size(code))
}

fn first_lanes(count: Expr<'_>) -> Expr<'_> {
    count.code.int(ULong, -1) >> (count.code.int(ULong, MAX_LANES as i64) - count.cast(ULong))
}

fn lane_mask(name: &str) -> Option<Builtin> {
    let from_own_bit: for<'a> fn(Expr<'a>) -> Expr<'a> = match name {
        "eq_mask" => |own| own,
        "lt_mask" => |own| own - 1,
        "le_mask" => |own| own + own - 1,
        "ge_mask" => |own| -own & existing_lanes(own.code),
        "gt_mask" => |own| -(own + own) & existing_lanes(own.code),
        _ => return None,
    };
    Some(Builtin::new("uint4()", FIXED, move |call| to_uint4(from_own_bit(own_bit(call.code)))))
}

fn ballot(name: &str) -> Option<Builtin> {
    let of_mask = |signature, body: for<'a> fn(Expr<'a>, &Call<'a>) -> Expr<'a>| {
        Builtin::new(signature, FIXED, move |call| {
            // A short last sub-group counts the bits of the lanes that it lacks too.
            vec![body(pack(&call.args[0][..2], ULong) & first_lanes(max_sub_group_size(call.code)), call)]
        })
    };
    Some(match name {
        "ballot" => Builtin::new("uint4(int)", FIXED, |call| to_uint4(active_lanes_where(call.arg(0).ne(0)))),
        "inverse_ballot" => of_mask("int(uint4)", |mask, _| (uniform(mask, "ballot") & own_bit(mask.code)).ne(0)),
        "ballot_bit_extract" => of_mask("int(uint4, uint)", |mask, call| (mask >> call.arg(1).cast(ULong)) & 1),
        "ballot_bit_count" => of_mask("uint(uint4)", |mask, _| mask.unary(Unary::Popcount)),
        "ballot_inclusive_scan" => {
            of_mask("uint(uint4)", |mask, _| (mask & ((own_bit(mask.code) << 1) - 1)).unary(Unary::Popcount))
        }
        "ballot_exclusive_scan" => {
            of_mask("uint(uint4)", |mask, _| (mask & (own_bit(mask.code) - 1)).unary(Unary::Popcount))
        }
        "ballot_find_lsb" => of_mask("uint(uint4)", |mask, _| mask.unary(Unary::TrailingZeros)),
        "ballot_find_msb" => of_mask("uint(uint4)", |mask, _| mask.constant(63) - mask.unary(Unary::LeadingZeros)),
        _ => return None,
    })
}

#[derive(Clone, Copy)]
enum Extent {
    Whole,
    Cluster,
    Inclusive,
    Exclusive,
}

#[derive(Clone, Copy)]
enum Fold {
    Add,
    Mul,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Fold {
    fn operation(self, scalar: Scalar) -> Operation {
        use Operation::*;
        let [float, double, signed, unsigned] = match self {
            Self::Add => [FloatAdd, DoubleAdd, Add, Add],
            Self::Mul => [FloatMul, DoubleMul, Mul, Mul],
            Self::Min => [FloatMin, DoubleMin, SignedMin, UnsignedMin],
            Self::Max => [FloatMax, DoubleMax, SignedMax, UnsignedMax],
            Self::And => [And; 4],
            Self::Or => [Or; 4],
            Self::Xor => [Xor; 4],
        };
        match scalar {
            Float => float,
            Double => double,
            _ if scalar.is_signed_integer() => signed,
            _ => unsigned,
        }
    }

    fn identity(self, x: Expr<'_>) -> Expr<'_> {
        match self {
            Self::Add | Self::Or | Self::Xor => x.constant(0),
            Self::Mul => x.constant(1),
            Self::And => x.constant(-1),
            Self::Min if x.scalar.is_float() => x.constant(f64::INFINITY),
            Self::Max if x.scalar.is_float() => x.constant(f64::NEG_INFINITY),
            Self::Min => x.constant(range(x.scalar).1 as i64),
            Self::Max => x.constant(range(x.scalar).0 as i64),
        }
    }
}

/// Reductions and scans.
fn arithmetic(name: &str) -> Option<Builtin> {
    let (name, callers) = Callers::strip(name);
    let extents = [
        ("reduce_", Extent::Whole, callers),
        ("scan_inclusive_", Extent::Inclusive, callers),
        ("scan_exclusive_", Extent::Exclusive, callers),
        ("clustered_reduce_", Extent::Cluster, Callers::Any),
    ];
    let (name, extent, callers) =
        extents.iter().find_map(|&(prefix, extent, callers)| Some((name.strip_prefix(prefix)?, extent, callers)))?;
    let (name, is_logical) = name.strip_prefix("logical_").map_or((name, false), |name| (name, true));
    let (fold, types) = match name {
        "and" => (Fold::And, INTEGERS),
        "or" => (Fold::Or, INTEGERS),
        "xor" => (Fold::Xor, INTEGERS),
        _ if is_logical => return None,
        "add" => (Fold::Add, NUMBERS),
        "mul" => (Fold::Mul, NUMBERS),
        "min" => (Fold::Min, NUMBERS),
        "max" => (Fold::Max, NUMBERS),
        _ => return None,
    };
    let signature = if let Extent::Cluster = extent { "S(S, uint)" } else { "S(S)" };
    let builtin = Builtin::new(signature, if is_logical { &[Int] } else { types }, move |call| {
        let x = if is_logical { call.arg(0).ne(0) } else { call.arg(0) };
        callers.guard(call.code);
        vec![fold_lanes(call, x, fold, extent)]
    });
    Some(builtin.scalar_only().half_as_float())
}

fn fold_lanes<'a>(call: &Call<'a>, x: Expr<'a>, fold: Fold, extent: Extent) -> Expr<'a> {
    let as_integer = |x: Expr<'a>| if x.scalar.is_float() { x.unsigned() } else { x };
    let integer = as_integer(x);
    let operation = call.code.int(UInt, fold.operation(x.scalar) as i64);
    let (function, third) = match extent {
        Extent::Whole => (&lanes::REDUCE, Some(call.code.int(UInt, MAX_LANES as i64))),
        Extent::Cluster => {
            call.code.guard_always(Hazard::ClusterSize, &[call.arg(1)]);
            (&lanes::REDUCE, Some(uniform(call.arg(1), "size of a cluster")))
        }
        Extent::Inclusive => (&lanes::INCLUSIVE_SCAN, None),
        Extent::Exclusive => (&lanes::EXCLUSIVE_SCAN, Some(as_integer(fold.identity(x)).cast(ULong))),
    };
    let operands: Vec<_> = [integer.cast(ULong), operation].into_iter().chain(third).collect();
    call.code.library(function, &operands, ULong).cast(integer.scalar).bits_as(x.scalar)
}
