//! Finds the bounds that branches put on the global id, as in `if (x >= width) return;`.

use super::evaluate::{Evaluator, MAX_DEPTH};
use super::form::AffineForm;
use crate::sharing::paths::dominating_conditions;
use std::ops::Range;
use wavegrind_ir::{Binary, Block, Compare, Op, Type, Unary, Value};

/// Guards lie near the top of a kernel, and every launch pays for the search.
const MAX_CONDITIONS: usize = 64;
/// From 0 up to this, signs do not matter and differences cannot wrap.
const SMALL: i64 = 1 << 60;

impl Evaluator<'_> {
    /// For each axis, the work-items along it that may reach a block.
    pub(super) fn items_reaching(&mut self, block: Block) -> [Range<u64>; 3] {
        self.move_to(block);
        let mut known = Vec::from_iter(dominating_conditions(self.kernel, block));
        let mut items = self.launch.grid.global.map(|size| 0..size);
        for _ in 0..MAX_CONDITIONS {
            let Some((condition, holds)) = known.pop() else { break };
            let Some(inst) = self.kernel.definition(condition) else { continue };
            match (&inst.op, holds) {
                (Op::Unary(Unary::Not), _) => known.push((inst.args[0], !holds)),
                (Op::Binary(Binary::And), true) | (Op::Binary(Binary::Or), false) => {
                    known.extend(inst.args.iter().map(|&part| (part, holds)))
                }
                _ => {
                    if let Some((axis, passing)) = self.bound(condition, holds) {
                        items[axis] = items[axis].start.max(passing.start)..items[axis].end.min(passing.end);
                    }
                }
            }
        }
        items
    }

    /// The axis along which a comparison has this outcome for the first or the last work-items alone, and those.
    fn bound(&mut self, condition: Value, holds: bool) -> Option<(usize, Range<u64>)> {
        let (a, b, or_equal) = self.comparison(condition)?;
        let (difference, is_strict) = if holds { (a.minus(b), !or_equal) } else { (b.minus(a), or_equal) };
        // Either way, the factors' part of it plus this is at most 0.
        let constant = difference.constant.checked_add(is_strict.into()).filter(|_| difference.spread == 0)?;
        (0..3).find_map(|axis| {
            let id = self.global_id(axis);
            if difference.factors == id.factors {
                Some((axis, 0..1i64.saturating_sub(constant).max(0) as u64))
            } else {
                (difference.factors == id.times(-1).factors).then(|| (axis, constant.max(0) as u64..u64::MAX))
            }
        })
    }

    /// The numbers that a condition compares with `<`, or with `<=`.
    fn comparison(&mut self, condition: Value) -> Option<(AffineForm, AffineForm, bool)> {
        let inst = self.kernel.definition(condition)?;
        let ty = self.kernel.function.ty(*inst.args.last()?);
        let mut arg = |index: usize| self.form(inst.args[index], MAX_DEPTH);
        let (a, b, signed, or_equal) = match inst.op {
            Op::LanesLess => (arg(0)?.plus(arg(1)?), arg(2)?.plus(arg(3)?), true, false),
            Op::Compare(op @ (Compare::SLt | Compare::SLe | Compare::ULt | Compare::ULe)) => {
                let or_equal = matches!(op, Compare::SLe | Compare::ULe);
                (arg(0)?, arg(1)?, matches!(op, Compare::SLt | Compare::SLe), or_equal)
            }
            _ => return None,
        };
        // An unsigned comparison may have become a signed one, with both sign bits flipped.
        let flip = AffineForm::constant(if ty.is_wide() && signed && a.constant < -SMALL { i64::MIN } else { 0 });
        Some((self.number(a.plus(flip), ty, signed)?, self.number(b.plus(flip), ty, signed)?, or_equal))
    }

    /// What a form is worth as an integer of this type, unless it wraps or is huge.
    pub(super) fn number(&self, form: AffineForm, ty: Type, signed: bool) -> Option<AffineForm> {
        let constant = if signed { ty.sign_extend(form.constant as u64) } else { form.constant & ty.mask() as i64 };
        let form = AffineForm { constant, ..form };
        let small = 0..SMALL;
        let (least, most) = self.range(form)?;
        if ty.is_wide() {
            (small.contains(&least) && small.contains(&most)).then_some(form)
        } else {
            self.extend(form, ty, signed)
        }
    }
}
