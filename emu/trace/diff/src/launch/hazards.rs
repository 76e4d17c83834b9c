//! The launches that could bring a real device down, and those that a device is free never to finish.

use super::{Referee, Setups, launch_of, run_and_undo};
use crate::{Difference, Error, KernelFilter, Limits, Result, Verdict};
use std::sync::Arc;
use wavegrind_engine::observer::Control;
use wavegrind_findings::{Checks, Finding, Kind};
use wavegrind_machine::KernelInfo;
use wavegrind_replay::Setup;
use wavegrind_schedule::Schedule;
use wavegrind_trace::Trace;

/// What a kernel must not do on a real device.
pub const HAZARDS: [Kind; 3] = [Kind::Hang, Kind::OutOfBounds, Kind::BarrierDivergence];

fn hazard_among(findings: Vec<Finding>) -> Option<Finding> {
    findings.into_iter().find(|finding| HAZARDS.contains(&finding.kind))
}

/// The index and the finding of each launch that hangs or leaves its buffers, as recorded or on the target's own card.
pub fn hazards(trace: &Arc<Trace>, target: &Limits, filter: &KernelFilter) -> Result<Vec<(usize, Finding)>> {
    let mut is_other_card = false;
    let on_target = Setups::adjusted(trace, |Setup { profiles, config }| {
        config.checks = HAZARDS.into_iter().fold(Checks::NONE, Checks::with);
        for profile in profiles {
            let stand_in = target.stand_in(profile)?;
            is_other_card |= stand_in.id != profile.id;
            *profile = stand_in;
        }
        Ok(())
    })?;
    let mut as_recorded = Referee::new(trace.clone(), Setups::default());
    let mut on_target = Referee::new(trace.clone(), on_target);
    let mut found = Vec::new();
    for index in 0..trace.len() {
        let step = trace.step(index)?;
        if step.launch().is_none() || filter.leaves_out(&step) {
            continue;
        }
        as_recorded.seek(index);
        on_target.seek(index);
        let mut hazard = hazard_among(as_recorded.findings()?);
        // A smaller card may not hold all the groups that wait for each other.
        if hazard.is_none() && (is_other_card || on_target.kernel_info()?.polls_global_memory) {
            hazard = hazard_among(on_target.findings_of_run(Control::default())?);
        }
        found.extend(hazard.map(|finding| (index, finding)));
    }
    Ok(found)
}

impl Referee {
    /// The default if the emulator cannot build the kernel.
    pub(super) fn kernel_info(&mut self) -> Result<KernelInfo> {
        let (step, stage) = match self.upcoming() {
            Err(Error::Emulator(_)) => return Ok(KernelInfo::default()),
            upcoming => upcoming?,
        };
        let launch = launch_of(&step)?;
        Ok(stage.machine.kernel_info(launch.program, &launch.kernel).unwrap_or_default())
    }

    /// None if the emulator cannot run the launch.
    pub(super) fn findings_of_run(&mut self, control: Control) -> Result<Vec<Finding>> {
        match self.upcoming().and_then(|(step, stage)| run_and_undo(stage, &step, control, || Ok(()))) {
            Err(Error::Emulator(_)) => Ok(Vec::new()),
            result => Ok(result?.0),
        }
    }

    /// For a launch that has no finding, and that a device did not finish. `None` if every device should have.
    ///
    /// OpenCL does not promise that a work-item makes progress while another waits for it.
    pub fn unschedulable(&mut self, message: &str) -> Result<Option<Difference>> {
        if !self.kernel_info()?.polls {
            return Ok(None);
        }
        let one_group_at_a_time = Setups::adjusted(&self.trace, |Setup { profiles, .. }| {
            for profile in profiles {
                profile.compute.units = 1;
                profile.compute.resident_groups = Some(1);
            }
            Ok(())
        })?;
        let mut least_device = Self::new(self.trace.clone(), one_group_at_a_time);
        least_device.seek(self.position);
        for schedule in [Schedule::Reference, Schedule::Reverse] {
            let control = Control { in_order: true, schedule: Some(schedule), ..Control::default() };
            if let Some(finding) = least_device.findings_of_run(control)?.into_iter().find(|own| own.kind == Kind::Hang)
            {
                let message = format!("{message}; its groups wait for each other, which no device need allow");
                let mut difference = self.blame_finding(&finding, message);
                difference.notes.push("the finding is for a device that runs one group at a time".into());
                return Ok(Some(difference));
            }
        }
        let message = format!("{message}; its work-items may be waiting for each other, which no device need allow");
        Ok(Some(Difference::new(Verdict::Inconclusive, message)))
    }
}
