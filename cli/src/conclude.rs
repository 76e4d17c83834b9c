//! The end of a run: the files that were asked for, the closing summary and the exit status.

use crate::options::Reporting;
use crate::status;
use crate::suppressions::Suppressions;
use crate::terminal;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use wavegrind_findings::Severity;
use wavegrind_findings::text::counted;
use wavegrind_report::{Entry, Report, json, junit, sarif};

pub struct Reporter {
    options: Reporting,
    suppressions: Suppressions,
}

impl Reporter {
    /// Fails now, not after a long run, if a file cannot be read or written.
    pub fn new(options: Reporting) -> Result<Self> {
        let suppressions = options.suppressions.as_deref().map(Suppressions::read).transpose()?.unwrap_or_default();
        let read = options.suppressions.as_deref().and_then(|path| path.canonicalize().ok());
        for path in [&options.report, &options.sarif, &options.junit, &options.write_suppressions].into_iter().flatten()
        {
            let overwrites = read.is_some() && path.canonicalize().ok() == read;
            ensure!(!overwrites, "{} holds this run's suppressions; write to another file", path.display());
            check_writable(path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(Self { options, suppressions })
    }

    fn hides(&self, entry: &Entry) -> bool {
        entry.finding.severity != Severity::Note && self.suppressions.hide(entry)
    }

    /// Prints a finding, unless it is suppressed.
    pub fn show(&self, entry: &Entry) {
        if !self.hides(entry) {
            terminal::show(entry);
        }
    }

    /// Returns the exit status that the report calls for.
    pub fn conclude(&self, mut report: Report) -> Result<u8> {
        report.suppressed.extend(report.entries.extract_if(.., |entry| self.hides(entry)));
        report.settle();
        summarise(&report);

        let fail_on = self.options.fail_on.unwrap_or_default();
        let everything = report.entries.iter().chain(&report.suppressed);
        // One file's failure must not cost the others.
        let written = [
            write(&self.options.report, || Ok(json::write(&report)?)),
            write(&self.options.sarif, || Ok(sarif::write(&report)?)),
            write(&self.options.junit, || Ok(junit::write(&report, |severity| fail_on.includes(severity))?)),
            write(&self.options.write_suppressions, || Suppressions::baseline(everything)),
        ];
        written.into_iter().collect::<Result<()>>()?;

        let found = report.entries.iter().any(|entry| fail_on.includes(entry.finding.severity));
        Ok(if found || !report.failures.is_empty() { status::FOUND } else { status::PASSED })
    }
}

/// Leaves what the file holds alone.
pub fn check_writable(path: &Path) -> std::io::Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    fs::File::options().create(true).append(true).open(path).map(drop)
}

fn write(path: &Option<PathBuf>, text: impl FnOnce() -> Result<String>) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    fs::write(path, text()?).with_context(|| format!("cannot write {}", path.display()))
}

fn summarise(report: &Report) {
    for entry in report.entries.iter().chain(&report.notes) {
        let times = counted(entry.finding.count, "time");
        terminal::say(format!("{}: {}, {times}", entry.finding.severity.name(), entry.title()));
    }
    report.failures.iter().for_each(terminal::say);
    let suppressed = match report.suppressed.len() {
        0 => String::new(),
        count => format!(", {count} suppressed"),
    };
    terminal::say(format!(
        "{}, {}{suppressed} in {} and {}",
        counted(report.count(Severity::Error) as u64, "error"),
        counted(report.count(Severity::Warning) as u64, "warning"),
        counted(report.launches, "launch"),
        counted(report.transfers, "transfer"),
    ));
}
