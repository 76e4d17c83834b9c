//! Compares two launches whose results are not the same.

use crate::drift::{Drift, Reach};
use crate::outcome::{Outcome, all_agree, reach_of, results_agree};
use crate::run::Run;
use crate::state::Output;
use crate::{Difference, Result, Verdict};
use wavegrind_command::{Argument, Grid, Launch};
use wavegrind_trace::Step;

/// One run's launch, which the run has reached.
pub struct Launched<'a> {
    pub run: &'a mut Run,
    pub step: &'a Step,
    pub launch: &'a Launch,
    pub outputs: &'a [Output],
}

/// What two launches have in common.
struct Likeness {
    source: bool,
    /// False if the target was given more.
    options: bool,
    /// All that the program has said of it.
    grid: bool,
    local_size: bool,
    arguments: bool,
}

impl Likeness {
    fn of(left: &Launched, right: &Launched) -> Self {
        let is_same_argument = |pair: (&Argument, &Argument)| match pair {
            (Argument::Memory { offset: a, .. }, Argument::Memory { offset: b, .. }) => a == b,
            (a, b) => a == b,
        };
        let [a, b] = [left.launch, right.launch];
        let [ours, theirs] = [left, right].map(|own| own.run.source_of(own.launch));
        let is_left_to_driver = a.grid.local_was_chosen && b.grid.local_was_chosen;
        let local = if is_left_to_driver { a.grid.local } else { b.grid.local };
        Self {
            source: ours.zip(theirs).is_none_or(|(ours, theirs)| ours == theirs),
            options: !right.run.has_added_options(right.launch),
            grid: a.grid == Grid { local, local_was_chosen: a.grid.local_was_chosen, ..b.grid },
            local_size: a.grid.local == b.grid.local,
            arguments: a.arguments.len() == b.arguments.len()
                && a.arguments.iter().zip(&b.arguments).all(is_same_argument),
        }
    }

    fn is_whole(&self) -> bool {
        self.source && self.options && self.grid && self.local_size
    }

    /// For two launches that should give other results from the same inputs.
    fn cause(&self) -> Difference {
        let (verdict, message) = match self {
            Self { source: false, .. } => {
                (Verdict::Changed, "its results differ, and so do the two runs' sources or build options")
            }
            Self { options: false, .. } => (Verdict::Changed, "the target's build options change its results"),
            Self { local_size: false, .. } => {
                (Verdict::ImplementationDefined, "its results depend on the local size, which it leaves to the driver")
            }
            _ => (
                Verdict::ImplementationDefined,
                "its results are those of the device's own macros, language version and wavefront width",
            ),
        };
        Difference::new(verdict, message)
    }
}

pub fn judge(left: Launched, right: Launched) -> Result<Outcome> {
    let same = Likeness::of(&left, &right);
    let [ours, theirs] = [left.outputs, right.outputs];
    let inputs_agree = |ignored: fn(&Output, &Output, usize) -> u8| all_agree(ours, theirs, |own| &own.before, ignored);
    let may_agree = inputs_agree(|a, b, at| a.before.undefined[at] | b.before.undefined[at]);
    let results_agree = results_agree(ours, theirs);
    let needs = match (same.arguments && same.grid, may_agree) {
        (false, _) => Reach::Host,
        (true, false) => Reach::DeviceMemory,
        (true, true) => Reach::Nowhere,
    };
    let drift = |needs| Some(Drift { needs, spreads: reach_of(ours) }).filter(|_| !results_agree);
    left.run.brief_referee(left.launch, right.run.source_of(right.launch));
    right.run.brief_referee(right.launch, left.run.source_of(left.launch));
    let their_traits = right.run.traits(right.step);
    let mut outcome = Outcome::default();

    let expectation = left.run.referee.expect(&left.run.state, ours)?;
    let difference = left.run.referee.judge(&expectation, ours, left.run.traits(left.step))?;
    difference.into_iter().for_each(|own| outcome.add(left.run.blame(own, left.step)));

    // The first run's referee judges both where it can, or two emulated cards that each do as their own profile says
    // would never differ.
    let mut first_opinion = None;
    if same.arguments && inputs_agree(|a, _, at| a.before.undefined[at]) {
        let difference = left.run.referee.judge(&expectation, theirs, their_traits)?;
        let is_final =
            |own: &Difference| own.verdict.passes() || same.is_whole() && own.verdict == Verdict::ProgramFault;
        if difference.as_ref().is_none_or(is_final) {
            difference.into_iter().for_each(|own| outcome.add(right.run.blame(own, right.step)));
            return Ok(Outcome { drift: drift(Reach::Nowhere), ..outcome });
        }
        first_opinion = difference;
    }

    // A real device is held only to its own profile, macros and options. Any device may show a finding that the
    // first run's does not, as when it cannot hold groups that wait for each other.
    let own_expectation = right.run.referee.expect(&right.run.state, theirs)?;
    let by_own_finding = right.run.referee.blame_findings(&own_expectation);
    let are_emulated = left.run.is_emulated() && right.run.is_emulated();
    let is_no_better = by_own_finding.is_none() && (are_emulated || own_expectation.is_vaguer_than(&expectation));
    let stands = is_no_better || own_expectation.is_like(&expectation);
    let difference = match first_opinion.take_if(|_| same.is_whole() && stands) {
        Some(known) => Some(known),
        None => right.run.referee.judge(&own_expectation, theirs, their_traits)?,
    };
    // It may have the same bytes, and yet allow others because they are undefined.
    let expects_the_same = own_expectation.has_results_of(&expectation) && difference.is_some();
    let is_accounted_for = needs == Reach::Nowhere && first_opinion.is_some() && !expects_the_same;
    if !results_agree && (is_accounted_for || !same.source) {
        let (places, source) = first_opinion.map(|own| (own.places, own.source)).unwrap_or_default();
        let cause = by_own_finding.filter(|_| same.source).unwrap_or_else(|| same.cause());
        outcome.add(right.run.blame(Difference { places, source, ..cause }, right.step));
    }
    difference.into_iter().for_each(|own| outcome.add(right.run.blame(own, right.step)));
    Ok(Outcome { drift: drift(needs), ..outcome })
}
