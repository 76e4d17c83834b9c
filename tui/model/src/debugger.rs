//! The debugger's state: where in a trace it is.

use crate::catch::Catching;
use crate::kernel::Kernel;
use crate::program::{Files, Program};
use crate::recorded_memory::RecordedMemory;
use crate::runner::Runner;
use crate::timeline::Difference;
use crate::why::{Chain, Tracer};
use crate::{Activity, Breakpoints, Rerun, Timeline};
use anyhow::{Context, Error, Result, ensure};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use wavegrind_command::ProgramId;
use wavegrind_findings::{Checks, Finding, Kind};
use wavegrind_replay::{Catalog, Program as Built, Replayer, Setup};
use wavegrind_session::Config;
use wavegrind_trace::Trace;

/// A recorded run, and what to call it.
#[derive(Clone)]
pub struct Subject {
    pub name: String,
    pub trace: Arc<Trace>,
}

/// Another run of the same workload, to show beside the first.
pub struct Counterpart {
    pub subject: Subject,
    /// The other run's command for each of the first's that has one.
    pub pairs: FxHashMap<usize, usize>,
    pub differences: Vec<Difference>,
}

/// Whose statements a step counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Follow {
    Item,
    #[default]
    Wavefront,
    Group,
}

impl Follow {
    pub const ALL: [Self; 3] = [Self::Item, Self::Wavefront, Self::Group];

    pub fn name(self) -> &'static str {
        ["item", "wavefront", "group"][self as usize]
    }
}

pub struct Debugger {
    pub subject: Subject,
    pub counterpart: Option<Counterpart>,
    pub timeline: Timeline,
    pub breakpoints: Breakpoints,
    /// Expressions to show at every stop.
    pub displays: Vec<String>,
    pub activity: Arc<Activity>,
    /// Whether searches run compiled code to find the groups that are worth taping, or tape them all.
    pub takes_shortcuts: bool,
    /// The index of the present command. At the end of the trace it is the number of commands.
    pub(crate) command: usize,
    pub(crate) rerun: Option<Rerun>,
    pub(crate) follow: Follow,
    pub(crate) catching: Catching,
    /// The finding that was last visited, and which of its places.
    pub(crate) finding: Option<(usize, usize)>,
    /// How many values have been printed.
    pub(crate) printed: usize,
    pub(crate) recorded: RecordedMemory,
    pub(crate) chain: Option<Chain>,
    /// For this run, and for the counterpart.
    pub(crate) tracer: Tracer,
    pub(crate) other_tracer: Option<Tracer>,
    setups: Vec<Setup>,
    replayer: Option<Replayer>,
    programs: FxHashMap<(usize, ProgramId), Arc<Program>>,
    /// The same, without their sources, for what needs only their kernels.
    built: Mutex<FxHashMap<(usize, ProgramId), Arc<Built>>>,
    kernels: FxHashMap<(usize, ProgramId, usize), Arc<Kernel>>,
    files: Files,
}

fn setups_of(trace: &Trace) -> Result<Vec<Setup>> {
    let mut setups = Setup::recorded(trace)?;
    // Races are known from the trace. The other checks mark undefined values and the moment of a fault.
    let kept = Kind::ALL.into_iter().filter(|kind| !matches!(kind, Kind::DataRace | Kind::WaveDependence));
    let checks = kept.fold(Checks::NONE, Checks::with);
    for setup in &mut setups {
        setup.config = Config { checks, ..setup.config.clone().for_all_kernels() };
    }
    Ok(setups)
}

impl Debugger {
    /// `hides` tells which findings the user has chosen not to see.
    pub fn open(subject: Subject, counterpart: Option<Counterpart>, hides: &dyn Fn(&Finding) -> bool) -> Result<Self> {
        let setups = setups_of(&subject.trace)?;
        let activity = Arc::<Activity>::default();
        let tracer =
            |trace: &Arc<Trace>| Ok::<_, Error>(Tracer::new(trace.clone(), setups_of(trace)?, activity.clone()));
        let differences = counterpart.iter().flat_map(|other| other.differences.clone()).collect();
        Ok(Self {
            timeline: Timeline::read(&subject.trace, differences, hides)?,
            chain: None,
            tracer: tracer(&subject.trace)?,
            other_tracer: counterpart.as_ref().and_then(|other| tracer(&other.subject.trace).ok()),
            recorded: RecordedMemory::new(subject.trace.clone()),
            takes_shortcuts: true,
            kernels: FxHashMap::default(),
            subject,
            counterpart,
            breakpoints: Breakpoints::default(),
            displays: Vec::new(),
            activity,
            command: 0,
            rerun: None,
            follow: Follow::default(),
            catching: Catching::default(),
            finding: None,
            printed: 0,
            setups,
            replayer: None,
            programs: FxHashMap::default(),
            built: Mutex::default(),
            files: Files::default(),
        })
    }

    pub(crate) fn trace(&self) -> &Arc<Trace> {
        &self.subject.trace
    }

    pub fn command(&self) -> usize {
        self.command
    }

    /// The position within the present command, if that is a launch that has been entered.
    pub fn rerun(&self) -> Option<&Rerun> {
        self.rerun.as_ref().filter(|rerun| rerun.is_placed())
    }

    pub(crate) fn rerun_mut(&mut self) -> Result<&mut Rerun> {
        let rerun = self.rerun.as_mut().filter(|rerun| rerun.is_placed());
        rerun.context("no kernel is running; `step` enters the next launch, and `continue` runs to a breakpoint")
    }

    /// What steps follow: "item", "wavefront" or "group".
    pub fn follows(&self) -> &'static str {
        self.follow.name()
    }

    pub(crate) fn new_replayer(&self) -> Replayer {
        Replayer::new(self.trace().clone(), self.setups.clone())
    }

    /// A program of the process that a command belongs to. It is built when it is first needed.
    pub(crate) fn built(&self, command: usize, id: ProgramId) -> Result<Arc<Built>> {
        let key = (self.trace().process_of(command)?, id);
        if let Some(built) = self.built.lock().get(&key) {
            return Ok(built.clone());
        }
        // A process may have inherited it.
        let first = self.timeline.builds.get(&key).copied().unwrap_or(0);
        let built = Catalog::new(self.trace(), &self.setups).program_built_in(first..command + 1, id)?;
        self.built.lock().insert(key, built.clone());
        Ok(built)
    }

    /// The program of a launch.
    pub(crate) fn program(&mut self, command: usize) -> Result<Arc<Program>> {
        let trace = self.trace().clone();
        let id = trace.step(command)?.launch().with_context(|| format!("command {command} is not a launch"))?.program;
        let key = (trace.process_of(command)?, id);
        if !self.programs.contains_key(&key) {
            let program = Program::new(&*self.built(command, id)?);
            self.files.trace(&program, &trace.ending().findings);
            self.programs.insert(key, Arc::new(program));
        }
        Ok(self.programs[&key].clone())
    }

    /// Those of all launches.
    pub fn programs(&mut self) -> Result<Vec<Arc<Program>>> {
        let launches = self.timeline.launch_of_each_program(0).into_iter();
        launches.map(|launch| self.activity.check().and_then(|()| self.program(launch))).collect()
    }

    /// Tells of a folder or a file that the kernels' sources may have come from.
    pub fn look_for_sources_in(&mut self, path: &Path) {
        if self.files.add(path) {
            self.programs.values().for_each(|program| self.files.search_all(program));
        }
    }

    /// The user's file that has a row of a program's source, if it is still as the trace has it. With it comes
    /// the row's margin there, in UTF-16 units.
    pub fn file_with(&mut self, program: &Program, file: usize, row: usize) -> Option<(PathBuf, usize)> {
        self.files.holder(program, file, row)
    }

    /// Goes to a command, and stays outside it.
    pub(crate) fn go_to(&mut self, command: usize) -> Result<()> {
        self.finding = self.finding.filter(|&(index, _)| self.timeline.findings[index].command == command);
        self.command = command;
        if let Some(rerun) = self.rerun.take() {
            self.replayer = Some(rerun.runner.leave()?);
        }
        Ok(())
    }

    /// Goes to a launch. The caller must show one of its groups.
    pub(crate) fn open_launch(&mut self, command: usize) -> Result<&mut Rerun> {
        if self.rerun.as_ref().is_none_or(|rerun| rerun.command != command) {
            ensure!(self.timeline.launches.contains(&command), "command {command} is not a launch that ran");
            self.go_to(command)?;
            let program = self.program(command)?;
            let replayer = self.replayer.take().unwrap_or_else(|| self.new_replayer());
            let runner = Runner::new(replayer, command, self.activity.clone())?;
            let key = (self.trace().process_of(command)?, runner.launch.program, runner.kernel);
            let kernel = match self.kernels.entry(key) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Arc::new(Kernel::new(&runner, &program)?)),
            };
            self.rerun = Some(Rerun::new(runner, program, kernel.clone()));
        }
        self.rerun.as_mut().context("the launch is not open")
    }

    /// The present launch, or else the next.
    pub(crate) fn upcoming_launch(&self) -> Result<usize> {
        let launches = &self.timeline.launches;
        launches.iter().copied().find(|&launch| launch >= self.command).context("the rest of the trace has no launch")
    }
}
