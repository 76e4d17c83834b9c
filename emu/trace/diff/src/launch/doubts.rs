//! The last look at a difference that nothing explains, before the device gets the blame.

use super::{Expectation, Referee, Setups, explains};
use crate::{Difference, Result, Verdict};
use wavegrind_engine::observer::Control;
use wavegrind_findings::{Cause, Finding, Kind};

/// These mostly do what the program means, but a compiler may assume that they never happen.
const UNDEFINED: [Cause; 3] = [Cause::TypePunning, Cause::SignedOverflow, Cause::Conversion];

/// Whether a warning may be for data that is handed over with too little order. That mostly works, and need not.
fn may_be_loose_hand_over(finding: &&Finding) -> bool {
    matches!(finding.kind, Kind::DataRace | Kind::Portability) && !explains(finding) && finding.parties.len() > 1
}

impl Referee {
    pub(super) fn reconsider(&mut self, fault: Difference, expectation: &Expectation) -> Result<Difference> {
        let findings = &expectation.findings;
        let hands_over = self.kernel_info()?.depends_on_order;
        let warnings = findings.iter().filter(may_be_loose_hand_over).filter(|_| hands_over);
        let other = if let Some(difference) = self.explained_by(warnings, "its results differ") {
            difference
        } else if let Some(doubt) = expectation.doubt {
            Difference::new(Verdict::Inconclusive, format!("its results differ, but {doubt}"))
        } else if let Some(finding) = self.undefined_behaviour()? {
            let message = "its results differ, but it does something that a compiler may assume never happens";
            Difference { verdict: Verdict::Inconclusive, ..self.blame_finding(&finding, message.into()) }
        } else if findings.iter().any(explains) {
            let message = "its results differ where none of the launch's findings can change them";
            Difference::new(Verdict::DeviceFault, message)
        } else {
            return Ok(fault);
        };
        Ok(Difference { places: fault.places, source: fault.source, ..other })
    }

    /// Only a strict run looks for all of it.
    fn undefined_behaviour(&mut self) -> Result<Option<Finding>> {
        let strict = match &mut self.strict {
            Some(strict) => strict,
            empty => {
                let setups = Setups::adjusted(&self.trace, |setup| {
                    setup.config.strict = true;
                    Ok(())
                })?;
                empty.insert(Box::new(Self::new(self.trace.clone(), setups)))
            }
        };
        strict.seek(self.position);
        let findings = strict.findings_of_run(Control::default())?;
        Ok(findings.into_iter().find(|finding| finding.cause.is_some_and(|cause| UNDEFINED.contains(&cause))))
    }
}
