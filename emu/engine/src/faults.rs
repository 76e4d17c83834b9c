//! Collects findings: one for each kind and place in the source, with a count. The example that it
//! shows is the first in the reference schedule, so it does not depend on the number of threads.

use crate::checks::hang;
use crate::group::Group;
use crate::kernel::Kernel;
use crate::run::Run;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use wavegrind_findings::{Finding, Kind, Location, Severity};
use wavegrind_ir::{Origin, Span};
use wavegrind_source::Position;

struct Fault {
    group: u64,
    finding: Finding,
}

#[derive(Default)]
pub struct Faults(FxHashMap<(Span, Kind, Severity), Fault>);

impl Faults {
    /// Makes a group's fault the one that is shown for its kind and place.
    pub fn insert(&mut self, run: &Run, group: u64, blame: Blame, story: Story) {
        let (Blame { kind, severity, origin, item, count }, Story { message, label, elsewhere, notes, help }) =
            (blame, story);
        let places = [(origin, label)].into_iter().chain(elsewhere);
        let finding = Finding {
            count,
            kernel: Some(run.kernel.source().name.clone()),
            locations: places.filter_map(|(origin, label)| locate(run.kernel, origin, label)).collect(),
            work_item: Some(run.global_id(group, item)),
            notes,
            help,
            ..Finding::new(kind, severity, message)
        };
        self.0.insert((origin.span, kind, severity), Fault { group, finding });
    }

    pub fn places(&self) -> impl ExactSizeIterator<Item = (Span, Kind)> {
        self.0.keys().map(|&(span, kind, _)| (span, kind))
    }

    pub fn absorb(&mut self, other: Self) {
        for (key, mut fault) in other.0 {
            match self.0.entry(key) {
                Entry::Vacant(entry) => _ = entry.insert(fault),
                Entry::Occupied(mut entry) => {
                    let kept = entry.get_mut();
                    if fault.group < kept.group {
                        std::mem::swap(kept, &mut fault);
                    }
                    kept.finding.count += fault.finding.count;
                }
            }
        }
    }

    pub fn into_findings(self) -> Vec<Finding> {
        let mut faults: Vec<_> = self.0.into_iter().collect();
        faults.sort_by_key(|(key, _)| *key);
        faults.into_iter().map(|(_, fault)| fault.finding).collect()
    }
}

/// What a check says of one fault.
#[derive(Default)]
pub struct Story {
    pub message: String,
    /// For the faulty place.
    pub label: String,
    /// Other places that take part.
    pub elsewhere: Vec<(Origin, String)>,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

/// Who did what wrong where, and how often.
pub struct Blame {
    pub kind: Kind,
    pub severity: Severity,
    pub origin: Origin,
    /// The first work-item at fault, by its index in the group.
    pub item: usize,
    pub count: u64,
}

impl Group<'_> {
    /// An error of some of the running wavefront's lanes.
    pub fn blame(&self, kind: Kind, origin: Origin, lanes: u64) -> Blame {
        let item = self.item(lanes.trailing_zeros() as usize);
        Blame { kind, severity: Severity::Error, origin, item, count: lanes.count_ones().into() }
    }

    /// Counts a fault if its check is on. The story is only asked for if it is the one to be shown.
    pub fn report(&mut self, blame: Blame, story: impl FnOnce(&Self) -> Story) {
        self.effort += blame.count * hang::FAULT_EFFORT;
        let earlier = match self.faults.0.get_mut(&(blame.origin.span, blame.kind, blame.severity)) {
            _ if !self.run.checks(blame.kind) => return,
            Some(known) if known.group <= self.index => return known.finding.count += blame.count,
            known => known.map_or(0, |known| known.finding.count),
        };
        let story = story(self);
        self.faults.insert(self.run, self.index, Blame { count: earlier + blame.count, ..blame }, story);
    }
}

fn location(position: Position, label: String) -> Location {
    let Position { file, line, column, length, text } = position;
    Location { file, line, column, length, text, label, chain: Vec::new() }
}

/// A place in the source, with the macros and the calls that lead to it.
pub fn locate(kernel: &Kernel, origin: Origin, label: String) -> Option<Location> {
    let (sources, function) = (&kernel.module.sources, kernel.plan.function());
    let resolved = sources.resolve(origin.span)?;
    let macros =
        resolved.macros.into_iter().map(|(name, position)| location(position, format!("in the macro `{name}`")));
    let calls = std::iter::successors(origin.inlined, |&call| function.inlined[call].call.inlined).filter_map(|call| {
        let call = &function.inlined[call];
        Some(location(sources.resolve(call.call.span)?.position, format!("in this call of `{}`", call.callee)))
    });
    Some(Location { chain: macros.chain(calls).collect(), ..location(resolved.position, label) })
}
