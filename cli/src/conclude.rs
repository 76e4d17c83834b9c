//! The end of a run: the files that were asked for, the closing summary and the exit status.

use crate::options::{FailOn, Reporting};
use crate::project::{Project, ProjectChoice};
use crate::report_files::ReportFiles;
use crate::suppressions::Suppressions;
use crate::{outputs, status, terminal};
use anyhow::Result;
use std::cell::RefCell;
use wavegrind_files::{Output, Plan};
use wavegrind_findings::text::counted;
use wavegrind_findings::{Kind, Severity};
use wavegrind_report::{Entry, Report, Scope, short_path};
use wavegrind_session::Config;

/// The default one writes no file and hides nothing.
#[derive(Default)]
pub struct Reporter {
    suppressions: Suppressions,
    fail_on: FailOn,
    /// Whether the command line has the last word on findings that failed an earlier run.
    overrules_earlier_runs: bool,
    is_silent: bool,
    settings: Option<String>,
    merged: u64,
    files: RefCell<ReportFiles>,
    baseline: Option<Output>,
}

/// How far a run got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// It was killed or failed, so it may lack findings.
    Partial,
    /// It never reached the emulator.
    Void,
}

impl Extent {
    pub fn of(is_void: bool, is_partial: bool) -> Self {
        match (is_void, is_partial) {
            (true, _) => Self::Void,
            (false, true) => Self::Partial,
            (false, false) => Self::Whole,
        }
    }
}

impl Reporter {
    /// For a command that merges this many reports.
    pub fn merging(reports: usize) -> Self {
        Self { merged: reports as u64, ..Self::default() }
    }

    /// One that prints no finding.
    pub fn silent() -> Self {
        Self { is_silent: true, ..Self::default() }
    }

    /// One that writes no file, and hides what the project's suppressions list.
    pub fn suppressing(plan: &Plan, project: &Project) -> Result<Self> {
        let path = project.reporting.suppressions.as_deref();
        path.map(|path| plan.input("this run's suppressions", path)).transpose()?;
        Ok(Self { suppressions: path.map(Suppressions::read).transpose()?.unwrap_or_default(), ..Self::default() })
    }

    /// Does the work of a command that reports. However that fails, no earlier report is left to pass for its own.
    pub fn attend(
        mut self,
        plan: &Plan,
        options: Reporting,
        choice: ProjectChoice,
        work: impl FnOnce(&Project, &Self) -> Result<u8>,
    ) -> Result<u8> {
        let result = match choice.clone().load(plan) {
            Ok(project) => self.prepare(plan, options, &project).and_then(|()| work(&project, &self)),
            Err(error) => self.prepare(plan, options, &choice.reports_only()).and(Err(error)),
        };
        result.inspect_err(|error| {
            let failures = vec![format!("error: {error:#}")];
            self.files.get_mut().supersede(&Report { merged: self.merged, failures, ..Report::default() });
        })
    }

    /// Fails now, not after a long run, if a file cannot be read or written.
    fn prepare(&mut self, plan: &Plan, options: Reporting, project: &Project) -> Result<()> {
        let suppressions = options.suppressions.as_ref().or(project.reporting.suppressions.as_ref());
        suppressions.map(|path| plan.input("this run's suppressions", path)).transpose()?;
        self.files.get_mut().claim(plan, &options, project)?;
        self.baseline = outputs::claim(plan, "--write-suppressions", options.write_suppressions.as_deref())?;
        self.suppressions = suppressions.map(|path| Suppressions::read(path)).transpose()?.unwrap_or_default();
        self.fail_on = options.fail_on.or(project.reporting.fail_on).unwrap_or_default();
        self.overrules_earlier_runs = options.fail_on.is_some();
        self.settings = project.file.as_deref().map(short_path);
        Ok(())
    }

    /// To be called once the command line has been accepted, and before the run.
    pub fn begin(&self) -> Result<()> {
        self.files.borrow_mut().begin()
    }

    fn hides(&self, entry: &Entry) -> bool {
        entry.finding.severity != Severity::Note && self.suppressions.hide(entry)
    }

    /// Whether a finding keeps this run from passing.
    pub fn fails(&self, entry: &Entry) -> bool {
        let failed_before = entry.fails_run && !self.overrules_earlier_runs;
        (failed_before || self.fail_on.includes(entry.finding.severity)) && !self.hides(entry)
    }

    /// Prints a finding unless it is suppressed, and says whether it did.
    pub fn show(&self, entry: &Entry) -> bool {
        let is_shown = !self.is_silent && !self.hides(entry);
        if is_shown {
            terminal::show(entry);
        }
        is_shown
    }

    /// Returns the exit status that the report calls for.
    pub fn conclude(&self, mut report: Report, extent: Extent) -> Result<u8> {
        report.scope.settings.extend(self.settings.clone());
        report.suppressed.extend(report.entries.extract_if(.., |entry| self.hides(entry)));
        report.suppressed.iter_mut().for_each(|entry| entry.fails_run = false);
        for entry in &mut report.entries {
            entry.fails_run = self.fails(entry);
        }
        report.settle();
        summarise(&report);

        let mut files = self.files.borrow_mut();
        if extent == Extent::Void {
            files.spare_other_files();
        }
        files.write(&report).and(self.write_baseline(&report, extent))?;
        let found = report.entries.iter().any(|entry| entry.fails_run);
        Ok(if found || !report.failures.is_empty() { status::FOUND } else { status::PASSED })
    }

    fn write_baseline(&self, report: &Report, extent: Extent) -> Result<()> {
        let Some(output) = &self.baseline else { return Ok(()) };
        let entries = || report.entries.iter().chain(&report.suppressed);
        let loses_nothing = || Suppressions::read(output.name()).is_ok_and(|old| old.lists_only(entries()));
        if extent != Extent::Whole && output.exists() && !(extent == Extent::Partial && loses_nothing()) {
            let name = output.name().display();
            terminal::say(format!("{name} is left as it was, since the run failed; to write it anyway, delete it"));
            return Ok(());
        }
        output.write(Suppressions::baseline(entries())?)
    }
}

/// What a run with this configuration leaves out.
pub fn scope_of(config: &Config) -> Scope {
    Scope {
        checks_off: Kind::ALL.into_iter().filter(|&kind| !config.checks.has(kind)).collect(),
        only_kernels: config.kernels.iter().cloned().collect(),
        lockstep: Some(config.lockstep).filter(|&lanes| lanes > 1),
        schedules: (!config.schedule.is_reference()).then(|| config.schedule.to_string()).into_iter().collect(),
        ..Scope::default()
    }
}

fn summarise(report: &Report) {
    describe(&report.scope);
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

fn describe(Scope { settings, checks_off, only_kernels, lockstep, schedules }: &Scope) {
    let say_list = |what: &str, items: Vec<&str>| {
        if !items.is_empty() {
            terminal::say(format!("{what} {}", items.join(", ")));
        }
    };
    say_list("settings are from", settings.iter().map(String::as_str).collect());
    match checks_off.len() == Kind::ALL.len() {
        true => terminal::say("all checks are off"),
        false => say_list("these checks are off:", checks_off.iter().map(|kind| kind.name()).collect()),
    }
    say_list("only these kernels are checked:", only_kernels.iter().map(String::as_str).collect());
    say_list("the schedule is", schedules.iter().map(String::as_str).collect());
    if let Some(lanes) = lockstep {
        terminal::say(format!("the program may rely on lockstep within runs of {lanes} lanes"));
    }
}
