//! What a run came to.

use crate::{Coverage, fingerprint};
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::collections::{BTreeSet, HashMap};
use wavegrind_findings::text::{abridged, counted};
use wavegrind_findings::{Finding, HostLine, Identity, Kind, Location, Severity, text};

/// How many of a finding's tests a line of text names.
const TESTS_NAMED: usize = 2;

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
    /// The tests that it occurred in.
    pub tests: BTreeSet<String>,
    /// Whether those expect or allow it.
    pub is_allowed_by_test: bool,
}

impl Entry {
    /// For a finding as its process made it.
    pub fn new(mut finding: Finding, host: Vec<HostLine>) -> Self {
        let mistakes = BTreeSet::from_iter(finding.mistakes_in_comments());
        finding.notes.extend(mistakes);
        Self {
            fingerprints: vec![fingerprint::of(&finding, &host)],
            finding,
            host,
            fails_run: false,
            call_sites: BTreeSet::new(),
            tests: BTreeSet::new(),
            is_allowed_by_test: false,
        }
    }

    fn absorb(&mut self, other: Self) {
        self.finding.count = self.finding.count.saturating_add(other.finding.count);
        self.fingerprints.extend(other.fingerprints);
        self.fails_run |= other.fails_run;
        self.tests.extend(other.tests);
        // One may be allowed by its test, and the other by a comment.
        self.is_allowed_by_test &= other.is_allowed_by_test;
    }

    /// Whether its test or a comment in its source allows it, so that it needs no suppression.
    pub fn is_allowed(&self) -> bool {
        self.is_allowed_by_test || self.finding.is_allowed_by_comment()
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

    /// A coarser fingerprint, for the findings of reports and traces that were stored without any.
    pub fn text_fingerprint(&self) -> String {
        fingerprint::of_text(&self.finding, self.place())
    }

    pub fn render(&self, colour: bool) -> String {
        let mut finding = self.finding.clone();
        finding.notes.extend(self.in_tests());
        text::render(&finding, &self.host, colour)
    }

    /// Such as "in the test blur".
    pub fn in_tests(&self) -> Option<String> {
        let noun = if self.tests.len() == 1 { "test" } else { "tests" };
        (!self.tests.is_empty()).then(|| format!("in the {noun} {}", abridged(&self.tests, TESTS_NAMED)))
    }

    /// Its kind and where it is, on one line.
    pub fn title(&self) -> String {
        let Finding { kind, kernel, call, .. } = &self.finding;
        let within =
            kernel.as_ref().or(call.as_ref()).map_or(String::new(), |name| format!(" in {}", text::demangle(name)));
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
        (std::cmp::Reverse(severity), place, kind, kernel, call, rank, work_item, message, notes, callers, &self.tests)
    }
}

/// What a run was told to leave out, and by which file. For merged reports, what any of their runs was.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    pub settings: BTreeSet<String>,
    pub checks_off: BTreeSet<Kind>,
    /// The patterns of `--kernel`.
    pub only_kernels: BTreeSet<String>,
    /// Those of `--except-kernel`.
    pub except_kernels: BTreeSet<String>,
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
        self.except_kernels.extend(other.except_kernels);
        self.lockstep = self.lockstep.max(other.lockstep);
        self.schedules.extend(other.schedules);
    }

    /// A sentence for each thing that is not the default.
    pub fn summary(&self) -> Vec<String> {
        let listed = |what: &str, items: &BTreeSet<String>| {
            (!items.is_empty()).then(|| format!("{what} {}", abridged(items, usize::MAX)))
        };
        let is_checking = self.checks_off.len() < Kind::ALL.len();
        let checks_off = match self.checks_off.len() {
            0 => None,
            _ if !is_checking => Some("all checks are off".into()),
            all => {
                Some(format!("these checks are off: {}", abridged(self.checks_off.iter().map(|kind| kind.name()), all)))
            }
        };
        let sentences = [
            listed("settings are from", &self.settings),
            checks_off,
            listed("only these kernels are checked:", &self.only_kernels).filter(|_| is_checking),
            listed("these kernels are not checked:", &self.except_kernels).filter(|_| is_checking),
            listed("the schedule is", &self.schedules),
            self.lockstep.map(|lanes| format!("the program may rely on lockstep within runs of {lanes} lanes")),
        ];
        sentences.into_iter().flatten().collect()
    }
}

/// A suppression that matched no finding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnusedRule {
    pub file: String,
    pub line: u32,
    /// Its keys, in words.
    pub rule: String,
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
    /// For merged reports, those that matched nothing in any run.
    pub unused_rules: BTreeSet<UnusedRule>,
    pub coverage: Coverage,
}

impl Report {
    /// Adds another run's results. Call [`Report::settle`] after the last.
    pub fn absorb(&mut self, other: Self) {
        match self.merged {
            0 => self.unused_rules = other.unused_rules,
            _ => self.unused_rules.retain(|rule| other.unused_rules.contains(rule)),
        }
        self.coverage.absorb(other.coverage);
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
                // What is allowed needs no rule in a baseline, and its twin elsewhere does.
                match positions.entry((entry.identity(), entry.is_allowed())) {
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

    /// Suppressed or not.
    pub fn findings(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().chain(&self.suppressed)
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.entries.iter().filter(|entry| entry.finding.severity == severity).count()
    }

    /// Sentences on what the run did not reach, and on rules that it had no use for.
    pub fn gaps(&self) -> Vec<String> {
        const RULES_NAMED: usize = 10;
        let mut sentences = self.coverage.summary();
        let unused = self.unused_rules.iter().take(RULES_NAMED);
        sentences.extend(
            unused.map(|UnusedRule { file, line, rule }| format!("the rule at {file}:{line} matched nothing: {rule}")),
        );
        if self.unused_rules.len() > RULES_NAMED {
            let more = counted((self.unused_rules.len() - RULES_NAMED) as u64, "more rule");
            sentences.push(format!("{more} matched nothing; the JSON report lists all"));
        }
        sentences
    }

    /// Its counts, on one line.
    pub fn totals(&self) -> String {
        let suppressed = match self.suppressed.len() {
            0 => String::new(),
            count => format!(", {count} suppressed"),
        };
        format!(
            "{}, {}{suppressed} in {} and {}",
            counted(self.count(Severity::Error) as u64, "error"),
            counted(self.count(Severity::Warning) as u64, "warning"),
            counted(self.launches, "launch"),
            counted(self.transfers, "transfer"),
        )
    }

    pub fn passes(&self) -> bool {
        self.failures.is_empty() && !self.entries.iter().any(|entry| entry.fails_run)
    }
}
