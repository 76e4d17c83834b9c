//! The referee: runs a launch again on the emulator, with no quirks and every check, and judges a run's results.

mod choices;
mod doubts;
mod explain;
mod hazards;
mod influence;
mod order;
mod rewrite;
mod rounding;
mod spread;
mod stores;
mod substitute;
mod variant;
mod verdict;
mod windows;
mod writers;

pub use hazards::hazards;
pub use rounding::other_packings;
pub use substitute::Substitute;

use crate::state::{Output, RecordedState};
use crate::window::mismatches;
use crate::{Difference, Error, Limits, Result, Verdict};
use hazards::HAZARDS;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;
use variant::Programs;
use wavegrind_command::{Command, Launch, ProgramId, Recipe};
use wavegrind_engine::observer::Control;
use wavegrind_findings::{Checks, Finding, Kind, Severity};
use wavegrind_ir::{Op, Service};
use wavegrind_machine::Error::Malformed;
use wavegrind_replay::{Replayer, Setup, Stage};
use wavegrind_session::Config;
use wavegrind_trace::{Contents, Step, Trace};

const UNKNOWN_VARIABLES: &str =
    "earlier launches may have left other values in its program's variables, which no trace holds";

/// The machines that a trace's processes are judged on. They are worked out once, when a referee first needs them.
#[derive(Clone, Default)]
pub struct Setups(Rc<OnceCell<Arc<[Setup]>>>);

impl Setups {
    /// The usual ones, each with a change.
    fn adjusted(trace: &Trace, adjust: impl FnMut(&mut Setup) -> Result<()>) -> Result<Self> {
        let mut setups = setups(trace)?;
        setups.iter_mut().try_for_each(adjust)?;
        Ok(Self(Rc::new(OnceCell::from(Arc::from(setups)))))
    }

    pub fn of(&self, trace: &Trace) -> Result<Arc<[Setup]>> {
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
    substitutes: FxHashMap<ProgramId, Substitute>,
    /// One with the checks of `--strict`, made when it is first needed.
    strict: Option<Box<Referee>>,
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
    /// Why a device may be right to give something else.
    doubt: Option<&'static str>,
}

impl Expectation {
    /// Whether it expects each bit that the other defines.
    pub fn has_results_of(&self, other: &Self) -> bool {
        let agree = |(a, b): (&Contents, &Contents)| {
            a.bytes.len() == b.bytes.len() && mismatches(&a.bytes, &b.bytes, |at| b.undefined[at]).next().is_none()
        };
        self.expected.len() == other.expected.len() && self.expected.iter().zip(&other.expected).all(agree)
    }

    /// Whether it leaves bits to the device that the other does not.
    pub fn is_vaguer_than(&self, other: &Self) -> bool {
        let is_vaguer = |(a, b): (&Contents, &Contents)| a.undefined.iter().zip(&b.undefined).any(|(a, b)| a & !b != 0);
        self.expected.iter().zip(&other.expected).any(is_vaguer)
    }

    /// Whether both lead to the same verdict.
    pub fn is_like(&self, other: &Self) -> bool {
        let kinds = |own: &Self| FxHashSet::from_iter(own.findings.iter().map(|finding| finding.kind));
        self.has_results_of(other) && kinds(self).is_subset(&kinds(other)) && self.doubt == other.doubt
    }
}

/// Each process's cards, with a stand-in for a vendor's device.
fn setups(trace: &Trace) -> Result<Vec<Setup>> {
    let mut setups = Setup::recorded(trace)?;
    for (Setup { profiles, config }, process) in setups.iter_mut().zip(trace.processes()) {
        *config = Config { checks: Checks::ALL, quirks: Vec::new(), strict: false, ..config.clone() }.for_all_kernels();
        for (profile, device) in
            profiles.iter_mut().zip(&process.devices).filter(|(_, device)| device.profile.is_none())
        {
            let limits = Limits::of_vendor(device);
            *profile = limits.stand_in(profile)?;
            // Only AMD's cards are known to give the lockstep that a program may mean to rely on.
            if limits.own_card.is_none() {
                config.lockstep = 1;
            }
        }
    }
    Ok(setups)
}

/// Whether a finding allows a device other results.
fn explains(finding: &Finding) -> bool {
    match finding.kind {
        // What overflows is left to the device, and its choices are tried.
        Kind::Portability | Kind::Overflow => false,
        kind => kind == Kind::WaveDependence || finding.severity == Severity::Error,
    }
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

/// A replay does not define what the host writes between commands, which is how a target gets its inputs.
fn define_known(stage: &Stage, recorded: &Contents) -> Result<()> {
    let storage = stage.machine.region(recorded.root)?.storage;
    let mut definedness = storage.definedness();
    if let Some(mut bits) = definedness.undefined_bits(recorded.range.clone()) {
        bits.iter_mut().zip(&recorded.undefined).for_each(|(own, recorded)| *own &= recorded);
        definedness.set_undefined_bits(recorded.range.start, &bits).map_err(wavegrind_machine::Error::from)?;
    }
    Ok(())
}

fn launch_of(step: &Step) -> Result<&Launch> {
    Ok(step.launch().ok_or(Malformed("it is not a launch"))?)
}

impl Referee {
    pub fn new(trace: Arc<Trace>, setups: Setups) -> Self {
        Self {
            trace,
            setups,
            replayer: None,
            programs: Rc::default(),
            substitutes: FxHashMap::default(),
            strict: None,
            position: 0,
            judged: FxHashMap::default(),
        }
    }

    /// Names the command that the other methods speak of.
    pub fn seek(&mut self, index: usize) {
        self.position = index;
    }

    /// From now on, runs this in a program's place. The first for each program counts.
    pub fn substitute(&mut self, program: ProgramId, substitute: impl FnOnce() -> Substitute) {
        self.substitutes.entry(program).or_insert_with(substitute);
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
        if let (Some(substitute), Command::Run { device, .. }) =
            (self.substitutes.get_mut(&launch.program), &step.command)
        {
            substitute.load(stage, launch.program, *device, &launch.kernel)?;
        }
        let missing = || wavegrind_machine::Error::Build("the trace lacks its source, or the source needs more".into());
        stage.machine.kernel(launch.program, &launch.kernel).map_err(|_| missing())?;
        Ok((step, stage))
    }

    /// None if the emulator cannot run the launch.
    fn findings(&mut self) -> Result<Vec<Finding>> {
        let process = &self.trace.processes()[self.trace.process_of(self.position)?];
        let has_every_check = process.checks.with(Kind::Overflow) == Checks::ALL;
        if process.is_emulated() && has_every_check && process.kernels.is_empty() && process.except_kernels.is_empty() {
            return Ok(self.trace.step(self.position)?.findings);
        }
        self.findings_of_run(Control::default())
    }

    /// Blames something that went wrong in the launch on its findings, if it has any.
    pub fn program_fault(&mut self, message: &str) -> Result<Option<Difference>> {
        let findings = self.findings()?;
        Ok(self.explained_by(findings.iter().filter(|finding| explains(finding)), message))
    }

    /// Blames a difference on the findings of an expectation, if it has any that explain one.
    pub fn blame_findings(&self, expectation: &Expectation) -> Option<Difference> {
        self.explained_by(expectation.findings.iter().filter(|finding| explains(finding)), "its results differ")
    }

    fn explained_by<'a>(&self, findings: impl Iterator<Item = &'a Finding>, message: &str) -> Option<Difference> {
        let mut causes = Vec::from_iter(findings.cloned());
        causes.sort_by_key(|finding| !HAZARDS.contains(&finding.kind));
        let finding = causes.first()?;
        let difference = self.blame_finding(finding, format!("{message}; the launch has a {} finding", finding.kind));
        Some(Difference { causes, ..difference })
    }

    /// The program's fault, with the finding in the user's terms.
    pub fn blame_finding(&self, raw: &Finding, message: String) -> Difference {
        let mut finding = Finding { call: self.trace.step(self.position).ok().map(|step| step.call), ..raw.clone() };
        let host = self.trace.ending().placed(raw).map_or(Vec::new(), |placed| placed.apply_to(&mut finding));
        let causes = vec![raw.clone()];
        Difference { finding: Some(finding), host, causes, ..Difference::new(Verdict::ProgramFault, message) }
    }

    /// `state` and `outputs` are of the referee's own trace.
    pub fn expect(&mut self, state: &RecordedState, outputs: &[Output]) -> Result<Expectation> {
        let (step, stage) = self.upcoming()?;
        let launch = launch_of(&step)?;
        outputs.iter().try_for_each(|output| define_known(stage, &output.before))?;
        let look = || outputs.iter().map(|output| fetch(stage, &output.before)).collect();
        let (mut findings, mut expected) = run_and_undo(stage, &step, Control::default(), look)?;
        if !step.in_order && findings.iter().any(|finding| finding.kind == Kind::DataRace) {
            (findings, expected) = run_and_undo(stage, &step, Control { in_order: true, ..Control::default() }, look)?;
        }
        let has_variables = stage.machine.kernel(launch.program, &launch.kernel)?.0.variables().next().is_some();
        let has_unknown_variables = has_variables && state.launched.contains(&launch.program);
        let substitute = self.substitutes.get(&launch.program);
        let doubt = substitute.and_then(|own| own.doubt).or(has_unknown_variables.then_some(UNKNOWN_VARIABLES));
        let recipe = substitute.map(|own| &own.recipe).or(state.recipes.get(&launch.program));
        Ok(Expectation {
            findings,
            expected,
            recipe: recipe.ok_or(Malformed("there is no such program"))?.clone(),
            doubt,
        })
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
}
