//! Collects findings: one for each kind, place in the source and cause, with a count. The example that it
//! shows is the first in the reference schedule, so it does not depend on the number of threads.

use crate::checks::hang;
use crate::group::Group;
use crate::kernel::{Kernel, Root};
use crate::run::Run;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use wavegrind_findings::{Finding, Kind, Location, Severity, digest};
use wavegrind_ir::{Origin, Span};
use wavegrind_source::Position;

/// What tells two faults of one kind at one instruction apart, so that a baseline which lists one does not hide the
/// other. Allocations go by their numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    /// The kind says it all.
    General,
    PastEnd(usize),
    BeforeStart(usize),
    NullPointer,
    StrayPointer,
    /// The allocation does not allow the access.
    Object(usize),
    /// The other access of a race.
    Conflict(Origin),
}

impl Cause {
    /// Counts all SVM blocks as one allocation, since there may be thousands.
    pub fn naming(cause: fn(usize) -> Self, run: &Run, allocation: usize) -> Self {
        cause(if run.descriptions[allocation].root == Root::Indirect { 0 } else { allocation })
    }

    /// For signatures, so these words must never change.
    fn name(self, run: &Run) -> String {
        let (words, allocation) = match self {
            Self::General | Self::Conflict(_) => ("", 0),
            Self::PastEnd(allocation) => ("past the end of ", allocation),
            Self::BeforeStart(allocation) => ("before the start of ", allocation),
            Self::NullPointer => ("null", 0),
            Self::StrayPointer => ("stray", 0),
            Self::Object(allocation) => ("in ", allocation),
        };
        let name = if allocation == 0 { None } else { run.plain_name(allocation) };
        words.to_owned() + name.unwrap_or_default()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    kind: Kind,
    severity: Severity,
    origin: Origin,
    cause: Cause,
}

/// When a fault happened in the reference schedule: its group, and how many other faults came before it.
pub type Turn = (u64, usize);

struct Fault {
    turn: Turn,
    finding: Finding,
}

#[derive(Default)]
pub struct Faults(FxHashMap<Key, Fault>);

impl Faults {
    /// Makes a group's fault the one that is shown for its kind, place and cause.
    pub fn insert(&mut self, run: &Run, group: u64, turn: Turn, blame: Blame, story: Story) {
        let Story { message, label, elsewhere, notes, help } = story;
        let named = [blame.origin].into_iter().chain(elsewhere.first().map(|&(origin, _)| origin));
        let statements = named.flat_map(|origin| run.statements.name(run.kernel, origin));
        let signature = digest([blame.cause.name(run)].into_iter().chain(statements));
        let places = [(blame.origin, label)].into_iter().chain(elsewhere);
        let finding = Finding {
            count: blame.count,
            kernel: Some(run.kernel.source().name.clone()),
            locations: places.filter_map(|(origin, label)| locate(run.kernel, origin, label)).collect(),
            work_item: Some(run.global_id(group, blame.item)),
            notes,
            help,
            signature: Some(signature),
            ..Finding::new(blame.kind, blame.severity, message)
        };
        self.0.insert(blame.key(), Fault { turn, finding });
    }

    pub fn places(&self) -> impl ExactSizeIterator<Item = (Span, Kind)> {
        self.0.keys().map(|key| (key.origin.span, key.kind))
    }

    pub fn absorb(&mut self, other: Self) {
        for (key, mut fault) in other.0 {
            match self.0.entry(key) {
                Entry::Vacant(entry) => _ = entry.insert(fault),
                Entry::Occupied(mut entry) => {
                    let kept = entry.get_mut();
                    if fault.turn < kept.turn {
                        std::mem::swap(kept, &mut fault);
                    }
                    kept.finding.count += fault.finding.count;
                }
            }
        }
    }

    /// By place, and those of one place by rank.
    pub fn into_findings(self) -> Vec<Finding> {
        let by_place = self.0.into_iter().map(|(key, fault)| ((key.origin.span, key.kind, key.severity), fault));
        let mut faults = Vec::from_iter(by_place);
        faults.sort_by_key(|(place, fault)| (*place, fault.turn));
        for in_one_place in faults.chunk_by_mut(|(one, _), (other, _)| one == other) {
            in_one_place.iter_mut().zip(0..).for_each(|((_, fault), rank)| fault.finding.rank = rank);
        }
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
    pub cause: Cause,
    /// The first work-item at fault, by its index in the group.
    pub item: usize,
    pub count: u64,
}

impl Blame {
    /// One error of one work-item.
    pub fn new(kind: Kind, origin: Origin, item: usize) -> Self {
        Self { kind, severity: Severity::Error, origin, cause: Cause::General, item, count: 1 }
    }

    fn key(&self) -> Key {
        Key { kind: self.kind, severity: self.severity, origin: self.origin, cause: self.cause }
    }
}

impl Group<'_> {
    /// An error of some of the running wavefront's lanes.
    pub fn blame(&self, kind: Kind, origin: Origin, lanes: u64) -> Blame {
        let item = self.item(lanes.trailing_zeros() as usize);
        Blame { count: lanes.count_ones().into(), ..Blame::new(kind, origin, item) }
    }

    /// Counts a fault if its check is on. The story is only asked for if it is the one to be shown.
    pub fn report(&mut self, blame: Blame, story: impl FnOnce(&Self) -> Story) {
        self.effort += blame.count * hang::FAULT_EFFORT;
        let earlier = match self.faults.0.get_mut(&blame.key()) {
            _ if !self.run.checks(blame.kind) => return,
            Some(Fault { turn: (group, _), finding }) if *group <= self.index => return finding.count += blame.count,
            known => known.map_or(0, |known| known.finding.count),
        };
        let story = story(self);
        let turn = (self.index, self.faults.0.len());
        self.faults.insert(self.run, self.index, turn, Blame { count: earlier + blame.count, ..blame }, story);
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
