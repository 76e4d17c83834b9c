use crate::conclude::Reporter;
use crate::options::Reporting;
use crate::project::ProjectChoice;
use anyhow::{Context, Result};
use std::path::PathBuf;
use wavegrind_document::{MAX_TEXT_BYTES, read_file};
use wavegrind_report::{Report, json};

/// Combine JSON reports, such as those of several CI machines, into one
#[derive(clap::Args)]
pub struct Merge {
    /// Files that --report wrote
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    project: ProjectChoice,
}

impl Merge {
    pub fn execute(self) -> Result<u8> {
        let mut merged = Report::default();
        for path in &self.reports {
            let report = json::read(&read_file(path, MAX_TEXT_BYTES)?);
            merged.absorb(report.with_context(|| format!("{} is not a usable report", path.display()))?);
        }
        merged.settle();
        let reporter = Reporter::new(self.reporting.or(&self.project.load()?))?;
        merged.entries.iter().for_each(|entry| reporter.show(entry));
        reporter.conclude(merged)
    }
}
