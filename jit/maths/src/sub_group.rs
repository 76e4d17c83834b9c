//! Functions across the active lanes of a wavefront, from which every sub-group built-in is made.

use crate::lanes::{BoolLane, Lane, Operands};
use wavegrind_ir::lanes_of;
use wavegrind_ir::{LaneEntry, LaneFunction, MAX_LANES, Type};

macro_rules! sub_group {
    ($name:literal, $lanes:ident, $args:ty => $results:ty, $body:expr) => {{
        const ENTRY: LaneEntry = entry_point!($args => $results, $body);
        lane_function!(concat!("sub_group_", $name), $lanes, $args => $results, ENTRY)
    }};
}

/// `predicate -> the mask of active lanes where it holds`
pub static BALLOT: LaneFunction = sub_group!("ballot", Ballot, BoolLane => u64, ballot);
/// `value, lane -> that lane's value`, which is 0 if it is not active.
pub static SHUFFLE_32: LaneFunction = sub_group!("shuffle_32", Shuffle, (u32, u32) => u32, shuffle);
pub static SHUFFLE_64: LaneFunction = sub_group!("shuffle_64", Shuffle, (u64, u32) => u64, shuffle);
/// `value, operation, cluster size -> the combination over the lane's cluster`
pub static REDUCE: LaneFunction = sub_group!("reduce", Reduce, (u64, u32, u32) => u64, reduce);
/// `value, operation -> the combination up to this lane`
pub static INCLUSIVE_SCAN: LaneFunction =
    sub_group!("scan_inclusive", InclusiveScan, (u64, u32) => u64, inclusive_scan);
/// `value, operation, identity -> the combination before this lane`
pub static EXCLUSIVE_SCAN: LaneFunction =
    sub_group!("scan_exclusive", ExclusiveScan, (u64, u32, u64) => u64, exclusive_scan);

macro_rules! operations {
    ($($name:ident: $combine:expr,)*) => {
        /// How two lanes are combined; pass it `as u32`. Integers are extended to 64 bits, and floats are bits.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Operation {
            $($name),*
        }

        const OPERATIONS: &[fn(u64, u64) -> u64] = &[$($combine),*];
    };
}

operations! {
    Add: u64::wrapping_add,
    Mul: u64::wrapping_mul,
    And: |a, b| a & b,
    Or: |a, b| a | b,
    Xor: |a, b| a ^ b,
    UnsignedMin: u64::min,
    UnsignedMax: u64::max,
    SignedMin: |a, b| (a as i64).min(b as i64) as u64,
    SignedMax: |a, b| (a as i64).max(b as i64) as u64,
    FloatAdd: |a, b| floats(a, b, |a, b| a + b),
    FloatMul: |a, b| floats(a, b, |a, b| a * b),
    FloatMin: |a, b| floats(a, b, libm::fminf),
    FloatMax: |a, b| floats(a, b, libm::fmaxf),
    DoubleAdd: |a, b| doubles(a, b, |a, b| a + b),
    DoubleMul: |a, b| doubles(a, b, |a, b| a * b),
    DoubleMin: |a, b| doubles(a, b, libm::fmin),
    DoubleMax: |a, b| doubles(a, b, libm::fmax),
}

fn floats(a: u64, b: u64, combine: fn(f32, f32) -> f32) -> u64 {
    let result = combine(f32::from_bits(a as u32), f32::from_bits(b as u32));
    if result.is_nan() { Type::F32.canonical_nan() } else { result.to_bits().into() }
}

fn doubles(a: u64, b: u64, combine: fn(f64, f64) -> f64) -> u64 {
    let result = combine(f64::from_bits(a), f64::from_bits(b));
    if result.is_nan() { Type::F64.canonical_nan() } else { result.to_bits() }
}

/// Adds a lane to a running total, which is `None` before the first.
fn accumulate(total: &mut Option<u64>, value: u64, operation: u32) -> u64 {
    let combine = OPERATIONS[operation as usize % OPERATIONS.len()];
    *total.insert(total.map_or(value, |total| combine(total, value)))
}

fn ballot(mut operands: Operands<BoolLane, u64>) {
    let votes = (0..MAX_LANES).fold(0, |votes, lane| votes | u64::from(operands.get(lane).0 & 1) << lane);
    (0..MAX_LANES).for_each(|lane| operands.set(lane, votes & operands.mask));
}

fn shuffle<T: Lane>(mut operands: Operands<(T, u32), T>) {
    for lane in lanes_of(operands.mask) {
        let source = operands.get(lane).1 as usize % MAX_LANES;
        let is_active = operands.mask >> source & 1 == 1;
        operands.set(lane, if is_active { operands.get(source).0 } else { T::default() });
    }
}

fn reduce(mut operands: Operands<(u64, u32, u32), u64>) {
    let (_, operation, size) = operands.get(operands.mask.trailing_zeros() as usize % MAX_LANES);
    let size = (size as usize).clamp(1, MAX_LANES);
    for start in (0..MAX_LANES).step_by(size) {
        let cluster = operands.mask & (u64::MAX >> (MAX_LANES - size) << start);
        let mut total = None;
        for lane in lanes_of(cluster) {
            accumulate(&mut total, operands.get(lane).0, operation);
        }
        lanes_of(cluster).for_each(|lane| operands.set(lane, total.unwrap_or_default()));
    }
}

fn inclusive_scan(mut operands: Operands<(u64, u32), u64>) {
    let mut total = None;
    for lane in lanes_of(operands.mask) {
        let (value, operation) = operands.get(lane);
        operands.set(lane, accumulate(&mut total, value, operation));
    }
}

fn exclusive_scan(mut operands: Operands<(u64, u32, u64), u64>) {
    let mut total = None;
    for lane in lanes_of(operands.mask) {
        let (value, operation, identity) = operands.get(lane);
        operands.set(lane, total.unwrap_or(identity));
        accumulate(&mut total, value, operation);
    }
}
