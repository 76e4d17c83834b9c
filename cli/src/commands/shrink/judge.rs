//! Says whether a smaller launch is still wrong.

use crate::progress::Progress;
use crate::signals::Signals;
use anyhow::{Result, ensure};
use std::time::{Duration, Instant};
use tempfile::TempDir;
use wavegrind_diff::{Difference, Rerun};
use wavegrind_findings::text::counted;
use wavegrind_session::private_folder;
use wavegrind_shrink::{Culprit, Judge, Trial};

#[expect(clippy::large_enum_variant, reason = "there is only ever one")]
pub enum Symptom {
    Finding(Culprit),
    /// As the smallest launch so far has it.
    Difference(Difference, Rerun),
}

impl Symptom {
    pub fn command(&self) -> usize {
        match self {
            Self::Finding(culprit) => culprit.index,
            Self::Difference(difference, _) => difference.command,
        }
    }
}

pub struct Referee {
    symptom: Symptom,
    started: Instant,
    time_limit: Duration,
    tries: u64,
    has_stopped: bool,
    progress: Progress,
    folder: TempDir,
    /// It comes last, so that the folder is removed before a signal can end the tool.
    signals: Signals,
}

impl Referee {
    pub fn new(symptom: Symptom, time_limit: Duration) -> Result<Self> {
        Ok(Self {
            signals: Signals::hold(),
            symptom,
            started: Instant::now(),
            time_limit,
            tries: 0,
            has_stopped: false,
            progress: Progress::new("shrinking", time_limit.as_secs()),
            folder: private_folder()?,
        })
    }

    pub fn confirm(&mut self, first: &Trial) -> Result<()> {
        let index = self.symptom.command();
        let is_wrong = self.is_wrong(first)?;
        self.signals.check()?;
        ensure!(
            is_wrong,
            "command {index} does not go wrong when it runs alone. It may need a program-scope variable, a kind of memory \
             or luck; `wavegrind trace export --command {index}` writes it as it is"
        );
        Ok(())
    }

    /// Also returns the end of a sentence, on how the search has gone.
    pub fn finish(self) -> (Symptom, String) {
        let early = if self.has_stopped { "; the search was stopped, and might have gone further" } else { "" };
        (self.symptom, format!(" in {}{early}", counted(self.tries, "trial")))
    }
}

impl Judge for Referee {
    type Error = anyhow::Error;

    fn is_wrong(&mut self, trial: &Trial) -> Result<bool> {
        let (known, rerun) = match &mut self.symptom {
            Symptom::Finding(culprit) => return Ok(culprit.shown_by(trial).is_some()),
            Symptom::Difference(known, rerun) => (known, rerun),
        };
        let path = self.folder.path().join("trial.trace");
        trial.write_trace(&path)?;
        let comparison = rerun.compare(&path, || self.signals.received().is_none());
        std::fs::remove_file(&path)?;
        let differences = match comparison {
            Err(wavegrind_diff::Error::Interrupted) => return Ok(false),
            comparison => comparison?.differences,
        };
        // A crash has no places, and is another fault than wrong bytes are.
        let is_alike = |own: &Difference| {
            own.kernel.is_some() && own.verdict == known.verdict && own.places.is_empty() == known.places.is_empty()
        };
        let alike = differences.into_iter().find(is_alike);
        Ok(alike.map(|own| *known = Difference { command: known.command, ..own }).is_some())
    }

    fn goes_on(&mut self) -> bool {
        self.progress.reach(self.started.elapsed().as_secs());
        self.has_stopped |= self.signals.received().is_some() || self.started.elapsed() >= self.time_limit;
        self.tries += u64::from(!self.has_stopped);
        !self.has_stopped
    }
}
