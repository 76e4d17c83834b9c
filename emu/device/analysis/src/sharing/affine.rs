//! Proves, for one launch, that no two work-items touch the same byte of some memory.
//!
//! With the launch's arguments and sizes put in, many addresses are a sum of multiples of the local and
//! group ids and of loop counters. If all accesses have the same multiples of the ids, and each multiple
//! is larger than the reach of the smaller ones together, then an address tells the work-item.

mod evaluate;
mod form;
mod guards;

use super::{Accesses, Alias, LaunchFacts};
use evaluate::Evaluator;
use form::{Form, IDS, gcd};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavegrind_ir::Space;

/// A step in bytes, and how many multiples of it there are.
type Axis = (u64, u64);

/// Whether blocks of `bytes` bytes at all sums of the axes' multiples lie apart, without wrapping round.
fn lie_apart(axes: impl Iterator<Item = Axis>, bytes: u64) -> bool {
    let mut axes: SmallVec<[Axis; IDS + 1]> = axes.filter(|&(_, count)| count > 1).collect();
    axes.sort_unstable();
    let widen =
        |reach: u64, (step, count): Axis| reach.checked_add(step.checked_mul(count - 1)?).filter(|_| step >= reach);
    axes.into_iter().try_fold(bytes, widen).is_some()
}

/// Whether accesses that may happen at the same time keep work-items apart. `extents` has the ids that differ among those.
fn keeps_items_apart(reaches: &[(Form, u64)], extents: &[u64]) -> bool {
    let factors = reaches[0].0.factors;
    let forms = reaches.iter().map(|(form, _)| form);
    let first = forms.clone().fold(i64::MAX, |first, form| first.min(form.constant));
    let (step, spread) = forms.fold((0, 0), |(step, spread), form| {
        let start = form.constant.abs_diff(first);
        (gcd(gcd(step, form.step), start), start.saturating_add(form.spread).max(spread))
    });
    let bytes = reaches.iter().fold(0, |most, &(_, bytes)| most.max(bytes));
    let axes = || factors.iter().map(|factor| factor.unsigned_abs()).zip(extents.iter().copied());
    // The accesses of one work-item either form one block, or lie along an axis of their own.
    reaches.iter().all(|(form, _)| form.factors == factors)
        && (lie_apart(axes(), spread.saturating_add(bytes))
            || (step != 0 && lie_apart(axes().chain([(step, (spread / step).saturating_add(1))]), bytes)))
}

pub fn addresses_tell_work_items(accesses: &Accesses, launch: LaunchFacts, aliases: &[Alias]) -> bool {
    let mut evaluator = Evaluator::new(&accesses.kernel, launch);
    let extents = evaluator.extents;
    let is_local = aliases[0].space == Space::Local;
    // The accesses that may happen at the same time. No barrier parts those of different groups.
    let mut concurrent = FxHashMap::<usize, Vec<(Form, u64)>>::default();
    for alias in aliases {
        for used in accesses.uses_of(std::slice::from_ref(alias)) {
            let Some(reach) = evaluator.reach(alias, used) else { return false };
            concurrent.entry(if is_local { used.interval } else { 0 }).or_default().push(reach);
        }
    }
    if is_local {
        return concurrent.values().all(|reaches| keeps_items_apart(reaches, &extents[..3]));
    }
    concurrent.values().all(|reaches| {
        keeps_items_apart(reaches, &extents) || {
            let blocks = accesses.uses_of(aliases).map(|used| used.block).collect();
            keeps_items_apart(reaches, &evaluator.guarded_extents(reaches[0].0.factors, blocks))
        }
    })
}
