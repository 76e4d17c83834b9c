//! Reading other lanes, and masks with a bit for each lane.
//!
//! Where an instruction gives 0 for a lane that is not active, so does its function. Where it would read that lane's
//! stale register, the result is undefined, as that of a sub-group's shuffle is.

use crate::builtin::{Builtin, FIXED};
use crate::expr::{Code, Expr};
use crate::group::{active_lanes, active_lanes_where, first_active_lane, own_bit, shuffle, uniform};
use crate::work_item::wavefront_width;
use wavegrind_ir::Scalar::{self, *};
use wavegrind_ir::{Query, Unary};

pub fn find(name: &str) -> Option<Builtin> {
    Some(match name {
        "readfirstlane" => Builtin::uniform(&[Int], |[x]| of_first_lane(x)),
        "readlane" => Builtin::uniform(&[Int], |[x, lane]| shuffle(x, wrapped(agreed(lane, "lane to read")))),
        "ds_bpermute" => Builtin::uniform(&[Int], |[address, x]| read_or(x, wrapped(address >> 2), x.constant(0))),
        "ds_permute" => Builtin::uniform(&[Int], |[address, x]| send(x, wrapped(address >> 2))),
        "ds_swizzle" => Builtin::new("int(int, int)", FIXED, |call| {
            let x = call.arg(0);
            vec![read_or(x, swizzle_source(call.code.query(Query::Lane), call.immediate(1)), x.constant(0))]
        })
        .immediates(&[1]),
        "permlane64" => Builtin::uniform(&[UInt], |[x]| shuffle(x, wrapped(x.code.query(Query::Lane) ^ 32))),
        "mbcnt_lo" => count_below(0),
        "mbcnt_hi" => count_below(32),
        "ballot_w32" => Builtin::each("uint(bool)", FIXED, |[holds]| active_lanes_where(holds)),
        "ballot_w64" => Builtin::each("ulong(bool)", FIXED, |[holds]| active_lanes_where(holds)),
        "read_exec" => Builtin::new("ulong()", FIXED, |call| vec![active_lanes(call.code)]),
        "read_exec_lo" => Builtin::new("uint()", FIXED, |call| vec![active_lanes(call.code)]),
        "read_exec_hi" => Builtin::new("uint()", FIXED, |call| vec![active_lanes(call.code) >> 32]),
        "uicmp" => comparison(&[UInt]),
        "uicmpl" => comparison(&[ULong]),
        "sicmp" => comparison(&[Int]),
        "sicmpl" => comparison(&[Long]),
        "fcmpf" => comparison(&[Float]),
        "fcmp" => comparison(&[Double]),
        _ => return None,
    })
}

/// An instruction ignores the high bits of a lane's number.
pub fn wrapped(lane: Expr<'_>) -> Expr<'_> {
    lane.unsigned() & (wavefront_width(lane.code) - 1)
}

fn of_first_lane(x: Expr<'_>) -> Expr<'_> {
    shuffle(x, first_active_lane(x.code))
}

/// An argument that goes in a scalar register. If lanes disagree on it, the compiler takes the first one's.
pub fn agreed<'a>(argument: Expr<'a>, description: &'static str) -> Expr<'a> {
    if argument.known_bits().is_some() { argument } else { of_first_lane(uniform(argument, description)) }
}

/// A source for [`read_or`] that no wavefront has.
pub const NO_LANE: i64 = -1;

fn is_active(lane: Expr<'_>) -> Expr<'_> {
    let bit = (active_lanes(lane.code) >> lane.cast(ULong)) & 1;
    lane.ne(NO_LANE) & bit.ne(0)
}

/// The `x` of the source lane if that is active, and otherwise the lane's own `fallback`.
pub fn read_or<'a>(x: Expr<'a>, source: Expr<'a>, fallback: Expr<'a>) -> Expr<'a> {
    let is_there = is_active(source);
    // The others read themselves, so that no check blames them for undefined bits.
    let fetched = shuffle(x, is_there.pick(source, x.code.query(Query::Lane)));
    is_there.pick(fetched, fallback)
}

/// Each lane gets the `x` of the highest lane that names it as its target, or else 0.
fn send<'a>(x: Expr<'a>, target: Expr<'a>) -> Expr<'a> {
    let code = x.code;
    let own = code.query(Query::Lane);
    let senders = (0..lane_bits(code)).fold(active_lanes(code), |senders, bit| {
        let has_bit = |lane: Expr<'a>| ((lane >> bit) & 1).ne(0);
        let with_bit = active_lanes_where(has_bit(target));
        senders & has_bit(own).pick(with_bit, !with_bit)
    });
    // With no sender, that is `NO_LANE`.
    let highest = senders.constant(63) - senders.unary(Unary::LeadingZeros);
    read_or(x, highest.cast(UInt), x.constant(0))
}

fn lane_bits(code: Code<'_>) -> i64 {
    code.builder().target.wavefront_width.ilog2().into()
}

/// A lane of the same group of four, which two bits of `selectors` choose for each member.
pub fn quad_source(lane: Expr<'_>, selectors: i64) -> Expr<'_> {
    (lane & !3) | ((lane.constant(selectors) >> ((lane & 3) << 1)) & 3)
}

/// `ds_swizzle` has four modes, none of which leaves a run of 32 lanes.
fn swizzle_source(lane: Expr<'_>, pattern: i64) -> Expr<'_> {
    let field = |start: i64| (pattern >> start) & 0x1f;
    let mask = field(0);
    let within_run = match pattern & 0xffff {
        0xe000.. => {
            let reversed = (0..5).fold(lane.constant(0), |sum, bit: i64| sum | (((lane >> bit) & 1) << (4 - bit)));
            (reversed >> i64::from(mask.count_ones())) | (lane & mask)
        }
        0xc000.. => {
            let rotation = if pattern & (1 << 10) == 0 { field(5) } else { -field(5) };
            (lane & mask) | ((lane + rotation) & !mask)
        }
        0x8000.. => quad_source(lane, pattern),
        _ => ((lane & mask) | field(5)) ^ field(10),
    };
    (lane & 32) | (within_run & 31)
}

/// Adds the number of a mask's bits that stand for lower lanes. The mask starts at this lane.
fn count_below(first_lane: i64) -> Builtin {
    Builtin::uniform(&[UInt], move |[mask, sum]| {
        let lower = ((own_bit(mask.code) - 1) >> first_lane).cast(UInt);
        sum + (mask & lower).unary(Unary::Popcount)
    })
}

/// A ballot on a comparison, which the third argument names as LLVM's `CmpInst::Predicate` does.
fn comparison(types: &'static [Scalar]) -> Builtin {
    let predicates = if types[0].is_float() { 0..=15 } else { 32..=41 };
    let builtin = Builtin::new("ulong(S, S, int)", types, |call| {
        let compare = if call.element.is_float() { compare_floats } else { compare_integers };
        vec![active_lanes_where(compare(call.arg(0), call.arg(1), call.immediate(2)))]
    });
    builtin.immediates(&[2]).validated(move |immediates| match predicates.contains(&immediates[0]) {
        true => Ok(()),
        false => Err(format!("the comparison must be from {} to {}", predicates.start(), predicates.end())),
    })
}

/// The predicate has a bit for each outcome that satisfies it.
fn compare_floats<'a>(a: Expr<'a>, b: Expr<'a>, predicate: i64) -> Expr<'a> {
    let outcomes = [a.eq(b), a.gt(b), a.lt(b), a.is_nan() | b.is_nan()];
    let wanted = (0..).zip(outcomes).filter(|(bit, _)| predicate >> bit & 1 != 0);
    wanted.fold(a.code.int(Bool, 0), |holds, (_, outcome)| holds | outcome)
}

fn compare_integers<'a>(a: Expr<'a>, b: Expr<'a>, predicate: i64) -> Expr<'a> {
    const FIRST_SIGNED: i64 = 38;
    let [a, b] = [a, b].map(|x| if predicate >= FIRST_SIGNED { x.signed() } else { x.unsigned() });
    match predicate {
        32 => a.eq(b),
        33 => a.ne(b),
        34 | 38 => a.gt(b),
        35 | 39 => a.ge(b),
        36 | 40 => a.lt(b),
        _ => a.le(b),
    }
}
