//! What a recorded run made of its findings: their files, their host lines and their tests.

use std::collections::HashMap;
use wavegrind_findings::{Finding, Identity};
use wavegrind_report::Entry;
use wavegrind_trace::{Placed, Trace};

pub struct RecordedFindings(HashMap<Identity, Vec<Placed>>);

impl RecordedFindings {
    pub fn of(trace: &Trace) -> Self {
        let mut by_identity = HashMap::<_, Vec<_>>::new();
        for placed in &trace.ending().findings {
            by_identity.entry(placed.raw.identity()).or_default().push(placed.clone());
        }
        Self(by_identity)
    }

    /// A finding of a replay, or one that a step holds, in the terms of the recorded run.
    pub fn entry(&self, mut finding: Finding) -> Entry {
        let recorded = self.0.get(&finding.identity()).map_or(&[][..], Vec::as_slice);
        // Only a replay and the trace's ending have signatures.
        let is_signed = finding.signature.is_some() && !finding.locations.is_empty();
        let words = |finding: &Finding| Finding { signature: None, ..finding.clone() }.distinction();
        let own_words = words(&finding);
        let is_alike = |placed: &&Placed| match is_signed {
            true => placed.raw.signature == finding.signature,
            false => !finding.locations.is_empty() || words(&placed.raw) == own_words,
        };
        let alike = Vec::from_iter(recorded.iter().filter(is_alike));
        let host =
            Placed::nearest(recorded.iter(), &finding).map_or(Vec::new(), |placed| placed.apply_to(&mut finding));

        let mut entry = Entry::new(finding, host);
        // A fingerprint needs the signature or, for a finding of the host's, the host's source.
        if !is_signed && !recorded.is_empty() {
            let open = alike.iter().filter(|placed| !placed.is_allowed_by_test);
            entry.fingerprints = open.flat_map(|placed| placed.fingerprints.clone()).collect();
        }
        entry.fails_run = recorded.iter().any(|placed| placed.fails_run);
        entry.is_allowed_by_test = !alike.is_empty() && alike.iter().all(|placed| placed.is_allowed_by_test);
        let counting = alike.iter().filter(|placed| placed.is_allowed_by_test == entry.is_allowed_by_test);
        entry.tests = counting.filter_map(|placed| placed.test.clone()).collect();
        entry
    }
}
