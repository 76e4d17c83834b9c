//! The end of a run: the files that were asked for, the closing summary and the exit status.

use crate::baseline::Baseline;
use crate::extent::Extent;
use crate::options::{FailOn, Reporting, Suppressing};
use crate::project::{Project, ProjectChoice};
use crate::report_files::ReportFiles;
use crate::suppressions::Suppressions;
use crate::{outputs, status, terminal};
use anyhow::Result;
use std::cell::RefCell;
use std::path::Path;
use wavegrind_files::Plan;
use wavegrind_findings::text::counted;
use wavegrind_findings::{Kind, Location, Severity};
use wavegrind_report::{Entry, Report, Scope, short_path};
use wavegrind_session::{Config, matches_any};

/// The CMake module looks for these words.
const TEST_FAILS: &str = "findings fail this test";

/// The default one writes no file and hides nothing.
#[derive(Default)]
pub struct Reporter {
    suppressions: Suppressions,
    /// Patterns for kernels that are checked, and whose findings are left out all the same.
    except_kernels: Vec<String>,
    /// If there are any, the findings of other kernels are left out too.
    only_kernels: Vec<String>,
    fail_on: FailOn,
    /// Whether the command line has the last word on findings that failed an earlier run.
    overrules_earlier_runs: bool,
    is_silent: bool,
    is_for_one_test: bool,
    settings: Option<String>,
    merged: u64,
    files: RefCell<ReportFiles>,
    baseline: Option<Baseline>,
}

impl Reporter {
    /// For a command that merges this many reports.
    pub fn merging(reports: usize) -> Self {
        Self { merged: reports as u64, ..Self::default() }
    }

    /// For one of many tests, whose runner searches its output. It adds nothing to that unless there are findings.
    pub fn for_one_test() -> Self {
        Self { is_for_one_test: true, ..Self::default() }
    }

    pub fn is_for_one_test(&self) -> bool {
        self.is_for_one_test
    }

    /// One that prints no finding.
    pub fn silent() -> Self {
        Self { is_silent: true, ..Self::default() }
    }

    /// One that writes no file. It hides what the suppressions list, and the findings of the kernels that `config` excepts.
    pub fn suppressing(plan: &Plan, options: &Suppressing, project: &Project, config: &Config) -> Result<Self> {
        let path = options.suppressions.as_deref().or(project.reporting.suppressions.as_deref());
        path.map(|path| plan.input("this run's suppressions", path)).transpose()?;
        let suppressions = path.map(Suppressions::read).transpose()?.unwrap_or_default();
        Ok(Self { suppressions, except_kernels: config.except_kernels.clone(), ..Self::default() })
    }

    /// The same, but it hides the findings of the kernels that match none of these patterns, if there are any.
    pub fn only_for(self, kernels: &[String]) -> Self {
        Self { only_kernels: kernels.into(), ..self }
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
        let suppressions = options.suppressions.as_deref().or(project.reporting.suppressions.as_deref());
        let renewed = options.write_suppressions.as_deref();
        let is_renewed = |path: &&Path| renewed.is_some_and(|renewed| short_path(path) == short_path(renewed));
        suppressions
            .filter(|path| !is_renewed(path))
            .map(|path| plan.input("this run's suppressions", path))
            .transpose()?;
        self.files.get_mut().claim(plan, &options, project)?;
        self.baseline = outputs::claim(plan, "--write-suppressions", renewed)?.map(Baseline::new).transpose()?;
        let suppressions = suppressions.filter(|path| path.exists() || !is_renewed(path));
        self.suppressions = suppressions.map(Suppressions::read).transpose()?.unwrap_or_default();
        self.fail_on = options.fail_on.or(project.reporting.fail_on).unwrap_or_default();
        self.overrules_earlier_runs = options.fail_on.is_some();
        self.settings = project.file.as_deref().map(short_path);
        Ok(())
    }

    /// To be called once the command line has been accepted, and before the run.
    pub fn begin(&self) -> Result<()> {
        self.files.borrow_mut().begin()
    }

    /// Whether the run must note which lines of its kernels run.
    pub fn wants_lines(&self) -> bool {
        self.files.borrow().wants_lines()
    }

    pub fn writes_baseline(&self) -> bool {
        self.baseline.is_some()
    }

    /// For a place that no file holds. If sources are to be saved, saves its own and moves it there.
    pub fn save_source(&self, source: &str, at: &mut Location) {
        self.files.borrow().sources.iter().for_each(|sources| sources.point_into(source, at));
    }

    pub fn hides(&self, entry: &Entry) -> bool {
        let finding = &entry.finding;
        let is_excepted = finding.kernel.as_ref().is_some_and(|kernel| {
            matches_any(&self.except_kernels, kernel)
                || !self.only_kernels.is_empty() && !matches_any(&self.only_kernels, kernel)
        });
        finding.severity != Severity::Note && (is_excepted || entry.is_allowed() || self.suppressions.hide(entry))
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
        if extent != Extent::Void && !self.suppressions.rules.is_empty() {
            report.unused_rules = self.suppressions.unused(&report);
        }
        report.settle();
        if !self.is_for_one_test {
            summarise(&report);
        } else if report.entries.iter().any(|entry| entry.fails_run) {
            summarise(&report);
            terminal::say(TEST_FAILS);
        }

        let mut files = self.files.borrow_mut();
        if extent == Extent::Void {
            files.spare_other_files();
        }
        let baseline = self.baseline.as_ref().map_or(Ok(()), |file| file.write(&report, &self.suppressions, extent));
        files.write(&report).and(baseline)?;
        Ok(if report.passes() { status::PASSED } else { status::FOUND })
    }
}

/// What a run with this configuration leaves out.
pub fn scope_of(config: &Config) -> Scope {
    Scope {
        checks_off: Kind::ALL.into_iter().filter(|&kind| !config.checks.has(kind)).collect(),
        only_kernels: config.kernels.iter().cloned().collect(),
        except_kernels: config.except_kernels.iter().cloned().collect(),
        lockstep: Some(config.lockstep).filter(|&lanes| lanes > 1),
        schedules: (!config.schedule.is_reference()).then(|| config.schedule.to_string()).into_iter().collect(),
        ..Scope::default()
    }
}

fn summarise(report: &Report) {
    report.scope.summary().into_iter().chain(report.gaps()).for_each(terminal::say);
    for entry in report.entries.iter().chain(&report.notes) {
        let times = counted(entry.finding.count, "time");
        let tests = entry.in_tests().map_or(String::new(), |tests| format!(", {tests}"));
        terminal::say(format!("{}: {}, {times}{tests}", entry.finding.severity.name(), entry.title()));
    }
    report.failures.iter().for_each(terminal::say);
    terminal::say(report.totals());
}
