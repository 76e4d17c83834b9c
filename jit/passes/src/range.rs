//! Bounds on an integer that hold in every lane of every launch.

use crate::rewrite::Rewriter;
use wavegrind_ir::*;

/// A value, read as a signed number, lies in `least..=most`. Both fit its type.
#[derive(Clone, Copy)]
pub struct Range {
    pub least: i128,
    pub most: i128,
}

impl Range {
    pub fn new(least: impl Into<i128>, most: impl Into<i128>) -> Self {
        Self { least: least.into(), most: most.into() }
    }

    /// Searches the value's definition `depth` levels deep.
    pub fn of(r: &Rewriter, value: Value, depth: u32) -> Self {
        let sign = 1i128 << (r.ty(value).bits() - 1);
        // An operation that leaves its type wraps, and may then give anything.
        let fits = |range: &Self| range.least >= -sign && range.most < sign;
        Self::unwrapped(r, value, depth).filter(fits).unwrap_or(Self::new(-sign, sign - 1))
    }

    fn unwrapped(r: &Rewriter, value: Value, depth: u32) -> Option<Self> {
        if let Some(bits) = r.bits(value) {
            return Some(Self::exactly(r.ty(value).sign_extend(bits)));
        }
        if r.is_local_id(value) {
            return Some(Self::new(0, MAX_GROUP_SIZE - 1));
        }
        let depth = depth.checked_sub(1)?;
        let (op, [first, second, _]) = r.definition(value)?;
        let a = Self::of(r, first, depth);
        match op {
            Op::Binary(op) => a.binary(op, Self::of(r, second, depth), r.ty(value)),
            Op::Convert(Convert::ZeroExtend) if a.least < 0 => Some(Self::new(0, r.ty(first).mask())),
            Op::Convert(Convert::ZeroExtend | Convert::SignExtend | Convert::Truncate) => Some(a),
            _ => None,
        }
    }

    fn exactly(number: impl Into<i128> + Copy) -> Self {
        Self::new(number, number)
    }

    fn binary(self, op: Binary, other: Self, ty: Type) -> Option<Self> {
        let count = (other.least == other.most).then_some(other.least as u32 % ty.bits());
        Some(match op {
            Binary::Add => self.plus(other),
            Binary::Sub => Self::new(self.least - other.most, self.most - other.least),
            Binary::Mul => self.times(other),
            Binary::Shl => self.times(Self::exactly(1i128 << count?)),
            Binary::LShr if self.least < 0 => Self::new(0, ty.mask() >> count?),
            Binary::LShr | Binary::AShr => Self::new(self.least >> count?, self.most >> count?),
            Binary::And => {
                Self::new(0, [self, other].iter().filter(|side| side.least >= 0).map(|side| side.most).min()?)
            }
            _ => return None,
        })
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.least.saturating_add(other.least), self.most.saturating_add(other.most))
    }

    pub fn scaled(self, factor: i64) -> Self {
        self.times(Self::exactly(factor))
    }

    fn times(self, other: Self) -> Self {
        let mut corners =
            [self.least * other.least, self.least * other.most, self.most * other.least, self.most * other.most];
        corners.sort_unstable();
        Self::new(corners[0], corners[3])
    }

    /// Whether it is so far inside an `I32` that adding an offset into local or private memory cannot wrap.
    pub fn is_small(self) -> bool {
        self.least > -(1 << 30) && self.most < 1 << 30
    }
}
