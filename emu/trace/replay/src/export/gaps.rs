//! The bytes that nothing has written. An export keeps them so only if that shows a finding.

use std::ops::Range;
use wavegrind_findings::Kind;
use wavegrind_trace::{Step, Trace};

/// Whether a launch has an `uninitialized` finding. What it stores may be reported by a later command.
pub fn uses_undefined_bits(trace: &Trace, step: &Step) -> bool {
    let Some(launch) = step.launch() else { return false };
    let of_run = trace.ending().findings.iter().map(|placed| &placed.raw);
    let mut findings = step.findings.iter().chain(of_run.filter(|own| own.kernel.as_deref() == Some(&launch.kernel)));
    findings.any(|finding| finding.kind == Kind::Uninitialized)
}

/// Each run of bytes, with whether its bytes have any defined bit.
pub fn runs_by_definedness(undefined_bits: &[u8]) -> impl Iterator<Item = (Range<usize>, bool)> {
    let runs = undefined_bits.chunk_by(|one, next| (*one == u8::MAX) == (*next == u8::MAX));
    runs.scan(0, |end, run| {
        *end += run.len();
        Some((*end - run.len()..*end, run[0] != u8::MAX))
    })
}
