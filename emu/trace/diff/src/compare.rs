//! Walks through two traces together.

use crate::drift::{Drift, Drifts, Reach};
use crate::judgement::{Judgement, judge};
use crate::launch::Setups;
use crate::pairing::{Pairing, Strand};
use crate::run::Run;
use crate::status::{self, Refused};
use crate::{Comparison, Criteria, Difference, KernelFilter, Result, Runs, Side, Verdict, gaps, results};
use wavegrind_trace::Process;

impl Comparison {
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
