//! Tells a wrong result from one that atomics may rightly change: a sum's rounding, or the order of appended items.

use super::attempt::{Attempt, Launch};
use super::writes::{Sum, Writes};
use crate::Result;
use crate::elements::{Elements, Leaf};
use crate::window::Window;
use std::collections::BTreeSet;
use wavegrind_findings::text::counted;
use wavegrind_findings::{Action, Cause, Finding, Kind, Location, Party, Severity};
use wavegrind_ir::CType;
use wavegrind_schedule::Schedule;

/// A float that no atomic adds up may still be a sum over a list in another order. It may move by this many ULPs.
const LEAST_ULPS: f64 = 16.0;
/// Integers look like floats that are smaller than this.
const SMALLEST_SUM: f64 = 1e-30;
/// A larger element is taken to hold the list, and not to be one of its items.
const LARGEST_ITEM_BYTES: usize = 256;

/// One output that differs.
struct Difference<'a> {
    output: usize,
    window: &'a Window,
    leaves: &'a [Leaf],
    /// Under the first schedule, and under the other.
    writes: &'a [Writes; 2],
}

/// One finding if a result is wrong, and else one for each output that differs.
pub fn compare(launch: &Launch, first: &Attempt, other: Attempt) -> Result<Vec<Finding>> {
    if first.results == other.results {
        return Ok(Vec::new());
    }
    let results = launch.outputs.iter().zip(&first.results).zip(other.results);
    let windows = Vec::from_iter(results.map(|((output, expected), actual)| Window {
        name: output.name.clone(),
        base: output.range.start,
        start: 0,
        elements: output.elements.clone(),
        pitch: None,
        expected: expected.clone(),
        undefined: vec![0; expected.len()],
        actual,
    }));
    let leaves = Vec::from_iter(windows.iter().map(unlike_leaves));
    let schedules = [first.schedule, other.schedule];
    let writes = [Writes::watch(launch, schedules[0], &leaves)?, Writes::watch(launch, schedules[1], &leaves)?];

    let all = windows.iter().zip(&leaves).enumerate().filter(|(_, (_, leaves))| !leaves.is_empty());
    let differences = all.map(|(output, (window, leaves))| Difference { output, window, leaves, writes: &writes });
    let mut verdicts = Vec::from_iter(differences.map(|difference| (difference.verdict(), difference)));
    // Beside a list, the places that its counter gave out say no more than the list does.
    if verdicts.iter().any(|((cause, _), _)| *cause == Cause::ItemOrder) {
        verdicts.retain(|((cause, _), difference)| *cause != Cause::WrongResult || !difference.holds_tickets());
    }
    if let Some(wrong) = verdicts.iter().position(|((cause, _), _)| *cause == Cause::WrongResult) {
        verdicts = vec![verdicts.swap_remove(wrong)];
    }
    Ok(verdicts.iter().map(|((cause, index), own)| own.finding(launch, schedules, *cause, *index)).collect())
}

fn unlike_leaves(window: &Window) -> Vec<Leaf> {
    let mut leaves = window.leaves_unlike(&window.actual);
    leaves.retain(|&leaf| !leaf.is_same(window.bits(&window.expected, leaf), window.bits(&window.actual, leaf)));
    leaves
}

/// How many ULPs two orders of a sum's terms can be apart. Each addition errs by half of one at most, and in a long
/// sum most of that cancels.
fn ulps_for(terms: u64) -> f64 {
    let terms = terms as f64;
    terms.min(64.0 * terms.sqrt()).max(LEAST_ULPS)
}

impl Difference<'_> {
    fn bits(&self, leaf: Leaf) -> [u64; 2] {
        [&self.window.expected, &self.window.actual].map(|bytes| self.window.bits(bytes, leaf))
    }

    /// Also gives the index of the leaf to show.
    fn verdict(&self) -> (Cause, usize) {
        if !self.writes.iter().all(|writes| writes.has_updates) {
            return (Cause::WrongResult, 0);
        }
        let typical = self.typical_size();
        let unrounded = Vec::from_iter((0..self.leaves.len()).filter(|&index| !self.is_rounded(index, typical)));
        let Some(&first) = unrounded.first() else { return (Cause::Rounding, 0) };
        let rest = Vec::from_iter(unrounded.iter().map(|&index| self.leaves[index]));
        let is_permuted = self.has_same_items(self.leaves) || self.has_same_items(&rest);
        (if is_permuted { Cause::ItemOrder } else { Cause::WrongResult }, first)
    }

    /// The median size of the floats that differ. A sum whose terms cancel is rounded as its neighbours are.
    fn typical_size(&self) -> f64 {
        let floats = self.leaves.iter().filter(|leaf| leaf.scalar.is_float());
        let sizes = floats.map(|&leaf| self.bits(leaf).map(|bits| leaf.value(bits).abs()));
        let mut sizes = Vec::from_iter(sizes.map(|[a, b]| a.min(b)).filter(|size| size.is_finite()));
        sizes.sort_unstable_by(f64::total_cmp);
        sizes.get(sizes.len() / 2).copied().unwrap_or(0.0)
    }

    fn is_rounded(&self, index: usize, typical: f64) -> bool {
        let declared = self.leaves[index];
        let Some(leaf) = declared.as_float() else { return false };
        let bits = self.bits(leaf);
        let reach_of = |sum: &Sum| {
            let is_sum = sum.terms > 1 && leaf.value(sum.largest).abs() > SMALLEST_SUM;
            if is_sum { ulps_for(sum.terms) * leaf.ulp(sum.largest) } else { 0.0 }
        };
        let reach = |(writes, bits): (&Writes, u64)| {
            let history = &writes.histories[self.output][index];
            if !declared.scalar.is_float() {
                return if history.is_swapped { reach_of(&history.sum) } else { 0.0 };
            }
            // It may be a sum itself, the copy of one in local memory, or worked out from one.
            let copied = writes.sums.get(&bits).map_or(0.0, reach_of);
            let size = leaf.value(bits).abs();
            let ulp = if size > 0.0 { leaf.ulp(bits) * (typical / size).max(1.0) } else { 0.0 };
            reach_of(&history.sum).max(copied).max(ulps_for(writes.most_terms) * ulp)
        };
        leaf.distance(bits[0], bits[1]) <= self.writes.iter().zip(bits).map(reach).fold(0.0, f64::max)
    }

    /// Whether these leaves belong to the same items in both results, only in other places.
    fn has_same_items(&self, leaves: &[Leaf]) -> bool {
        let window = self.window;
        let stride = match &window.elements {
            Elements::Typed(ty, target) => ty.size(*target).map(|size| size as usize),
            _ => None,
        };
        let Some(stride) = stride.filter(|&size| size <= LARGEST_ITEM_BYTES && 2 * size <= window.actual.len()) else {
            return is_permutation(window, |bytes| {
                leaves.iter().map(|&leaf| (leaf.scalar, window.bits(bytes, leaf))).collect()
            });
        };
        // A field that never differs, such as an item's own index, does not move with the others.
        let fields = BTreeSet::from_iter(leaves.iter().map(|leaf| (leaf.offset % stride, leaf.scalar)));
        let mut starts = Vec::from_iter(leaves.iter().map(|leaf| leaf.offset - leaf.offset % stride));
        starts.dedup();
        let item = |bytes: &[u8], start: usize| {
            let leaves =
                fields.iter().map(|&(offset, scalar)| Leaf { offset: start + offset, scalar, is_pointer: false });
            Vec::from_iter(leaves.map(|leaf| window.bits(bytes, leaf)))
        };
        is_permutation(window, |bytes| starts.iter().map(|&start| item(bytes, start)).collect())
    }

    fn holds_tickets(&self) -> bool {
        self.writes.iter().flat_map(|writes| &writes.histories[self.output]).all(|history| history.holds_a_ticket)
    }

    fn finding(&self, launch: &Launch, [own, other]: [Schedule; 2], cause: Cause, index: usize) -> Finding {
        let Window { name, elements, .. } = self.window;
        let declared = self.leaves[index];
        let leaf = declared.as_float().filter(|_| cause == Cause::Rounding).unwrap_or(declared);
        let element = elements.label(name, leaf.offset);
        let place =
            if let Elements::Typed(..) = elements { format!("`{element}`") } else { format!("{element} of {name}") };
        let show = |bits| if leaf.scalar.is_float() { leaf.scalar.show(bits) } else { elements.show(leaf, bits) };
        let [before, after] = self.bits(leaf).map(show);
        // Baselines depend on the words that are signed.
        let (severity, signed, verdict, help) = match cause {
            Cause::Rounding => (
                Severity::Warning,
                "rounding",
                "a float sum differs only by rounding",
                "if every run must give the same bits, add in a fixed order, or add integers",
            ),
            Cause::ItemOrder => (
                Severity::Warning,
                "items",
                "the same items come in another order",
                "if later work relies on their order, sort them, or find their places with a prefix sum",
            ),
            _ => (
                Severity::Error,
                "result",
                "the result depends on the schedule",
                "groups and wavefronts run in any order: combine their work with an operation that commutes, or in a second launch",
            ),
        };
        let ty = CType::Scalar(leaf.scalar);
        let message =
            format!("{verdict}: {place}, of type `{ty}`, is {before} under `{own}` and {after} under `{other}`");
        let count = counted(self.leaves.len() as u64, "value");
        let mut finding = Finding {
            cause: Some(cause),
            kernel: Some(launch.command.kernel.to_string()),
            notes: vec![format!("command {} leaves other bits in {count} of `{name}`", launch.index)],
            help: Some(help.into()),
            signature: Some(format!("{signed} in {name}")),
            ..Finding::new(Kind::OrderDependence, severity, message)
        };
        let writer = |(writes, schedule): (&Writes, Schedule)| {
            writes.last_writer(&writes.histories[self.output][index]).map(|writer| (writer, schedule))
        };
        if let Some(((work_item, at), schedule)) = self.writes.iter().zip([own, other]).rev().find_map(writer) {
            finding.work_item = Some(work_item);
            finding.locations.push(Location { label: format!("its last write under `{schedule}`"), ..at });
            finding.parties.push(Party {
                work_item: Some(work_item),
                action: Some(Action::Write),
                object: Some(name.clone()),
                bytes: Some(leaf.offset as i64..(leaf.offset + leaf.size()) as i64),
                element: Some(element),
            });
        }
        finding
    }
}

fn is_permutation<T: Ord>(window: &Window, items_of: impl Fn(&[u8]) -> Vec<T>) -> bool {
    let [own, other] = [&window.expected, &window.actual].map(|bytes| {
        let mut items = items_of(bytes);
        items.sort_unstable();
        items
    });
    own == other
}
