//! The machine that a process is replayed on.

use crate::{Error, Result};
use wavegrind_findings::Checks;
use wavegrind_machine::Profile;
use wavegrind_session::Config;
use wavegrind_trace::{Device, Process, Trace};

#[derive(Clone, Debug)]
pub struct Setup {
    /// One for each of the process's devices.
    pub profiles: Vec<Profile>,
    /// Its `devices` are not used.
    pub config: Config,
}

impl Setup {
    /// Each process's own. The default card stands in for a vendor's device, with all checks on.
    pub fn recorded(trace: &Trace) -> Result<Vec<Self>> {
        trace.processes().iter().map(Self::of).collect()
    }

    fn of(process: &Process) -> Result<Self> {
        let default = Config::default();
        let profile = |device: &Device| match &device.profile {
            Some(text) => Profile::parse(text),
            None => Profile::find(&default.devices[0]).map_err(|error| error.to_string()),
        };
        let profiles = process.devices.iter().map(|device| profile(device).map_err(Error::Profile));
        let profiles = profiles.collect::<Result<_>>()?;
        let Process { quirks, kernels, except_kernels, loop_budget, strict, lockstep, schedule, .. } = process.clone();
        let checks = if process.is_emulated() { process.checks } else { Checks::ALL };
        Ok(Self {
            profiles,
            config: Config {
                quirks,
                checks,
                kernels,
                except_kernels,
                loop_budget,
                strict,
                lockstep,
                schedule,
                ..default
            },
        })
    }
}
