use crate::collect::Collector;
use crate::conclude::Reporter;
use crate::options::{Emulation, Reporting};
use crate::project::ProjectChoice;
use crate::recording::{Recording, TraceOptions};
use crate::{launch, status};
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::sync::Arc;
use wavegrind_report::Report;
use wavegrind_session::Session;

/// Run one kernel with no host program, from a file of its source, sizes, arguments and expected results
#[derive(clap::Args)]
pub struct Launch {
    /// The launch file
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,
    #[command(flatten)]
    emulation: Emulation,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    recording: TraceOptions,
    #[command(flatten)]
    project: ProjectChoice,
}

impl Launch {
    pub fn execute(self) -> Result<u8> {
        let project = self.project.load()?;
        ensure!(self.emulation.device.iter().flatten().count() < 2, "a launch runs on one device");
        let mut config = self.emulation.configure(&project)?;
        let reporter = Reporter::new(self.reporting.or(&project))?;
        let recording = Recording::start(self.recording, &mut config)?;
        let mut collector = Collector::new(&config)?;

        let launched = launch::run(&self.file, &Arc::new(Session::join(collector.folder.path())?));
        collector.poll(&reporter)?;
        let mut broken = launched.is_err();
        let mut failures = launched.unwrap_or_else(|error| vec![format!("error: {error:#}")]);
        let loss = recording.finish(&collector, &failures, false);
        broken |= loss.is_some();
        failures.extend(loss);
        let verdict = reporter.conclude(Report { failures, ..collector.report() })?;
        Ok(if broken { status::BROKEN } else { verdict })
    }
}
