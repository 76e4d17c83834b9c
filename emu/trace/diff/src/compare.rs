//! Walks through two traces together.

use crate::drift::{Drift, Drifts, Reach};
use crate::judgement::{Judgement, judge};
use crate::launch::Setups;
use crate::pairing::{Pairing, Strand};
use crate::run::Run;
use crate::status::{self, Refused};
use crate::{Difference, KernelFilter, Result, Side, Verdict, gaps, results};
use std::sync::Arc;
use wavegrind_findings::Finding;
use wavegrind_trace::{Process, Trace};

pub struct Runs {
    pub left: Arc<Trace>,
    pub right: Arc<Trace>,
    /// Whether the right one is the left one's commands on a target.
    pub is_rerun: bool,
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

    fn walk(
        &mut self,
        filter: &KernelFilter,
        [mut left, mut right]: [Run; 2],
        pairs: &[(usize, usize)],
        drifts: &mut Drifts,
        progress: &mut impl FnMut(usize),
    ) -> Result<()> {
        for &(ours, theirs) in pairs {
            if !left.owns(ours) {
                continue;
            }
            let a = left.reach(ours)?;
            let b = right.reach(theirs)?;
            a.work().inspect(|_| progress(ours));
            let place = |own: Difference| Difference { other: Some(theirs), ..own.at_command(ours, &a) };
            let judgement =
                if filter.leaves_out(&a) { Judgement::LeftOut } else { judge(&mut left, &a, &mut right, &b)? };
            match judgement {
                Judgement::LeftOut => {
                    self.left_out += 1;
                    // It may have given any results.
                    drifts.add(Drift { needs: Reach::Nowhere, spreads: Reach::Host }, place(Drifts::unaccounted()));
                }
                Judgement::Skipped(reason) => self.skip(ours, &reason),
                Judgement::Compared(outcome) => {
                    self.compared += 1;
                    self.pairs.push((ours, theirs));
                    self.differences.extend(outcome.difference.map(place));
                    self.gaps.extend(outcome.gap.filter(|gap| !self.gaps.contains(gap)));
                    if let Some(drift) = outcome.drift {
                        drifts.add(drift, place(right.blame(Drifts::unaccounted(), &b)));
                    }
                }
            }
        }
        Ok(())
    }

    pub(crate) fn skip(&mut self, first: usize, reason: &str) {
        match self.skipped.iter_mut().find(|skipped| skipped.reason == reason) {
            Some(skipped) => skipped.count += 1,
            None => self.skipped.push(Skipped { first, count: 1, reason: reason.into() }),
        }
    }
}

/// `progress` is given the index of each command of the left trace.
pub fn compare(runs: &Runs, criteria: &Criteria, mut progress: impl FnMut(usize)) -> Result<Comparison> {
    let mut comparison;
    if !runs.is_rerun && results::kernels_differ(&runs.left, &runs.right)? {
        comparison = results::compare(runs, criteria, &mut progress)?;
        // A change of the results may as well be a driver's doing.
        let may_be_faulty = |process: &Process| !process.is_emulated() || !process.quirks.is_empty();
        if runs.left.processes().iter().chain(runs.right.processes()).any(may_be_faulty) {
            let others = compare_commands(runs, &criteria.kernels, &mut progress)?.differences;
            comparison.differences.extend(others.into_iter().filter(|own| own.verdict == Verdict::DeviceFault));
        }
    } else {
        comparison = compare_commands(runs, &criteria.kernels, &mut progress)?;
    }
    comparison.gaps.extend(runs.gaps.iter().cloned());
    comparison.gaps.extend(gaps::of_filter(&criteria.kernels, [&runs.left, &runs.right])?);
    comparison.gaps.extend(gaps::of_trace(&runs.left, "the first run")?);
    comparison.gaps.extend(gaps::of_trace(&runs.right, "the second run")?);
    comparison.differences.sort_by_key(|difference| difference.command);
    Ok(comparison)
}

fn compare_commands(runs: &Runs, filter: &KernelFilter, progress: &mut impl FnMut(usize)) -> Result<Comparison> {
    let mut comparison = Comparison::default();
    let left_setups = Setups::default();
    let right_setups = Setups::default();
    let at_start = |process, strand| {
        [
            Run::new(&runs.left, &left_setups, Side::Left, process, strand),
            Run::new(&runs.right, &right_setups, Side::Right, process, strand),
        ]
    };
    for (process, refused) in status::refused_calls(&runs.left, &runs.right)?.into_iter().enumerate() {
        let mut ours = Vec::new();
        let mut theirs = Vec::new();
        let mut drifts = Drifts::default();
        let earlier_differences = comparison.differences.len();
        for strand in [Strand::Immediate, Strand::Queued] {
            let Pairing { pairs, alone: [left, right] } = Pairing::new(&runs.left, &runs.right, process, strand)?;
            comparison.walk(filter, at_start(process, strand), &pairs, &mut drifts, progress)?;
            ours.extend(left);
            theirs.extend(right);
        }
        let mut own_differences = comparison.differences.split_off(earlier_differences);
        drifts.settle(&mut own_differences);
        comparison.differences.append(&mut own_differences);
        let [left, right] = at_start(process, Strand::Immediate);
        ours.sort_unstable();
        for (run, alone, other) in [(&left, ours, "second"), (&right, theirs, "first")] {
            for index in alone.into_iter().filter(|&index| run.owns(index)) {
                match filter.is_set() && filter.leaves_out(&run.state.trace.step(index)?) {
                    true => comparison.left_out += 1,
                    false => comparison.skip(index, &format!("the {other} run has no counterpart")),
                }
            }
        }
        comparison.differences.extend(refusals(refused, &left, &right)?);
    }
    Ok(comparison)
}

/// Each is given the index of the left run's next command.
fn refusals(refused: Vec<Refused>, left: &Run, right: &Run) -> Result<Vec<Difference>> {
    if refused.is_empty() {
        return Ok(Vec::new());
    }
    let trace = &left.state.trace;
    // The commands that start later than all before them. The first at or after any given time is one of these.
    let mut starts = Vec::<(u64, usize)>::new();
    for index in trace.lineage(left.process, 0..usize::MAX) {
        let start = trace.step(index)?.time.start;
        if starts.last().is_none_or(|&(latest, _)| start > latest) {
            starts.push((start, index));
        }
    }
    let place = |Refused { side, call, time }| {
        let next = starts.get(starts.partition_point(|&(start, _)| start < time));
        let command = next.map_or(trace.len(), |&(_, index)| index);
        let device = if side == Side::Left { left } else { right }.device_name(0);
        Difference { command, call: call.name, side, device, ..status::refusal(call.result) }
    };
    Ok(refused.into_iter().map(place).collect())
}
