//! Values that are a sum of multiples of the ids and of loop counters.

/// The three local ids, and then the three group ids.
pub const IDS: usize = 6;
/// Those, and the high digits that have been cut off them.
pub const AXES: usize = IDS + 4;

/// Equal to a value in as many bits as its type has.
#[derive(Clone, Copy, PartialEq)]
pub struct AffineForm {
    pub constant: i64,
    pub factors: [i64; AXES],
    /// Loop counters, and values of which only the range is known, add a multiple of `step` from 0 to `spread`.
    pub step: u64,
    pub spread: u64,
}

impl AffineForm {
    pub fn constant(constant: i64) -> Self {
        Self { constant, factors: [0; AXES], step: 0, spread: 0 }
    }

    /// Any number from `least` to `most`.
    pub fn between(least: i64, most: i64) -> Self {
        Self { step: 1, spread: most.abs_diff(least), ..Self::constant(least) }
    }

    pub fn as_constant(self) -> Option<i64> {
        (self.factors == [0; AXES] && self.spread == 0).then_some(self.constant)
    }

    /// The least and the greatest value that it takes, if its axes have these extents.
    pub fn range(self, extents: [u64; AXES]) -> Option<(i64, i64)> {
        let mut least = self.constant;
        let mut most = self.constant.checked_add_unsigned(self.spread)?;
        for (factor, extent) in self.factors.into_iter().zip(extents) {
            let reach = factor.checked_mul(i64::try_from(extent).ok()? - 1)?;
            least = least.checked_add(reach.min(0))?;
            most = most.checked_add(reach.max(0))?;
        }
        Some((least, most))
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            constant: self.constant.wrapping_add(other.constant),
            factors: std::array::from_fn(|id| self.factors[id].wrapping_add(other.factors[id])),
            step: gcd(self.step, other.step),
            spread: self.spread.saturating_add(other.spread),
        }
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(other.times(-1))
    }

    pub fn times(self, by: i64) -> Self {
        let start = if by < 0 { self.constant.wrapping_add_unsigned(self.spread) } else { self.constant };
        let [step, spread] = [self.step, self.spread].map(|size| size.saturating_mul(by.unsigned_abs()));
        Self {
            constant: start.wrapping_mul(by),
            factors: self.factors.map(|factor| factor.wrapping_mul(by)),
            step,
            spread,
        }
    }
}

pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
