//! What the IR says of a load's address. A step is only a guess, which the window's test holds against the summary.

use crate::Plan;
use smallvec::SmallVec;
use wavegrind_ir::{Binary, Convert, Op, Query, Value};

const DEPTH: u32 = 8;
/// Ids that differ by less than this are taken to lie in one chunk.
const CHUNK: u64 = crate::CHUNK as u64;

/// How much an index is likely to grow from one lane to the next, if the group is a whole number of chunks wide.
pub fn likely_step(plan: &Plan, index: Value) -> Option<i64> {
    step(plan, index, DEPTH)
}

fn step(plan: &Plan, value: Value, depth: u32) -> Option<i64> {
    if !plan.is_varying(value) {
        return Some(0);
    }
    let inst = plan.prepared.definition(value).filter(|inst| depth > 0 && inst.op.is_pure())?;
    let steps: SmallVec<[i64; 3]> = inst.args.iter().map(|&arg| step(plan, arg, depth - 1)).collect::<Option<_>>()?;
    let constant = inst.args.get(1).and_then(|&arg| plan.constant(arg));
    match (&inst.op, &steps[..], constant) {
        (Op::Query(Query::LocalId(0) | Query::Lane), ..) => Some(1),
        _ if steps.iter().all(|&step| step == 0) => Some(0),
        (Op::Convert(Convert::ZeroExtend | Convert::SignExtend | Convert::Truncate), &[a], _) => Some(a),
        (Op::Binary(Binary::Add), &[a, b], _) => a.checked_add(b),
        (Op::Binary(Binary::Sub), &[a, b], _) => a.checked_sub(b),
        (Op::Binary(Binary::Mul), &[a, _], Some(factor)) => {
            a.checked_mul(plan.function().ty(value).sign_extend(factor))
        }
        (Op::Binary(Binary::Shl), &[a, _], Some(count @ ..32)) => a.checked_mul(1 << count),
        (Op::Binary(Binary::And), &[1, _], Some(mask)) if mask % CHUNK == CHUNK - 1 => Some(1),
        (Op::Binary(Binary::And), &[1, _], Some(mask)) if mask % CHUNK == 0 => Some(0),
        (Op::Binary(Binary::LShr | Binary::AShr), &[1, _], Some(count)) if count >= CHUNK.ilog2().into() => Some(0),
        _ => None,
    }
}

/// A uniform value as a constant plus multiples of other values. It is exact in wrapping arithmetic.
#[derive(Default)]
pub struct Sum {
    terms: SmallVec<[(Value, u64); 2]>,
    constant: u64,
}

impl Sum {
    pub fn of(plan: &Plan, value: Value) -> Self {
        let mut sum = Self::default();
        sum.add(plan, value, 1, DEPTH);
        sum.terms.sort_unstable();
        sum
    }

    fn add(&mut self, plan: &Plan, value: Value, factor: u64, depth: u32) {
        if let Some(bits) = plan.constant(value) {
            self.constant = self.constant.wrapping_add(bits.wrapping_mul(factor));
            return;
        }
        let inst = plan.prepared.definition(value).filter(|inst| depth > 0 && inst.args.len() == 2);
        let Some((op, a, b)) = inst.map(|inst| (&inst.op, inst.args[0], inst.args[1])) else {
            return self.terms.push((value, factor));
        };
        let parts: &[(Value, u64)] = match (op, plan.constant(b)) {
            (Op::PtrAdd | Op::Binary(Binary::Add), _) => &[(a, 1), (b, 1)],
            (Op::Binary(Binary::Sub), _) => &[(a, 1), (b, u64::MAX)],
            (Op::Binary(Binary::Mul), Some(by)) => &[(a, by)],
            (Op::Binary(Binary::Shl), Some(count @ ..32)) => &[(a, 1 << count)],
            _ => return self.terms.push((value, factor)),
        };
        parts.iter().for_each(|&(part, by)| self.add(plan, part, factor.wrapping_mul(by), depth - 1));
    }

    /// How much greater it is than another, if that is a constant.
    pub fn beyond(&self, other: &Self) -> Option<u64> {
        (self.terms == other.terms).then(|| self.constant.wrapping_sub(other.constant))
    }
}
