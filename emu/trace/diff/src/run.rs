//! One side of a comparison, moved from command to command.

use crate::launch::{Referee, Setups, Substitute};
use crate::pairing::Strand;
use crate::state::RecordedState;
use crate::target::Traits;
use crate::{Difference, Result, Side, Verdict};
use std::sync::Arc;
use wavegrind_command::{Command, Launch, Recipe};
use wavegrind_trace::{Device, Process, Step, Trace};

/// One process of one run, at a command.
pub struct Run {
    side: Side,
    pub process: usize,
    /// The immediate strand needs no queued command's bytes.
    strand: Strand,
    pub state: RecordedState,
    pub referee: Referee,
    /// The command that the state has entered, and not left.
    entered: Option<usize>,
}

impl Run {
    pub fn new(trace: &Arc<Trace>, setups: &Setups, side: Side, process: usize, strand: Strand) -> Self {
        let state = RecordedState::new(trace.clone());
        let referee = Referee::new(trace.clone(), setups.clone());
        Self { side, process, strand, state, referee, entered: None }
    }

    /// What a process inherited in a fork is compared with its parent.
    pub fn owns(&self, index: usize) -> bool {
        self.state.trace.process_of(index).is_ok_and(|owner| owner == self.process)
    }

    /// Moves on to just before a later command.
    pub fn reach(&mut self, index: usize) -> Result<Step> {
        let trace = self.state.trace.clone();
        for earlier in trace.lineage(self.process, self.entered.unwrap_or(0)..index) {
            let step = trace.step(earlier)?;
            if self.strand == Strand::Immediate && step.work().is_some() {
                continue;
            }
            if Some(earlier) != self.entered {
                self.state.enter(&step)?;
            }
            self.state.leave(&step)?;
        }
        let step = trace.step(index)?;
        self.entered = Some(index);
        self.referee.seek(index);
        self.state.enter(&step).map(|()| step)
    }

    fn device(&self, number: usize) -> Option<&Device> {
        let devices = &self.state.trace.processes().get(self.process)?.devices;
        devices.get(number).or(devices.first())
    }

    pub fn is_emulated(&self) -> bool {
        self.state.trace.processes().get(self.process).is_none_or(Process::is_emulated)
    }

    /// `None` if the launch's program came from a binary.
    pub fn source_of(&self, launch: &Launch) -> Option<&Arc<Recipe>> {
        self.state.recipes.get(&launch.program).filter(|recipe| !recipe.sources.is_empty())
    }

    pub fn has_added_options(&self, launch: &Launch) -> bool {
        self.state.additions.get(&launch.program).is_some_and(|additions| additions.options.is_some())
    }

    /// Tells the referee what code the device ran. `other` is the source of the launch's counterpart.
    pub fn brief_referee(&mut self, launch: &Launch, other: Option<&Arc<Recipe>>) {
        let own = self.source_of(launch).cloned();
        let additions = self.state.additions.get(&launch.program);
        if let Some(source) = own.as_ref().or(other).filter(|_| own.is_none() || additions.is_some()) {
            let macros = additions.map_or("", |additions| &additions.macros);
            let options = additions.and_then(|additions| additions.options.as_deref()).unwrap_or_default();
            self.referee.substitute(launch.program, || Substitute::new(source, own.is_none(), macros, options));
        }
    }

    /// Those of the device that a step went to.
    pub fn traits(&self, step: &Step) -> Traits {
        Traits::of(self.device(device_of(step)).unwrap_or(&Device::default()))
    }

    pub fn device_name(&self, device: usize) -> String {
        let Some(process) = self.state.trace.processes().get(self.process) else { return "the target".into() };
        match self.device(device) {
            Some(device) if device.profile.is_some() => {
                process.quirks.iter().fold(format!("emu:{}", device.name), |name, quirk| name + "+" + quirk)
            }
            device => device.map(|device| device.name.clone()).unwrap_or_default(),
        }
    }

    pub fn blame(&self, difference: Difference, step: &Step) -> Difference {
        Difference { side: self.side, device: self.device_name(device_of(step)), ..difference }
    }

    /// For a command that a driver took on, and did not finish.
    pub fn failure(&mut self, step: &Step, message: String) -> Result<Difference> {
        let explained = if step.launch().is_some() { self.referee.program_fault(&message)? } else { None };
        Ok(explained.unwrap_or_else(|| Difference::new(Verdict::DeviceFault, message)))
    }

    /// For a command that a driver had not finished when the time was up.
    pub fn hang(&mut self, step: &Step, message: String) -> Result<Difference> {
        let mut difference = self.failure(step, message.clone())?;
        if matches!(step.command, Command::Build { .. }) {
            difference = Difference::new(Verdict::Inconclusive, format!("{message}, but a compiler may be slow"));
        } else if step.launch().is_some() && difference.verdict == Verdict::DeviceFault {
            difference = self.referee.unschedulable(&message)?.unwrap_or(difference);
        }
        if difference.verdict != Verdict::ProgramFault {
            difference.help = Some("if it only needs more time, raise `--timeout`".into());
        }
        Ok(difference)
    }

    pub fn host_after(&self, step: &Step) -> Result<Option<Vec<u8>>> {
        Ok(step.host_after.as_ref().map(|data| self.state.trace.bytes(data)).transpose()?)
    }
}

fn device_of(step: &Step) -> usize {
    match step.command {
        Command::Run { device, .. } | Command::Build { device, .. } => device.0,
        _ => 0,
    }
}
