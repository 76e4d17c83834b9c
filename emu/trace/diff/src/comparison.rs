//! What a comparison is given, and what it returns.

use crate::{Difference, KernelFilter, Verdict};
use std::sync::Arc;
use wavegrind_findings::Finding;
use wavegrind_trace::Trace;

pub struct Runs {
    pub left: Arc<Trace>,
    pub right: Arc<Trace>,
    /// Whether the right one is the left one's commands on a target.
    pub(crate) is_rerun: bool,
    /// What kept a rerun from its end.
    pub gaps: Vec<String>,
}

impl Runs {
    pub fn of_recordings(left: Arc<Trace>, right: Arc<Trace>) -> Self {
        Self { left, right, is_rerun: false, gaps: Vec::new() }
    }
}

/// What the user has chosen not to count.
#[derive(Clone, Default)]
pub struct Criteria {
    pub kernels: KernelFilter,
    /// For runs whose kernels differ: how far a float that the host reads may move, as a part of the largest one read.
    pub tolerance: f64,
}

#[derive(Debug, Default)]
pub struct Comparison {
    /// In the order of the left trace's commands.
    pub differences: Vec<Difference>,
    /// Those that only suppressed findings explain.
    pub suppressed: Vec<Difference>,
    /// Whether the runs' kernels differ, so that only what the host reads back was compared.
    pub is_by_results: bool,
    /// How many commands the kernel filter has kept from the comparison.
    pub left_out: usize,
    /// How many commands were compared.
    pub compared: usize,
    /// Each of those, with its counterpart in the right trace.
    pub pairs: Vec<(usize, usize)>,
    pub skipped: Vec<Skipped>,
    /// What else keeps the comparison from covering both runs, such as a trace that is cut short.
    pub gaps: Vec<String>,
}

/// The commands that were not compared, for one reason.
#[derive(Debug)]
pub struct Skipped {
    pub first: usize,
    pub count: usize,
    pub reason: String,
}

impl Comparison {
    /// Whether all of both runs was compared, and every difference is shown to be harmless.
    pub fn passes(&self) -> bool {
        let is_whole = self.compared > 0 && self.skipped.is_empty() && self.gaps.is_empty();
        is_whole && self.differences.iter().all(|difference| difference.verdict.passes())
    }

    /// Sets aside the launches whose results differ through findings that the user has chosen not to see.
    pub fn suppress(&mut self, hides: impl Fn(&Finding) -> bool) {
        // A launch that has not run has no places, and no suppression makes up for that.
        let is_hidden = |own: &mut Difference| {
            own.verdict == Verdict::ProgramFault && !own.places.is_empty() && own.causes.iter().all(&hides)
        };
        self.suppressed.extend(self.differences.extract_if(.., is_hidden));
        for difference in &mut self.differences {
            if let Some(shown @ 1..) = difference.causes.iter().position(|cause| !hides(cause)) {
                difference.message = format!("the launch has a {} finding", difference.causes[shown].kind);
                difference.finding = Some(difference.causes[shown].clone());
            }
        }
    }

    pub(crate) fn skip(&mut self, first: usize, reason: &str) {
        match self.skipped.iter_mut().find(|skipped| skipped.reason == reason) {
            Some(skipped) => skipped.count += 1,
            None => self.skipped.push(Skipped { first, count: 1, reason: reason.into() }),
        }
    }
}
