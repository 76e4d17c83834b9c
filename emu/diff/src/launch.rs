//! The referee: runs a launch again on the emulator, with no quirks and every check, and judges a run's results.

mod rounding;
mod sensitivity;
mod variants;
mod writers;

use crate::elements::Elements;
use crate::mirror::{Mirror, Output};
use crate::window::Window;
use crate::{Difference, Error, Limits, Result, Verdict};
use rustc_hash::FxHashSet;
use sensitivity::Trial;
use std::sync::Arc;
use wavegrind_command::{Command, Launch, Recipe};
use wavegrind_device::{Error::Malformed, Profile};
use wavegrind_engine::observer::Control;
use wavegrind_findings::{Checks, Finding, Kind, Severity};
use wavegrind_replay::{Replayer, Setup, Stage};
use wavegrind_trace::{Contents, Step, Trace};

/// What a kernel must not do on a real device, which it could bring down.
const HAZARDS: [Kind; 3] = [Kind::Hang, Kind::OutOfBounds, Kind::BarrierDivergence];

pub struct Referee {
    trace: Arc<Trace>,
    /// Made when it is first needed.
    replayer: Option<Replayer>,
    setups: Vec<Setup>,
    position: usize,
    /// The verdicts that each kernel has had.
    judged: FxHashSet<(Arc<str>, Verdict)>,
}

/// What a launch should do.
pub struct Hearing {
    findings: Vec<Finding>,
    /// One for each of the launch's outputs.
    expected: Vec<Contents>,
    recipe: Arc<Recipe>,
}

/// The indices of the launches that the emulator finds to hang or to leave their buffers.
pub fn hazards(trace: &Arc<Trace>) -> Result<Vec<usize>> {
    let (mut referee, mut found) = (Referee::new(trace.clone()), Vec::new());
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
        for (profile, device) in
            profiles.iter_mut().zip(&process.devices).filter(|(_, device)| device.profile.is_none())
        {
            let same_card = Profile::built_in().find(|card| device.name.to_lowercase().starts_with(&card.id));
            *profile = Limits::of_vendor(device).cut(same_card.as_ref().unwrap_or(profile))?;
        }
    }
    Ok(setups)
}

/// Runs a launch, looks at what it leaves, and undoes it.
fn rehearse<T>(
    stage: &Stage,
    step: &Step,
    control: Control,
    look: impl FnOnce() -> Result<T>,
) -> Result<(Vec<Finding>, T)> {
    let (snapshot, launch) = (stage.snapshot(step)?, launch_of(step)?);
    // Or the threads' timing would pass for the launch's sensitivity.
    let in_order = control.in_order || stage.machine.kernel_info(launch.program, &launch.kernel)?.depends_on_order;
    let control = Control { in_order, ..control };
    let outcome = stage.execute(step, control).map(|executed| executed.outcome);
    let seen = look();
    snapshot.restore()?;
    Ok((outcome??.findings, seen?))
}

/// The emulator's present version of some bytes.
fn fetch(stage: &Stage, like: &Contents) -> Result<Contents> {
    let (storage, range) = (stage.machine.region(like.root)?.storage, like.range.clone());
    let undefined = storage.definedness().undefined_bits(range.clone()).unwrap_or_else(|| vec![0; range.len()]);
    Ok(Contents { root: like.root, bytes: storage.to_vec(range.clone()), undefined, range })
}

fn launch_of(step: &Step) -> Result<&Launch> {
    Ok(step.launch().ok_or(Malformed("it is not a launch"))?)
}

impl Referee {
    pub fn new(trace: Arc<Trace>) -> Self {
        Self { trace, replayer: None, setups: Vec::new(), position: 0, judged: FxHashSet::default() }
    }

    /// Names the command that the other methods speak of.
    pub fn seek(&mut self, index: usize) {
        self.position = index;
    }

    /// The launch, and the machine just before it. Fails with [`Error::Emulator`] if its program does not build.
    fn upcoming(&mut self) -> Result<(Step, &Stage)> {
        let replayer = match &mut self.replayer {
            Some(replayer) => replayer,
            empty => {
                self.setups = setups(&self.trace)?;
                empty.insert(Replayer::new(self.trace.clone(), self.setups.clone()))
            }
        };
        replayer.seek(self.position);
        let (step, stage) = replayer.upcoming()?;
        let launch = launch_of(&step)?;
        let missing = || wavegrind_device::Error::Build("the trace lacks its source, or the source needs more".into());
        stage.machine.kernel(launch.program, &launch.kernel).map_err(|_| missing())?;
        Ok((step, stage))
    }

    /// None if the emulator cannot run the launch.
    fn findings(&mut self) -> Result<Vec<Finding>> {
        let process = &self.trace.processes()[self.trace.process_of(self.position)?];
        if process.is_emulated() && process.checks == Checks::ALL && process.kernels.is_empty() {
            return Ok(self.trace.step(self.position)?.findings);
        }
        match self.upcoming().and_then(|(step, stage)| rehearse(stage, &step, Control::default(), || Ok(()))) {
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
            Kind::Portability => false,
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

    /// `mirror` and `outputs` are of the referee's own trace.
    pub fn hear(&mut self, mirror: &Mirror, outputs: &[Output]) -> Result<Hearing> {
        let (step, stage) = self.upcoming()?;
        let recipe =
            mirror.recipes.get(&launch_of(&step)?.program).ok_or(Malformed("there is no such program"))?.clone();
        let look = || outputs.iter().map(|output| fetch(stage, &output.before)).collect();
        let (mut findings, mut expected) = rehearse(stage, &step, Control::default(), look)?;
        if !step.in_order && findings.iter().any(|finding| finding.kind == Kind::DataRace) {
            (findings, expected) = rehearse(stage, &step, Control { in_order: true, ..Control::default() }, look)?;
        }
        Ok(Hearing { findings, expected, recipe })
    }

    /// `outputs` may be of either run.
    pub fn judge(&mut self, hearing: &Hearing, outputs: &[Output]) -> Result<Option<Difference>> {
        let explained = self.explained_by(&hearing.findings, "its results differ");
        let (process, judged) = (self.trace.process_of(self.position)?, self.judged.clone());
        let setups = self.setups.clone();
        let (step, stage) = self.upcoming()?;
        let launch = launch_of(&step)?;
        let (windows, regions) = windows(stage, launch, hearing, outputs)?;
        if windows.is_empty() {
            return Ok(None);
        }
        let Command::Run { device, .. } = step.command else { return Ok(None) };
        let profile = setups[process].profiles.get(device.0).ok_or(Malformed("there is no such device"))?;
        let trial = Trial {
            stage,
            step: &step,
            profile,
            recipe: &hearing.recipe,
            regions: &regions,
            has_findings: explained.is_some(),
        };
        let is_known_bad = judged.iter().any(|(kernel, verdict)| *kernel == launch.kernel && verdict.is_fault());
        let is_hazard = hearing.findings.iter().any(|finding| HAZARDS.contains(&finding.kind));
        // A finding that has done no harm here is not what rounds a result.
        let (mut difference, wrong) = match explained {
            None => trial.decide(&windows, is_known_bad)?,
            Some(_)
                if !is_hazard
                    && let tried = trial.decide(&windows, is_known_bad)?
                    && tried.0.verdict == Verdict::Rounding =>
            {
                tried
            }
            Some(difference) => (difference, Vec::from_iter(windows.iter().map(|own| own.leaves_unlike(&own.actual)))),
        };
        difference.source = hearing.recipe.sources.first().map(|source| String::from_utf8_lossy(&source.text).into());
        let shown = Vec::from_iter((0..windows.len()).filter(|&index| !wrong[index].is_empty()));
        difference.places = shown.iter().map(|&index| windows[index].place(&wrong[index])).collect();
        let key = (launch.kernel.clone(), difference.verdict);
        // Finding the writers takes another run, which a hang would make long.
        if (key.1.is_fault() || !judged.contains(&key)) && hearing.findings.iter().all(|own| own.kind != Kind::Hang) {
            let regions = Vec::from_iter(shown.iter().map(|&index| (regions[index], windows[index].base)));
            writers::find(stage, &step, &regions, &mut difference.places)?;
        }
        self.judged.insert(key);
        Ok(Some(difference))
    }
}

/// A window on each output that is not as expected, and where its bytes lie on the referee's machine.
fn windows<'a>(
    stage: &Stage,
    launch: &Launch,
    hearing: &'a Hearing,
    outputs: &[Output],
) -> Result<(Vec<Window>, Vec<&'a Contents>)> {
    let (program, kernel) = stage.machine.kernel(launch.program, &launch.kernel)?;
    let (module, mut found) = (program.module(), (Vec::new(), Vec::<&Contents>::new()));
    for (Output { touch, after, .. }, expected) in outputs.iter().zip(&hearing.expected) {
        let is_repeated = found.1.iter().any(|known| (known.root, &known.range) == (expected.root, &expected.range));
        if is_repeated || after.bytes == expected.bytes {
            continue;
        }
        let param = touch.argument.and_then(|number| module.kernels[kernel].params.get(number));
        let typed =
            param.map_or(Elements::Raw(wavegrind_ir::Scalar::UChar), |own| Elements::behind(&own.ty, module.target));
        let window = Window {
            name: param.map_or(format!("buffer {}", touch.memory.0), |param| param.name.clone()),

            base: after.range.start,
            start: 0,
            elements: touch.object.image.map_or(typed, Elements::Texels),
            pitch: touch.object.image.map(|layout| layout.row_pitch).or_else(|| row_bytes(launch, after.bytes.len())),
            expected: expected.bytes.clone(),
            undefined: expected.undefined.iter().zip(&after.undefined).map(|(ours, theirs)| ours | theirs).collect(),
            actual: after.bytes.clone(),
        };
        if !window.leaves_unlike(&window.actual).is_empty() {
            found.0.push(window);
            found.1.push(expected);
        }
    }
    Ok(found)
}

/// A guess for the map: a buffer with the same bytes for each work-item has the launch's rows.
fn row_bytes(launch: &Launch, size: usize) -> Option<usize> {
    let [width, height, depth] = launch.grid.global.map(|size| size as usize);
    let rows = height.checked_mul(depth)?;
    (rows > 1 && size.is_multiple_of(rows.checked_mul(width)?)).then(|| size / rows)
}
