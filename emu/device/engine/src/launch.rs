//! How to run and check a launch, and what comes of it.

use crate::Printed;
use crate::observer::{Control, Detail};
use wavegrind_execution::{Capacity, LoopBudget, RunOptions};
use wavegrind_findings::{Checks, Finding, Kind};
use wavegrind_memory::Stain;
use wavegrind_schedule::Schedule;

#[derive(Clone, Debug)]
pub struct Settings {
    pub checks: Checks,
    /// The kernel means to rely on lockstep within aligned runs of this many lanes: 1 if it does not.
    pub lockstep: usize,
    pub schedule: Schedule,
    pub capacity: Capacity,
    /// 0 for one on each core.
    pub threads: usize,
    /// How many loop iterations a wavefront may run before it counts as hung. `None` for the default.
    pub loop_budget: Option<u64>,
    /// A group's local memory is rounded up to this many bytes.
    pub local_granule: u64,
}

impl Settings {
    pub(crate) fn options(&self, control: &Control) -> RunOptions {
        let schedule = control.schedule.unwrap_or(self.schedule);
        RunOptions {
            schedule,
            capacity: self.capacity,
            // Another schedule is asked for in order to get one result, which threads would leave to chance.
            threads: if control.in_order || !schedule.is_reference() { 1 } else { self.threads },
            groups: control.groups.clone().unwrap_or(0..u64::MAX),
            local_granule: self.local_granule,
            tracks_undefined_bits: self.checks.has(Kind::Uninitialized) || self.checks.has(Kind::SubGroup),
            may_presume_defined: self.checks.has(Kind::DataRace)
                && control.detail == Detail::Optimize
                && control.code.is_none(),
            loop_budget: match self.loop_budget {
                _ if !self.checks.has(Kind::Hang) => LoopBudget::None,
                Some(iterations) => LoopBudget::Iterations(iterations),
                None => LoopBudget::Default,
            },
        }
    }
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// In a fixed order. `call` and `host_stack` are left to the caller.
    pub findings: Vec<Finding>,
    /// Stores of undefined bits, which only count if the bytes that they have stained are used.
    pub latent: Vec<(Stain, Finding)>,
    /// The kernel's uses of stained bytes. A machine turns these into findings.
    pub uses_of_stains: Vec<(Stain, Finding)>,
    /// What the kernel's `printf` wrote.
    pub printed: Printed,
    /// Whether it was ended early, so that its results are incomplete.
    pub hung: bool,
    /// Whether the race check saw two groups conflict, so that the results may depend on the threads.
    pub groups_raced: bool,
    /// The widest wavefront that is too narrow for what the kernel leaves to lockstep, if the race check saw such.
    pub breaks_at_width: Option<usize>,
}

impl Outcome {
    /// With the latent ones, for those who take all of a launch's bytes as results.
    pub fn into_all_findings(self) -> Vec<Finding> {
        self.findings.into_iter().chain(self.latent.into_iter().map(|(_, finding)| finding)).collect()
    }
}
