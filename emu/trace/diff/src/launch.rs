//! The referee: runs a launch again on the emulator, with no quirks and every check, and judges a run's results.

mod choices;
mod explain;
mod order;
mod rewrite;
mod rounding;
mod spread;
mod stores;
mod variant;
mod windows;
mod writers;

pub use rounding::other_packings;

use crate::elements::Leaf;
use crate::state::{Output, RecordedState};
use crate::target::Traits;
use crate::{Difference, Error, Limits, Result, Verdict};
use explain::{Element, Explainer, FEWEST_ROUNDS, MOST_ROUNDS, Reason};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;
use variant::{Programs, Runner};
use wavegrind_command::{Command, Launch, Recipe, Work};
use wavegrind_engine::observer::Control;
use wavegrind_findings::{Checks, Finding, Kind, Severity};
use wavegrind_ir::{Op, Service};
use wavegrind_machine::{Error::Malformed, Profile};
use wavegrind_replay::{Replayer, Setup, Stage};
use wavegrind_trace::{Contents, Step, Trace};

/// What a kernel must not do on a real device, which it could bring down.
const HAZARDS: [Kind; 3] = [Kind::Hang, Kind::OutOfBounds, Kind::BarrierDivergence];

/// The machines that a trace's processes are judged on. They are worked out once, when a referee first needs them.
#[derive(Clone, Default)]
pub struct Setups(Rc<OnceCell<Arc<[Setup]>>>);

impl Setups {
    fn of(&self, trace: &Trace) -> Result<Arc<[Setup]>> {
        if let Some(known) = self.0.get() {
            return Ok(known.clone());
        }
        let setups = setups(trace)?;
        Ok(self.0.get_or_init(|| setups.into()).clone())
    }
}

pub struct Referee {
    trace: Arc<Trace>,
    setups: Setups,
    /// Made when it is first needed.
    replayer: Option<Replayer>,
    programs: Rc<Programs>,
    position: usize,
    /// The verdicts that each kernel has had.
    judged: FxHashMap<Arc<str>, FxHashSet<Verdict>>,
}

/// What a launch should do.
pub struct Expectation {
    findings: Vec<Finding>,
    /// One for each of the launch's outputs.
    expected: Vec<Contents>,
    recipe: Arc<Recipe>,
}

/// The indices of the launches that the emulator finds to hang or to leave their buffers.
pub fn hazards(trace: &Arc<Trace>) -> Result<Vec<usize>> {
    let mut referee = Referee::new(trace.clone(), Setups::default());
    let mut found = Vec::new();
    for index in 0..trace.len() {
        referee.seek(index);
        if trace.step(index)?.launch().is_some() && referee.findings()?.iter().any(|own| HAZARDS.contains(&own.kind)) {
            found.push(index);
        }
    }
    Ok(found)
}

/// Each process's cards, with a stand-in for a vendor's device.
fn setups(trace: &Trace) -> Result<Vec<Setup>> {
    let mut setups = Setup::recorded(trace)?;
    for (Setup { profiles, config }, process) in setups.iter_mut().zip(trace.processes()) {
        (config.checks, config.quirks, config.kernels) = (Checks::ALL, Vec::new(), Vec::new());
        config.strict = false;
        for (profile, device) in
            profiles.iter_mut().zip(&process.devices).filter(|(_, device)| device.profile.is_none())
        {
            let limits = Limits::of_vendor(device);
            let own_card = limits.own_card.as_deref().and_then(|id| Profile::find(id).ok());
            *profile = limits.cut(own_card.as_ref().unwrap_or(profile))?;
        }
    }
    Ok(setups)
}

/// Runs a launch, looks at what it leaves, and undoes it.
fn run_and_undo<T>(
    stage: &Stage,
    step: &Step,
    control: Control,
    look: impl FnOnce() -> Result<T>,
) -> Result<(Vec<Finding>, T)> {
    let snapshot = stage.snapshot(step)?;
    let launch = launch_of(step)?;
    // Or the threads' timing would pass for a difference between the runs.
    let in_order = control.in_order || stage.machine.kernel_info(launch.program, &launch.kernel)?.depends_on_order;
    let control = Control { in_order, ..control };
    let outcome = stage.execute(step, control).map(|executed| executed.outcome);
    let seen = look();
    snapshot.restore()?;
    Ok((outcome??.into_all_findings(), seen?))
}

/// The emulator's present version of some bytes.
fn fetch(stage: &Stage, like: &Contents) -> Result<Contents> {
    let storage = stage.machine.region(like.root)?.storage;
    let range = like.range.clone();
    let undefined = storage.definedness().undefined_bits(range.clone()).unwrap_or_else(|| vec![0; range.len()]);
    Ok(Contents { root: like.root, bytes: storage.to_vec(range.clone()), undefined, range })
}

fn launch_of(step: &Step) -> Result<&Launch> {
    Ok(step.launch().ok_or(Malformed("it is not a launch"))?)
}

impl Referee {
    pub fn new(trace: Arc<Trace>, setups: Setups) -> Self {
        Self { trace, setups, replayer: None, programs: Rc::default(), position: 0, judged: FxHashMap::default() }
    }

    /// Names the command that the other methods speak of.
    pub fn seek(&mut self, index: usize) {
        self.position = index;
    }

    /// The launch, and the machine just before it. Fails with [`Error::Emulator`] if its program does not build.
    fn upcoming(&mut self) -> Result<(Step, &Stage)> {
        let replayer = match &mut self.replayer {
            Some(replayer) => replayer,
            empty => empty.insert(Replayer::new(self.trace.clone(), self.setups.of(&self.trace)?)),
        };
        replayer.seek(self.position);
        let (step, stage) = replayer.upcoming()?;
        let launch = launch_of(&step)?;
        let missing = || wavegrind_machine::Error::Build("the trace lacks its source, or the source needs more".into());
        stage.machine.kernel(launch.program, &launch.kernel).map_err(|_| missing())?;
        Ok((step, stage))
    }

    /// None if the emulator cannot run the launch.
    fn findings(&mut self) -> Result<Vec<Finding>> {
        let process = &self.trace.processes()[self.trace.process_of(self.position)?];
        if process.is_emulated() && process.checks.with(Kind::Overflow) == Checks::ALL && process.kernels.is_empty() {
            return Ok(self.trace.step(self.position)?.findings);
        }
        match self.upcoming().and_then(|(step, stage)| run_and_undo(stage, &step, Control::default(), || Ok(()))) {
            Err(Error::Emulator(_)) => Ok(Vec::new()),
            result => Ok(result?.0),
        }
    }

    /// Blames something that went wrong in the launch on its findings, if it has any.
    pub fn program_fault(&mut self, message: &str) -> Result<Option<Difference>> {
        let findings = self.findings()?;
        Ok(self.explained_by(&findings, message))
    }

    fn explained_by(&self, findings: &[Finding], message: &str) -> Option<Difference> {
        let explains = |finding: &&Finding| match finding.kind {
            // What overflows is left to the device, and its choices are tried.
            Kind::Portability | Kind::Overflow => false,
            kind => kind == Kind::WaveDependence || finding.severity == Severity::Error,
        };
        let finding = findings.iter().filter(explains).min_by_key(|finding| !HAZARDS.contains(&finding.kind))?;
        let mut difference =
            Difference::new(Verdict::ProgramFault, format!("{message}; the launch has a {} finding", finding.kind));
        let placed = self.trace.ending().placed(finding);
        let mut finding =
            Finding { call: self.trace.step(self.position).ok().map(|step| step.call), ..finding.clone() };
        difference.host = placed.map_or(Vec::new(), |placed| placed.apply_to(&mut finding));
        difference.finding = Some(finding);
        Some(difference)
    }

    /// `state` and `outputs` are of the referee's own trace.
    pub fn expect(&mut self, state: &RecordedState, outputs: &[Output]) -> Result<Expectation> {
        let (step, stage) = self.upcoming()?;
        let recipe =
            state.recipes.get(&launch_of(&step)?.program).ok_or(Malformed("there is no such program"))?.clone();
        let look = || outputs.iter().map(|output| fetch(stage, &output.before)).collect();
        let (mut findings, mut expected) = run_and_undo(stage, &step, Control::default(), look)?;
        if !step.in_order && findings.iter().any(|finding| finding.kind == Kind::DataRace) {
            (findings, expected) = run_and_undo(stage, &step, Control { in_order: true, ..Control::default() }, look)?;
        }
        Ok(Expectation { findings, expected, recipe })
    }

    /// Whether the launch's kernel may call `printf`. False if the emulator cannot build it.
    pub fn prints(&mut self) -> Result<bool> {
        let (step, stage) = match self.upcoming() {
            Err(Error::Emulator(_)) => return Ok(false),
            upcoming => upcoming?,
        };
        let launch = launch_of(&step)?;
        let (program, kernel) = stage.machine.kernel(launch.program, &launch.kernel)?;
        Ok(rewrite::has_operation(program.module(), kernel, |op| matches!(op, Op::Service(Service::Printf(_)))))
    }

    /// `outputs` may be of either run, and `device` is that run's.
    pub fn judge(
        &mut self,
        expectation: &Expectation,
        outputs: &[Output],
        device: Traits,
    ) -> Result<Option<Difference>> {
        let by_finding = self.explained_by(&expectation.findings, "its results differ");
        let kernel = launch_of(&self.trace.step(self.position)?)?.kernel.clone();
        let earlier_verdicts = self.judged.get(&kernel).cloned().unwrap_or_default();
        let programs = self.programs.clone();
        let (step, stage) = self.upcoming()?;
        let Command::Run { device: card, work: Work::Launch(launch), .. } = &step.command else { return Ok(None) };
        let (windows, regions) = windows::open(stage, &step, &expectation.expected, outputs)?;
        let differing = Vec::from_iter(windows.iter().map(|own| own.leaves_unlike(&own.actual)));
        if differing.iter().all(Vec::is_empty) {
            return Ok(None);
        }
        let runner = Runner {
            stage,
            step: &step,
            launch,
            device: *card,
            recipe: &expectation.recipe,
            programs: &programs,
            regions: &regions,
            in_order: by_finding.is_some(),
        };
        // Once a kernel has been found at fault, its later launches get less time.
        let is_at_fault = earlier_verdicts.iter().any(|verdict| verdict.is_fault());
        let most_rounds = if is_at_fault { FEWEST_ROUNDS } else { MOST_ROUNDS };
        let explainer = Explainer { runner: &runner, windows: &windows, device, most_rounds };
        let expected = Vec::from_iter(windows.iter().map(|window| window.expected.clone()));
        let is_hazard = expectation.findings.iter().any(|finding| HAZARDS.contains(&finding.kind));
        let (mut difference, wrong) = match by_finding {
            None => gravest(&order::explain(&explainer, &expected)?, differing),
            // A finding that has done no harm here is not what rounds a result.
            Some(_) if !is_hazard && explainer.by_rounding(None, &expected)?.iter().all(Element::is_excused) => {
                (Difference::new(Verdict::Rounding, Reason::Rounding.message()), differing)
            }
            Some(difference) => (difference, differing),
        };
        difference.source =
            expectation.recipe.sources.first().map(|source| String::from_utf8_lossy(&source.text).into());
        let shown = Vec::from_iter((0..windows.len()).filter(|&index| !wrong[index].is_empty()));
        difference.places = shown.iter().map(|&index| windows[index].place(&wrong[index])).collect();
        let is_worth_showing = !difference.verdict.passes() || !earlier_verdicts.contains(&difference.verdict);
        // Finding the writers takes another run, which a hang would make long.
        if is_worth_showing && expectation.findings.iter().all(|own| own.kind != Kind::Hang) {
            let regions = Vec::from_iter(shown.iter().map(|&index| (regions[index], windows[index].base)));
            writers::find(stage, &step, &regions, &mut difference.places)?;
        }
        self.judged.entry(kernel).or_default().insert(difference.verdict);
        Ok(Some(difference))
    }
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
