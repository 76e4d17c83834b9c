//! A project's `wavegrind.toml`: defaults for the options.

use crate::options::{Emulation, FailOn, MAX_THREADS, Reporting, checked_devices, checked_portability, checked_quirks};
use crate::terminal;
use anyhow::Result;
use clap::Args;
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::num::NonZeroU64;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use wavegrind_files::Plan;
use wavegrind_files::document::{Document, List};
use wavegrind_machine::Profile;
use wavegrind_session::checked_lockstep;

const FILE_NAME: &str = "wavegrind.toml";

#[derive(Args, Clone)]
#[command(next_help_heading = "Project")]
pub struct ProjectChoice {
    /// Take defaults from this file [default: the nearest wavegrind.toml of yours in or above the working directory]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Ignore any wavegrind.toml
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
}

#[derive(Default)]
pub struct Project {
    /// The file that it was read from, if any.
    pub file: Option<PathBuf>,
    pub emulation: Emulation,
    pub reporting: Reporting,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct ProjectFile {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    device: Option<List<String>>,
    quirk: Option<List<String>>,
    portability: Option<List<String>>,
    checks: Option<List<String>>,
    kernel: Option<List<String>>,
    except_kernel: Option<List<String>>,
    #[serde(default)]
    strict: bool,
    #[serde(default)]
    no_shortcuts: bool,
    lockstep: Option<usize>,
    schedule: Option<String>,
    threads: Option<u64>,
    loop_budget: Option<NonZeroU64>,
    report: Option<PathBuf>,
    sarif: Option<PathBuf>,
    junit: Option<PathBuf>,
    markdown: Option<PathBuf>,
    coverage: Option<PathBuf>,
    save_sources: Option<PathBuf>,
    suppressions: Option<PathBuf>,
    fail_on: Option<FailOn>,
}

impl ProjectChoice {
    pub fn new(config: Option<PathBuf>, no_config: bool) -> Self {
        Self { config, no_config }
    }

    pub fn load(self, plan: &Plan) -> Result<Project> {
        let Some(path) = self.path(warn_of_foreign_file) else { return Ok(Project::default()) };
        plan.input("the settings file", &path)?;
        read(&path)
    }

    /// For a run that cannot start: the reports that the file names, whatever else is wrong with it.
    pub fn reports_only(self) -> Project {
        #[derive(Deserialize)]
        struct Reports {
            report: Option<PathBuf>,
            sarif: Option<PathBuf>,
            junit: Option<PathBuf>,
            markdown: Option<PathBuf>,
            coverage: Option<PathBuf>,
        }

        let read = |path: PathBuf| {
            let document = Document::read(&path).ok()?;
            let Reports { report, sarif, junit, markdown, coverage } = document.parse().ok()?;
            let [report, sarif, junit, markdown, coverage] =
                [report, sarif, junit, markdown, coverage].map(|path| path.map(|path| document.resolve(&path)));
            let reporting = Reporting { report, sarif, junit, markdown, coverage, ..Reporting::default() };
            Some(Project { file: Some(path), reporting, ..Project::default() })
        };
        self.path(|_| ()).and_then(read).unwrap_or_default()
    }

    /// `passed_over` is told of each file that belongs to another user.
    fn path(self, passed_over: impl Fn(&Path)) -> Option<PathBuf> {
        if self.config.is_some() || self.no_config {
            return self.config;
        }
        let here = std::env::current_dir().ok()?;
        for path in here.ancestors().map(|folder| folder.join(FILE_NAME)).filter(|path| path.is_file()) {
            if is_own(&path) {
                return Some(path);
            }
            passed_over(&path);
        }
        None
    }
}

/// Anyone can put a file, or a link to one, in a shared folder such as `/tmp`, and so turn the checks off for all who
/// work below it.
fn is_own(path: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    [path.symlink_metadata(), path.metadata()].into_iter().all(|file| file.is_ok_and(|file| file.uid() == user))
}

fn warn_of_foreign_file(path: &Path) {
    let path = path.display();
    terminal::say(format!(
        "warning: {path} belongs to another user, and is not obeyed; `--config {path}` would use it"
    ));
}

fn read(path: &Path) -> Result<Project> {
    let document = Document::read(path)?;
    let file: ProjectFile = document.parse()?;
    if file.threads > Some(MAX_THREADS) {
        return Err(document.error_at(&["threads"], format!("the limit is {MAX_THREADS} threads")));
    }
    let checks = file.checks.map(|kinds| kinds.0.join(",").parse()).transpose();
    let resolve = |name: String| {
        if Profile::is_path(&name) { document.resolve(name.as_ref()).display().to_string() } else { name }
    };
    let resolve_all = |names: List<String>| names.0.into_iter().map(resolve).collect::<Vec<_>>();
    let device = file.device.map(|names| checked_devices(&resolve_all(names)));
    let portability = file.portability.map(|names| checked_portability(&resolve_all(names)));
    let quirk = file.quirk.map(|names| checked_quirks(names.0));
    let lockstep = file.lockstep.map(checked_lockstep);
    let schedule = file.schedule.map(|name| name.parse());
    let emulation = Emulation {
        device: device.transpose().map_err(|cause| document.error_at(&["device"], cause))?,
        quirk: quirk.transpose().map_err(|cause| document.error_at(&["quirk"], cause))?,
        portability: portability.transpose().map_err(|cause| document.error_at(&["portability"], cause))?,
        checks: checks.map_err(|cause| document.error_at(&["checks"], cause))?,
        kernel: file.kernel.map(|names| names.0),
        except_kernel: file.except_kernel.map(|names| names.0),
        strict: file.strict,
        no_shortcuts: file.no_shortcuts,
        lockstep: lockstep.transpose().map_err(|cause| document.error_at(&["lockstep"], cause))?,
        schedule: schedule.transpose().map_err(|cause| document.error_at(&["schedule"], cause))?,
        threads: file.threads,
        loop_budget: file.loop_budget.map(NonZeroU64::get),
    };
    let resolved = |path: Option<PathBuf>| path.map(|path| document.resolve(&path));
    let reporting = Reporting {
        report: resolved(file.report),
        sarif: resolved(file.sarif),
        junit: resolved(file.junit),
        markdown: resolved(file.markdown),
        coverage: resolved(file.coverage),
        save_sources: resolved(file.save_sources),
        suppressions: resolved(file.suppressions),
        write_suppressions: None,
        fail_on: file.fail_on,
    };
    Ok(Project { file: Some(path.into()), emulation, reporting })
}
