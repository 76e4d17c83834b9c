//! Counts violations by kind, place and cause. The example that it keeps of each is the first in the schedule,
//! so it does not depend on the number of threads.

use super::{Explanation, Subject, Violation};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use wavegrind_findings::{Cause, Checks, Kind, Severity};
use wavegrind_ir::{Origin, Span};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    kind: Kind,
    severity: Severity,
    origin: Origin,
    cause: Option<Cause>,
    subject: Subject,
}

impl Key {
    fn of(&Violation { kind, severity, origin, cause, subject, .. }: &Violation) -> Self {
        Self { kind, severity, origin, cause, subject }
    }
}

/// When an example came in the schedule.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    position: u64,
    /// It grows with each example that a tally takes.
    sequence: usize,
}

pub struct Example {
    pub turn: Turn,
    /// Its count is that of all with its key.
    pub violation: Violation,
    pub explanation: Explanation,
}

pub struct Tally {
    pub enabled: Checks,
    examples: FxHashMap<Key, Example>,
}

impl Tally {
    pub fn new(enabled: Checks) -> Self {
        Self { enabled, examples: FxHashMap::default() }
    }

    /// As `add`, but it counts as coming after those that were added before it.
    pub fn add_in_order(&mut self, violation: Violation, explanation: Explanation) {
        self.add(0, violation, || explanation);
    }

    /// `position` is that of its group. It is left out if its kind is off.
    pub fn add(&mut self, position: u64, mut violation: Violation, explain: impl FnOnce() -> Explanation) {
        if !self.enabled.has(violation.kind) {
            return;
        }
        let key = Key::of(&violation);
        if let Some(known) = self.examples.get_mut(&key) {
            known.violation.count += violation.count;
            if known.turn.position <= position {
                return;
            }
            violation.count = known.violation.count;
        }
        let turn = Turn { position, sequence: self.examples.len() };
        self.examples.insert(key, Example { turn, violation, explanation: explain() });
    }

    pub fn places(&self) -> impl ExactSizeIterator<Item = (Span, Kind)> {
        self.examples.keys().map(|key| (key.origin.span, key.kind))
    }

    /// Empties another tally into this one.
    pub fn absorb(&mut self, other: &mut Self) {
        for (key, mut example) in other.examples.drain() {
            match self.examples.entry(key) {
                Entry::Vacant(entry) => _ = entry.insert(example),
                Entry::Occupied(mut entry) => {
                    let kept = entry.get_mut();
                    if example.turn < kept.turn {
                        std::mem::swap(kept, &mut example);
                    }
                    kept.violation.count += example.violation.count;
                }
            }
        }
    }

    pub fn into_examples(self) -> Vec<Example> {
        self.examples.into_values().collect()
    }
}
