//! Finds the launch of a trace that a finding is about.

use crate::Trial;
use rustc_hash::FxHashMap;
use std::ops::Range;
use wavegrind_findings::{Finding, Identity, Severity};
use wavegrind_replay::{Replayed, Replayer, Result};

pub struct Culprit {
    /// The launch's command.
    pub index: usize,
    pub finding: Finding,
}

impl Culprit {
    /// The first error in a kernel among some commands, or else the first warning. `progress` is given each index.
    pub fn first(mut replayer: Replayer, commands: Range<usize>, progress: impl Fn(usize)) -> Result<Option<Self>> {
        let mut warning = None;
        // A store of undefined bits is only reported once a later command uses them.
        let mut stores = FxHashMap::default();
        replayer.seek(commands.start);
        for _ in commands.clone() {
            let Replayed { index, step, outcome, .. } = replayer.advance(Default::default())?;
            progress(index);
            stores.extend(outcome.latent.iter().map(|(_, finding)| (place(finding), index)));
            let findings = if commands.len() == 1 { outcome.into_all_findings() } else { outcome.findings };
            for finding in findings.into_iter().filter(|finding| finding.kernel.is_some()) {
                let Some(index) = stores.get(&place(&finding)).copied().or(step.launch().map(|_| index)) else {
                    continue;
                };
                match finding.severity {
                    Severity::Error => return Ok(Some(Self { index, finding })),
                    Severity::Warning => _ = warning.get_or_insert(Self { index, finding }),
                    Severity::Note => {}
                }
            }
        }
        Ok(warning)
    }

    /// Its finding, as the launch gives it when it runs alone.
    pub fn shown_by<'a>(&self, trial: &'a Trial) -> Option<&'a Finding> {
        let wanted = place(&self.finding);
        let is_as_grave = |own: &Finding| own.severity == Severity::Error || own.severity == self.finding.severity;
        trial
            .findings
            .iter()
            .find(|own| place(own) == wanted && own.signature == self.finding.signature && is_as_grave(own))
    }
}

/// What becomes of stored undefined bits decides their finding's severity, so that is left out.
fn place(finding: &Finding) -> Identity {
    Finding { severity: Severity::Error, ..finding.clone() }.identity()
}
