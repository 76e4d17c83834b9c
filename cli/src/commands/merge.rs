use crate::conclude::Reporter;
use crate::extent::Extent;
use crate::options::Reporting;
use crate::project::ProjectChoice;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use wavegrind_files::document::read_file;
use wavegrind_files::{Plan, head, unfinished_draft};
use wavegrind_report::{Report, json};

/// With coverage, a report holds the text of every generated source.
const MAX_REPORT_BYTES: u64 = 1 << 30;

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
        let plan = Plan::default();
        self.reports.iter().try_for_each(|path| plan.input("a report to merge", path))?;
        // In `merge --report shard-*.json`, the first shard has become the option's value.
        let Reporting { report, sarif, junit, markdown, coverage, write_suppressions, .. } = &self.reporting;
        for path in [report, sarif, junit, markdown, coverage, write_suppressions].into_iter().flatten() {
            if json::is_runs_own(&String::from_utf8_lossy(&head(path))) {
                plan.input("the report of a run", path)?;
            }
        }
        Reporter::merging(self.reports.len()).attend(&plan, self.reporting, self.project, |_, reporter| {
            let mut merged = Report::default();
            for path in &self.reports {
                let report = read(path)?;
                let has_what_is_wanted = !(reporter.wants_lines() && report.coverage.lacks_lines);
                ensure!(
                    has_what_is_wanted,
                    "{} does not say which lines ran; give its run --coverage too",
                    path.display()
                );
                merged.absorb(report);
            }
            merged.settle();
            merged.entries.iter().for_each(|entry| _ = reporter.show(entry));
            let extent = Extent::of(false, !merged.failures.is_empty());
            reporter.conclude(merged, extent)
        })
    }
}

fn read(path: &Path) -> Result<Report> {
    let report = json::read(&read_file(path, MAX_REPORT_BYTES)?);
    let mut report = report.with_context(|| format!("{} is not a usable report", path.display()))?;
    report.failures.extend(unfinished_draft(path).map(|draft| {
        format!("{} is stale: a later run has not ended, or was killed, and left {}", path.display(), draft.display())
    }));
    Ok(report)
}
