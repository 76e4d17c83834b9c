//! Holds a device's results against what the referee expects, and says whose fault the difference is.

use super::explain::{Element, Explainer, FEWEST_ROUNDS, MOST_ROUNDS, Reason};
use super::hazards::HAZARDS;
use super::influence::Influence;
use super::variant::Runner;
use super::windows::{self, Opened};
use super::{Expectation, Referee, explains, launch_of, order, writers};
use crate::elements::Leaf;
use crate::state::Output;
use crate::target::Traits;
use crate::window::Window;
use crate::{Difference, Result, Verdict};
use rustc_hash::FxHashSet;
use wavegrind_command::{Command, Work};
use wavegrind_findings::Kind;
use wavegrind_trace::Contents;

impl Referee {
    /// `outputs` may be of either run, and `device` is that run's.
    pub fn judge(
        &mut self,
        expectation: &Expectation,
        outputs: &[Output],
        device: Traits,
    ) -> Result<Option<Difference>> {
        let findings = &expectation.findings;
        let errors = Vec::from_iter(findings.iter().filter(|finding| explains(finding)));
        let by_error = self.blame_findings(expectation);
        let kernel = launch_of(&self.trace.step(self.position)?)?.kernel.clone();
        let earlier_verdicts = self.judged.get(&kernel).cloned().unwrap_or_default();
        let programs = self.programs.clone();
        let (step, stage) = self.upcoming()?;
        let Command::Run { device: card, work: Work::Launch(launch), .. } = &step.command else { return Ok(None) };
        let opened = windows::open(stage, &step, &expectation.expected, outputs)?;
        if opened.iter().all(|own| own.window.leaves_unlike(&own.window.actual).is_empty()) {
            return Ok(None);
        }
        let influence = Influence::of(stage, launch, &errors)?;
        let (spoiled, sound) = opened.into_iter().partition(|own| influence.reaches(own.argument));
        let runner = Runner {
            stage,
            step: &step,
            launch,
            device: *card,
            recipe: &expectation.recipe,
            programs: &programs,
            regions: &[],
            in_order: by_error.is_some(),
        };
        // Once a kernel has been found at fault, its later launches get less time.
        let is_at_fault = earlier_verdicts.iter().any(|verdict| verdict.is_fault());
        let most_rounds = if is_at_fault { FEWEST_ROUNDS } else { MOST_ROUNDS };
        let is_hazard = findings.iter().any(|finding| HAZARDS.contains(&finding.kind));
        let of_spoiled = judge_part(&runner, spoiled, device, most_rounds, by_error.map(|own| (own, is_hazard)))?;
        let of_sound = judge_part(&runner, sound, device, most_rounds, None)?;
        let Some((mut difference, regions)) = of_spoiled.into_iter().chain(of_sound).max_by_key(|(own, _)| own.verdict)
        else {
            return Ok(None);
        };
        let text = expectation.recipe.sources.first().and_then(wavegrind_machine::readable_text);
        difference.source = text.map(|text| String::from_utf8_lossy(text).into());
        let is_worth_showing = !difference.verdict.passes() || !earlier_verdicts.contains(&difference.verdict);
        // Finding the writers takes another run, which a hang would make long.
        if is_worth_showing && findings.iter().all(|own| own.kind != Kind::Hang) {
            writers::find(stage, &step, &regions, &mut difference.places)?;
        }
        self.judged.entry(kernel).or_default().insert(difference.verdict);
        if difference.verdict == Verdict::DeviceFault {
            difference = self.reconsider(difference, expectation)?;
        }
        Ok(Some(difference))
    }
}

/// For each place of a difference, its bytes on the referee's machine and where they start in the judged run.
type Regions<'a> = Vec<(&'a Contents, usize)>;

/// Judges some of a launch's outputs. `by_finding` is the verdict if findings can change them, and whether one is a hazard.
fn judge_part<'a>(
    runner: &Runner,
    opened: Vec<Opened<'a>>,
    device: Traits,
    most_rounds: u32,
    by_finding: Option<(Difference, bool)>,
) -> Result<Option<(Difference, Regions<'a>)>> {
    let (windows, regions): (Vec<Window>, Vec<_>) = opened.into_iter().map(|own| (own.window, own.region)).unzip();
    let differing = Vec::from_iter(windows.iter().map(|own| own.leaves_unlike(&own.actual)));
    if differing.iter().all(Vec::is_empty) {
        return Ok(None);
    }
    let runner = Runner { regions: &regions, ..*runner };
    let explainer = Explainer { runner: &runner, windows: &windows, device, most_rounds };
    let expected = Vec::from_iter(windows.iter().map(|window| window.expected.clone()));
    let (mut difference, wrong) = match by_finding {
        None => gravest(&order::explain(&explainer, &expected)?, differing),
        // A finding that has done no harm here is not what rounds a result.
        Some((_, false)) if explainer.by_rounding(None, &expected)?.iter().all(Element::is_excused) => {
            (Difference::new(Verdict::Rounding, Reason::Rounding.message()), differing)
        }
        Some((difference, _)) => (difference, differing),
    };
    let shown = (0..windows.len()).filter(|&index| !wrong[index].is_empty());
    difference.places = shown.clone().map(|index| windows[index].place(&wrong[index])).collect();
    Ok(Some((difference, shown.map(|index| (regions[index], windows[index].base)).collect())))
}

/// The gravest verdict of any element, and those of each window's `differing` elements that have it.
fn gravest(elements: &[Element], differing: Vec<Vec<Leaf>>) -> (Difference, Vec<Vec<Leaf>>) {
    let reason = elements.iter().map(|own| own.reason).max_by_key(|own| own.verdict()).unwrap_or(Reason::Unexplained);
    let guilty = elements.iter().filter(|own| own.reason.verdict() == reason.verdict());
    let guilty = FxHashSet::from_iter(guilty.map(|own| (own.window, own.leaf.offset)));
    let of_window = |(window, leaves): (usize, &Vec<Leaf>)| {
        Vec::from_iter(leaves.iter().copied().filter(|leaf| guilty.contains(&(window, leaf.offset))))
    };
    let shown = Vec::from_iter(differing.iter().enumerate().map(of_window));
    // Elements that are only wrong for the device's order agree with the emulator's, and would show nothing.
    let shown = if shown.iter().all(Vec::is_empty) { differing } else { shown };
    (Difference::new(reason.verdict(), reason.message()), shown)
}
