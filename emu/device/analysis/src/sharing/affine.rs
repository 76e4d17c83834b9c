//! Proves, for one launch, that no two work-items touch the same byte of some memory.
//!
//! With the launch's arguments and sizes put in, many addresses are a sum of multiples of the local and
//! group ids and of loop counters. If all accesses have the same multiples of the ids, and each multiple
//! is larger than the reach of the smaller ones together, then an address tells the work-item.
//! Failing that, it is enough if each two accesses that could conflict either do so, or never meet at all.

mod digits;
mod evaluate;
mod form;
mod guards;
mod lattice;
mod rivals;

pub use rivals::Rivals;

use super::accesses::Use;
use super::{Accesses, Alias, LaunchFacts, Roles};
use evaluate::Evaluator;
use form::{AXES, AffineForm, gcd};
use lattice::Lattice;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavegrind_ir::Space;

/// With more accesses than this, they are not compared in pairs: each launch pays for the search.
const MAX_PAIRED: usize = 32;

/// A step in bytes, and how many multiples of it there are.
type Axis = (u64, u64);

/// Whether blocks of `bytes` bytes at all sums of the axes' multiples lie apart, without wrapping round.
fn lie_apart(axes: impl Iterator<Item = Axis>, bytes: u64) -> bool {
    let mut axes: SmallVec<[Axis; AXES + 1]> = axes.filter(|&(_, count)| count > 1).collect();
    axes.sort_unstable();
    let widen =
        |reach: u64, (step, count): Axis| reach.checked_add(step.checked_mul(count - 1)?).filter(|_| step >= reach);
    axes.into_iter().try_fold(bytes, widen).is_some()
}

/// Whether accesses that may happen at the same time keep work-items apart. `extents` has the ids that differ among those.
fn keeps_items_apart(reaches: &[(AffineForm, u64)], extents: &[u64]) -> bool {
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

/// A use, with its offset and its size.
type LocatedUse<'a> = (&'a Use, (AffineForm, u64));

/// Only the work-items that the guards round the access let through count.
fn guarded_lattice(evaluator: &mut Evaluator, (used, reach): LocatedUse) -> Option<Lattice> {
    let items = evaluator.items_reaching(used.block);
    Lattice::new(evaluator, reach, Some(items))
}

/// Whether the address tells the work-item, for all of these together.
fn identify_work_items(evaluator: &mut Evaluator, accesses: &[LocatedUse], is_local: bool) -> bool {
    let reaches: SmallVec<[_; 2]> = accesses.iter().map(|&(_, reach)| reach).collect();
    if is_local {
        return keeps_items_apart(&reaches, &evaluator.extents_in_group());
    }
    let factors = reaches[0].0.factors;
    keeps_items_apart(&reaches, &evaluator.extents)
        || (reaches.iter().all(|(form, _)| form.factors == factors) && {
            let blocks = accesses.iter().map(|(used, _)| used.block).collect();
            keeps_items_apart(&reaches, &evaluator.guarded_extents(factors, blocks))
        })
}

fn have_no_conflict(evaluator: &mut Evaluator, concurrent: &[LocatedUse], is_local: bool) -> bool {
    if identify_work_items(evaluator, concurrent, is_local) {
        return true;
    }
    let mut pairs = concurrent.iter().enumerate().flat_map(|(at, &a)| concurrent[at..].iter().map(move |&b| [a, b]));
    concurrent.len() <= MAX_PAIRED && !pairs.any(|pair| may_conflict(evaluator, pair, is_local))
}

/// Whether two work-items may touch one byte in these ways, at least one of which writes.
fn may_conflict(evaluator: &mut Evaluator, pair: [LocatedUse; 2], is_local: bool) -> bool {
    let [a, b] = pair.map(|(used, _)| used.role);
    let may_meet = |[a, b]: [Option<Lattice>; 2]| !a.zip(b).is_some_and(|(a, b)| a.misses(&b));
    // The quickest tests come first.
    Roles::from_iter([a]).conflict_with(b)
        && may_meet(pair.map(|(_, reach)| Lattice::new(evaluator, reach, None)))
        && !identify_work_items(evaluator, &pair, is_local)
        && may_meet(pair.map(|reach| guarded_lattice(evaluator, reach)))
}

fn prove<'a>(evaluator: &mut Evaluator<'a>, accesses: &'a Accesses, aliases: &'a [Alias]) -> bool {
    let is_local = aliases[0].space == Space::Local;
    // The accesses that may happen at the same time. No barrier parts those of different groups.
    let mut concurrent = FxHashMap::<usize, Vec<LocatedUse>>::default();
    for alias in aliases {
        for used in accesses.uses_of(evaluator.launch, std::slice::from_ref(alias)) {
            let Some(reach) = evaluator.reach(alias, used) else { return false };
            concurrent.entry(if is_local { used.interval } else { 0 }).or_default().push((used, reach));
        }
    }
    concurrent.values().all(|concurrent| have_no_conflict(evaluator, concurrent, is_local))
}

pub fn addresses_identify_work_items(accesses: &Accesses, launch: LaunchFacts, aliases: &[Alias]) -> bool {
    let mut evaluator = Evaluator::new(&accesses.kernel, launch);
    while !prove(&mut evaluator, accesses, aliases) {
        if !evaluator.cut_axis() {
            return false;
        }
    }
    true
}

impl Accesses {
    /// For [`LaunchFacts::targets`]. It follows pointers that are made from arguments, as those in a struct are.
    pub fn targets(&self, launch: LaunchFacts) -> Vec<Option<usize>> {
        if self.uses.iter().all(|used| !used.roots.is_empty()) {
            return Vec::new();
        }
        let mut evaluator = Evaluator::new(&self.kernel, launch);
        // A service may reach further than its pointer.
        let is_open = |used: &Use| used.roots.is_empty() && used.bytes.is_some();
        self.uses.iter().map(|used| is_open(used).then(|| evaluator.allocation_of(used)).flatten()).collect()
    }
}
