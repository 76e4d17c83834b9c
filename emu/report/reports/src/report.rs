//! What a run came to.

use crate::fingerprint;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::collections::{BTreeSet, HashMap};
use wavegrind_findings::{Finding, HostLine, Identity, Kind, Location, Severity, text};

/// A finding's identity, with the files and lines of its places, or else their addresses.
pub type EntryIdentity = (Identity, BTreeSet<(String, u32)>, BTreeSet<u64>);

/// A finding whose host stack has been symbolised.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Its raw `host_stack` is empty: offsets differ from one machine's build to another's.
    pub finding: Finding,
    pub host: Vec<HostLine>,
    /// One for each of the faults that it stands for, in order. See [`crate::fingerprint`].
    pub fingerprints: Vec<String>,
    /// Whether it keeps its run from passing.
    pub fails_run: bool,
    /// What tells its callers apart if they have no lines: see [`crate::call_sites`]. Reports do not store it.
    pub call_sites: BTreeSet<u64>,
}

impl Entry {
    /// For a finding as its process made it.
    pub fn new(finding: Finding, host: Vec<HostLine>) -> Self {
        Self {
            fingerprints: vec![fingerprint::of(&finding, &host)],
            finding,
            host,
            fails_run: false,
            call_sites: BTreeSet::new(),
        }
    }

    fn absorb(&mut self, other: Self) {
        self.finding.count = self.finding.count.saturating_add(other.finding.count);
        self.fingerprints.extend(other.fingerprints);
        self.fails_run |= other.fails_run;
    }

    /// The line to blame: the kernel's, or else the host's.
    pub fn place(&self) -> Option<&Location> {
        self.finding.locations.first().or_else(|| self.host.first()?.location.as_ref())
    }

    /// With the lines that tell it from others. For a finding of the host's those are all its callers, since the innermost
    /// may be a wrapper that makes every such call. A set, so that the depth of a recursion does not count.
    pub fn identity(&self) -> EntryIdentity {
        let callers = self.host.iter().filter(|_| self.finding.locations.is_empty());
        let places = self.place().into_iter().chain(callers.filter_map(|line| line.location.as_ref()));
        (self.finding.identity(), places.map(|at| (at.file.clone(), at.line)).collect(), self.call_sites.clone())
    }

    pub fn render(&self, colour: bool) -> String {
        text::render(&self.finding, &self.host, colour)
    }

    /// Its kind and where it is, on one line.
    pub fn title(&self) -> String {
        let Finding { kind, kernel, call, .. } = &self.finding;
        let within = kernel.as_ref().or(call.as_ref()).map_or(String::new(), |name| format!(" in {name}"));
        let at = self.place().map_or(String::new(), |at| format!(" at {}:{}", at.file, at.line));
        match kind {
            // Its place says little, and it may have none.
            Kind::Unchecked => format!("{kind}{at}: {}", self.finding.message),
            _ => format!("{kind}{within}{at}"),
        }
    }

    fn order(&self) -> impl Ord {
        let Finding { severity, kind, kernel, call, rank, work_item, message, notes, .. } = &self.finding;
        let place = self.place().map(|at| (&at.file, at.line, at.column));
        let callers: Vec<_> = self.host.iter().map(|line| line.location.as_ref().map(|at| at.line)).collect();
        (std::cmp::Reverse(severity), place, kind, kernel, call, rank, work_item, message, notes, callers)
    }
}

/// What a run was told to leave out, and by which file. For merged reports, what any of their runs was.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    pub settings: BTreeSet<String>,
    pub checks_off: BTreeSet<Kind>,
    /// The patterns of `--kernel`.
    pub only_kernels: BTreeSet<String>,
    /// The lanes of `--lockstep`, if there are several.
    pub lockstep: Option<usize>,
    /// The name of `--schedule`, unless it is the reference.
    pub schedules: BTreeSet<String>,
}

impl Scope {
    pub fn absorb(&mut self, other: Self) {
        self.settings.extend(other.settings);
        self.checks_off.extend(other.checks_off);
        self.only_kernels.extend(other.only_kernels);
        self.lockstep = self.lockstep.max(other.lockstep);
        self.schedules.extend(other.schedules);
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// How many reports it was merged from; 0 for a run's own.
    pub merged: u64,
    pub scope: Scope,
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
        self.merged = self.merged.saturating_add(other.merged.max(1));
        self.scope.absorb(other.scope);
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
                    Occupied(position) => entries[*position.get()].absorb(entry),
                    Vacant(position) => {
                        position.insert(entries.len());
                        entries.push(entry);
                    }
                }
            }
            for entry in entries {
                entry.fingerprints.sort();
                entry.fingerprints.dedup();
            }
        }
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.entries.iter().filter(|entry| entry.finding.severity == severity).count()
    }
}
