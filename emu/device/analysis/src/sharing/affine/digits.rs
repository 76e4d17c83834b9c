//! Follows masks, shifts and divisions, by cutting an id into digits: `id % 16` and `id / 16` are then axes of their own.

use super::evaluate::Evaluator;
use super::form::{AXES, AffineForm};
use wavegrind_ir::{Binary, Type};

/// An axis to cut in two, and how many values its low digit is to have.
pub type Cut = (usize, u64);

impl Evaluator<'_> {
    /// Makes the cut that would have helped, and returns whether there was one. All must then be evaluated again.
    pub fn cut_axis(&mut self) -> bool {
        let new = self.digits.len();
        let Some((axis, low_extent)) = self.wanted_cut.take().filter(|_| new < AXES) else { return false };
        let (id, weight) = self.digits[axis];
        self.digits.push((id, weight * low_extent));
        self.extents[new] = self.extents[axis].div_ceil(low_extent);
        self.extents[axis] = low_extent;
        self.forget();
        true
    }

    /// The quotient, rounded down, and the remainder.
    fn divide(&mut self, form: AffineForm, by: i64) -> Option<(AffineForm, AffineForm)> {
        let mut quotient = AffineForm::constant(form.constant.div_euclid(by));
        let mut rest = AffineForm::constant(form.constant.rem_euclid(by));
        for (axis, &factor) in form.factors.iter().enumerate().filter(|&(axis, _)| self.extents[axis] > 1) {
            let (part, factor) = if factor % by == 0 { (&mut quotient, factor / by) } else { (&mut rest, factor) };
            part.factors[axis] = factor;
        }
        if form.step.is_multiple_of(by as u64) && form.spread < u64::MAX {
            quotient.step = form.step / by as u64;
            quotient.spread = form.spread / by as u64;
        } else {
            rest.step = form.step;
            rest.spread = form.spread;
        }
        if self.range(rest).is_some_and(|(least, most)| least >= 0 && most < by) {
            return Some((quotient, rest));
        }
        let straddling = |(axis, &factor): (usize, &i64)| {
            let low_extent = (factor > 0 && by % factor == 0).then(|| (by / factor) as u64)?;
            (low_extent < self.extents[axis]).then_some((axis, low_extent))
        };
        self.wanted_cut = self.wanted_cut.or(rest.factors.iter().enumerate().find_map(straddling));
        None
    }

    /// `a` is `None` if nothing is known of it. `bits` are those of the other operand.
    pub(super) fn with_constant(
        &mut self,
        op: Binary,
        ty: Type,
        a: Option<AffineForm>,
        bits: u64,
    ) -> Option<AffineForm> {
        let positive = Some(ty.sign_extend(bits)).filter(|&number| number > 0);
        let power = 1i64.checked_shl(bits as u32 % ty.bits()).filter(|&power| power > 0);
        match op {
            Binary::And => self.masked(ty, a, bits),
            Binary::LShr | Binary::AShr => {
                let exact = a.and_then(|a| self.divide(self.number(a, ty, op == Binary::AShr)?, power?));
                let most = (ty.mask() / power? as u64).try_into().ok().filter(|_| op == Binary::LShr);
                exact.map(|(quotient, _)| quotient).or(most.map(|most| AffineForm::between(0, most)))
            }
            Binary::UDiv | Binary::SDiv | Binary::URem | Binary::SRem => {
                let a = a
                    .and_then(|a| self.number(a, ty, true))
                    .filter(|&a| self.range(a).is_some_and(|(least, _)| least >= 0));
                let exact = a.and_then(|a| self.divide(a, positive?));
                match op {
                    Binary::UDiv | Binary::SDiv => Some(exact?.0),
                    _ if exact.is_none() && (op == Binary::URem || a.is_some()) => {
                        Some(AffineForm::between(0, positive? - 1))
                    }
                    _ => Some(exact?.1),
                }
            }
            _ => None,
        }
    }

    /// A remainder by a power of two is right even if the value has wrapped.
    fn masked(&mut self, ty: Type, a: Option<AffineForm>, bits: u64) -> Option<AffineForm> {
        let mask = ty.sign_extend(bits);
        let low_mask = if mask < 0 { !mask } else { mask };
        let power = low_mask.checked_add(1).filter(|power| power.count_ones() == 1);
        match (a.zip(power).and_then(|(a, power)| self.divide(a, power)), power) {
            (Some((_, rest)), _) if mask >= 0 => Some(rest),
            (Some((quotient, _)), Some(power)) => Some(quotient.times(power)),
            _ => (mask > 0).then(|| AffineForm { step: 1 << mask.trailing_zeros(), ..AffineForm::between(0, mask) }),
        }
    }

    /// The lesser or the greater of two values.
    pub(super) fn extreme(&self, op: Binary, ty: Type, sides: [AffineForm; 2]) -> Option<AffineForm> {
        let is_signed = matches!(op, Binary::SMin | Binary::SMax);
        let [a, b] = [self.number(sides[0], ty, is_signed)?, self.number(sides[1], ty, is_signed)?];
        let [(a_least, a_most), (b_least, b_most)] = [self.range(a)?, self.range(b)?];
        let wants_lesser = matches!(op, Binary::SMin | Binary::UMin);
        let pick = if wants_lesser { i64::min } else { i64::max };
        Some(match (a_most <= b_least, b_most <= a_least) {
            (false, false) => AffineForm::between(pick(a_least, b_least), pick(a_most, b_most)),
            (is_lesser, _) if is_lesser == wants_lesser => a,
            _ => b,
        })
    }
}
