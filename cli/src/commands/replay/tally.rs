//! What a replay has come to so far.

use crate::conclude::Reporter;
use crate::{terminal, unchecked};
use anyhow::Result;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::collections::{HashMap, HashSet};
use wavegrind_command::Work;
use wavegrind_findings::text::counted;
use wavegrind_findings::{Checks, Finding, Identity, Kind, Severity};
use wavegrind_replay::{Difference, Mismatch, Replayed};
use wavegrind_report::{Entry, Report};
use wavegrind_session::Config;
use wavegrind_trace::{Placed, Trace};

/// After this many, differing commands are only counted.
const MISMATCHES_SHOWN: usize = 20;

pub struct Tally<'a> {
    reporter: &'a Reporter,
    /// The kinds of recorded finding to repeat.
    checks: Checks,
    /// What the recorded run made of its findings.
    placed: HashMap<Identity, Vec<&'a Placed>>,
    /// Each finding's place in the report, by its identity and cause.
    seen: HashMap<(Identity, String), usize>,
    shown: HashSet<Identity>,
    /// The call that has last launched each kernel.
    launched: HashMap<String, String>,
    pub report: Report,
    pub differing: usize,
}

impl<'a> Tally<'a> {
    pub fn new(trace: &'a Trace, reporter: &'a Reporter, checks: Checks) -> Self {
        let mut placed = HashMap::<_, Vec<_>>::new();
        for finding in &trace.ending().findings {
            placed.entry(finding.raw.identity()).or_default().push(finding);
        }
        Self {
            reporter,
            checks,
            placed,
            seen: HashMap::new(),
            shown: HashSet::new(),
            launched: HashMap::new(),
            report: Report::default(),
            differing: 0,
        }
    }

    /// For a finding that a replay cannot make again.
    pub fn repeat(&mut self, finding: Finding) {
        if self.checks.has(finding.kind) {
            self.add(finding);
        }
    }

    /// Adds what escaped the recorded run, and so this one. `filter` is the replay's own, if it has one.
    pub fn add_unchecked(&mut self, trace: &Trace, filter: Option<Vec<String>>) -> Result<()> {
        let recorded =
            trace.ending().findings.iter().map(|placed| &placed.raw).filter(|raw| raw.kind == Kind::Unchecked);
        let mut findings = Vec::from_iter(recorded.cloned());
        if let Some(kernels) = filter {
            let config = Config { kernels, ..Config::default() };
            let matched = HashSet::<usize>::from_iter(self.launched.keys().flat_map(|name| config.patterns_for(name)));
            findings.retain(|finding| !unchecked::is_about_the_filter(finding));
            findings.extend(unchecked::idle_patterns(&config.kernels, |pattern| matched.contains(&pattern)));
        }
        findings.into_iter().for_each(|finding| self.repeat(finding));
        if trace.is_empty() {
            self.add(unchecked::empty_trace());
        }
        for (call, count) in wavegrind_diff::unrecorded_calls(trace)? {
            self.add(unchecked::unrecorded(&call, count));
        }
        Ok(())
    }

    fn add(&mut self, finding: Finding) {
        let identity = finding.identity();
        match self.seen.entry((identity.clone(), finding.distinction())) {
            Occupied(place) => {
                let count = &mut self.report.entries[*place.get()].finding.count;
                *count = count.saturating_add(finding.count);
            }
            Vacant(place) => {
                place.insert(self.report.entries.len());
                let entry = entry(finding, self.placed.get(&identity).map_or(&[], Vec::as_slice));
                if !self.shown.contains(&identity) && self.reporter.show(&entry) {
                    self.shown.insert(identity);
                }
                self.report.entries.push(entry);
            }
        }
    }

    pub fn follow(&mut self, Replayed { index, step, outcome, mismatches }: Replayed) -> Result<()> {
        match step.work() {
            Some(Work::Launch(launch)) => {
                self.report.launches += 1;
                self.launched.insert(launch.kernel.to_string(), step.call.clone());
            }
            Some(Work::Unmap(_) | Work::Migrate { .. } | Work::Discard { .. }) | None => {}
            Some(_) => self.report.transfers += 1,
        }
        let with_call = |finding| Finding { call: Some(step.call.clone()), ..finding };
        // The trace does not say which other cards were asked about.
        let is_warning = |finding: &Finding| finding.kind == Kind::Portability && finding.severity != Severity::Note;
        if !outcome.findings.iter().any(is_warning) {
            let recorded = step.findings.iter().filter(|finding| is_warning(finding));
            recorded.for_each(|finding| self.repeat(with_call(finding.clone())));
        }
        for finding in outcome.findings {
            // A later command may be what shows a launch to be at fault.
            let launch = finding.kernel.as_ref().and_then(|kernel| self.launched.get(kernel));
            self.add(Finding { call: Some(launch.unwrap_or(&step.call).clone()), ..finding });
        }
        self.differing += usize::from(!mismatches.is_empty());
        for mismatch in &mismatches {
            let message = format!("command {index} ({}) {}", step.call, describe(mismatch));
            match mismatch {
                Mismatch::Failed(_) if self.report.failures.len() < MISMATCHES_SHOWN => {
                    self.report.failures.push(message)
                }
                _ if self.differing <= MISMATCHES_SHOWN => terminal::say(message),
                _ => {}
            }
        }
        terminal::print_from_kernel(&outcome.printed)
    }
}

/// A finding in the terms of the recorded run, which had these with its identity.
fn entry(mut finding: Finding, recorded: &[&Placed]) -> Entry {
    let host =
        Placed::nearest(recorded.iter().copied(), &finding).map_or(Vec::new(), |placed| placed.apply_to(&mut finding));
    let mut entry = Entry::new(finding, host);
    // The fingerprint of a finding of the host's needs the host's source.
    if entry.finding.locations.is_empty() && !recorded.is_empty() {
        // Only the trace's ending has signatures.
        let words = |finding: &Finding| Finding { signature: None, ..finding.clone() }.distinction();
        let alike = recorded.iter().filter(|placed| words(&placed.raw) == words(&entry.finding));
        entry.fingerprints = alike.flat_map(|placed| placed.fingerprints.clone()).collect();
    }
    entry.fails_run = recorded.iter().any(|placed| placed.fails_run);
    entry
}

fn describe(mismatch: &Mismatch) -> String {
    let differs = |difference: &Difference, start: usize, what: &str| {
        let bytes = counted(difference.offsets().count() as u64, "byte");
        let first = start + difference.offsets().next().unwrap_or(0);
        format!("differs from the recording in {bytes} of {what}, first at byte {first}")
    };
    match mismatch {
        Mismatch::Failed(cause) => format!("fails, which it did not when recorded: {cause}"),
        Mismatch::Memory { memory, offset, difference } => {
            differs(difference, *offset, &format!("buffer {}", memory.0))
        }
        Mismatch::Host(difference) => differs(difference, 0, "what the host reads"),
        Mismatch::Printed(difference) => differs(difference, 0, "what the kernel prints"),
    }
}
