//! One side of a comparison, moved from command to command.

use crate::launch::{Referee, Setups};
use crate::pairing::Strand;
use crate::state::RecordedState;
use crate::target::Traits;
use crate::{Difference, Result, Side, Verdict};
use std::sync::Arc;
use wavegrind_command::Command;
use wavegrind_trace::{Device, Step, Trace};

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
