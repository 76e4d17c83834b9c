//! Walks through two traces together.

use crate::drift::Drifts;
use crate::gaps;
use crate::judgement::{Judgement, judge};
use crate::launch::Setups;
use crate::pairing::{Pairing, Strand};
use crate::run::Run;
use crate::status::{self, Refused};
use crate::{Difference, Result, Side};
use std::sync::Arc;
use wavegrind_trace::{Step, Trace};

pub struct Runs {
    pub left: Arc<Trace>,
    pub right: Arc<Trace>,
    /// If the right one is a rerun that the driver brought to an end: how, such as `the driver crashed`.
    pub halt: Option<String>,
}

#[derive(Debug, Default)]
pub struct Comparison {
    /// In the order of the left trace's commands.
    pub differences: Vec<Difference>,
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

    fn walk(
        &mut self,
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
            match judge(&mut left, &a, &mut right, &b)? {
                Judgement::Skipped(reason) => self.skip(ours, &reason),
                Judgement::Compared(outcome) => {
                    self.compared += 1;
                    self.pairs.push((ours, theirs));
                    let place = |own: Difference| Difference { other: Some(theirs), ..at_command(own, ours, &a) };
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

    fn skip(&mut self, first: usize, reason: &str) {
        match self.skipped.iter_mut().find(|skipped| skipped.reason == reason) {
            Some(skipped) => skipped.count += 1,
            None => self.skipped.push(Skipped { first, count: 1, reason: reason.into() }),
        }
    }
}

/// `progress` is given the index of each command of the left trace.
pub fn compare(runs: &Runs, mut progress: impl FnMut(usize)) -> Result<Comparison> {
    let mut comparison = Comparison::default();
    let mut halt = runs.halt.as_deref();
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
            comparison.walk(at_start(process, strand), &pairs, &mut drifts, &mut progress)?;
            ours.extend(left);
            theirs.extend(right);
        }
        let mut own_differences = comparison.differences.split_off(earlier_differences);
        drifts.settle(&mut own_differences);
        comparison.differences.append(&mut own_differences);
        let [mut left, right] = at_start(process, Strand::Immediate);
        ours.sort_unstable();
        ours.retain(|&index| left.owns(index));
        for index in ours {
            match halt.take() {
                Some(cause) => {
                    let step = left.reach(index)?;
                    let difference = right.blame(left.failure(&step, cause.into())?, &step);
                    comparison.differences.push(at_command(difference, index, &step));
                }
                None => comparison.skip(index, "the second run has no counterpart"),
            }
        }
        for index in theirs.into_iter().filter(|&index| right.owns(index)) {
            comparison.skip(index, "the first run has no counterpart");
        }
        comparison.differences.extend(refusals(refused, &left, &right)?);
    }
    comparison.gaps.extend(halt.map(|cause| format!("after the last command that was compared, {cause}")));
    comparison.gaps.extend(gaps::of_trace(&runs.left, "the first run")?);
    comparison.gaps.extend(gaps::of_trace(&runs.right, "the second run")?);
    comparison.differences.sort_by_key(|difference| difference.command);
    Ok(comparison)
}

fn at_command(difference: Difference, command: usize, step: &Step) -> Difference {
    let kernel = step.launch().map(|launch| launch.kernel.to_string());
    Difference { command, call: step.call.clone(), kernel, ..difference }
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
