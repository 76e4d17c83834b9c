//! What a run came to.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use wavegrind_findings::{Finding, HostLine, Identity, Location, Severity, text};

/// A finding whose host stack has been symbolised.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Its raw `host_stack` is empty: offsets differ from one machine's build to another's.
    pub finding: Finding,
    pub host: Vec<HostLine>,
}

impl Entry {
    /// The line to blame: the kernel's, or else the host's.
    pub fn place(&self) -> Option<&Location> {
        self.finding.locations.first().or_else(|| self.host.first()?.location.as_ref())
    }

    pub fn identity(&self) -> (Identity, Option<(String, u32)>) {
        (self.finding.identity(), self.place().map(|at| (at.file.clone(), at.line)))
    }

    pub fn render(&self, colour: bool) -> String {
        text::render(&self.finding, &self.host, colour)
    }

    /// Its kind and where it is, on one line.
    pub fn title(&self) -> String {
        let Finding { kind, kernel, call, .. } = &self.finding;
        let within = kernel.as_ref().or(call.as_ref()).map_or(String::new(), |name| format!(" in {name}"));
        let at = self.place().map_or(String::new(), |at| format!(" at {}:{}", at.file, at.line));
        format!("{kind}{within}{at}")
    }

    fn order(&self) -> impl Ord {
        let Finding { severity, kind, kernel, call, work_item, message, notes, .. } = &self.finding;
        let place = self.place().map(|at| (&at.file, at.line, at.column));
        let callers: Vec<_> = self.host.iter().map(|line| line.location.as_ref().map(|at| at.line)).collect();
        (std::cmp::Reverse(severity), place, kind, kernel, call, work_item, message, notes, callers)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub launches: u64,
    pub transfers: u64,
    pub entries: Vec<Entry>,
    /// Findings that a suppression matched.
    pub suppressed: Vec<Entry>,
    /// What is no fault, such as the calls that a quirk changed.
    pub notes: Vec<Entry>,
    /// What else keeps the run from passing, such as the program's exit status.
    pub failures: Vec<String>,
}

impl Report {
    /// Adds another run's results. Call [`Report::settle`] after the last.
    pub fn absorb(&mut self, other: Self) {
        self.launches = self.launches.saturating_add(other.launches);
        self.transfers = self.transfers.saturating_add(other.transfers);
        self.entries.extend(other.entries);
        self.suppressed.extend(other.suppressed);
        self.notes.extend(other.notes);
        self.failures.extend(other.failures);
    }

    /// Leaves one finding for each kind and place, in an order that does not depend on the order of arrival.
    pub fn settle(&mut self) {
        self.notes.extend(self.entries.extract_if(.., |entry| entry.finding.severity == Severity::Note));
        for entries in [&mut self.entries, &mut self.suppressed, &mut self.notes] {
            entries.sort_by(|a, b| a.order().cmp(&b.order()));
            let mut positions = HashMap::<_, usize>::new();
            for entry in std::mem::take(entries) {
                match positions.entry(entry.identity()) {
                    Occupied(position) => {
                        let count = &mut entries[*position.get()].finding.count;
                        *count = count.saturating_add(entry.finding.count);
                    }
                    Vacant(position) => {
                        position.insert(entries.len());
                        entries.push(entry);
                    }
                }
            }
        }
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.entries.iter().filter(|entry| entry.finding.severity == severity).count()
    }
}
