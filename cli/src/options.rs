//! The options that commands share.

use anyhow::{Error, Result, ensure};
use clap::{Args, ValueEnum};
use serde::Deserialize;
use std::path::PathBuf;
use wavegrind_files::Plan;
use wavegrind_findings::{Checks, Severity};
use wavegrind_machine::{Profile, Quirk};
use wavegrind_schedule::Schedule;
use wavegrind_session::{Config, checked_lockstep};

/// Far above any machine's cores, and below what would exhaust it.
pub const MAX_THREADS: u64 = 1024;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Emulation")]
pub struct Emulation {
    /// The cards to emulate; `wavegrind devices` lists them [default: gfx906]
    #[arg(long, value_name = "PROFILE,...", value_delimiter = ',')]
    pub device: Option<Vec<String>>,
    /// Driver bugs to reproduce; `wavegrind devices` lists them
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub quirk: Option<Vec<String>>,
    /// Warn of what would fail on these other cards
    #[arg(long, value_name = "all|PROFILE,...", value_delimiter = ',')]
    pub portability: Option<Vec<String>>,
    /// The kinds of finding to look for [default: all]
    #[arg(long, value_name = "all|none|KIND,...")]
    pub checks: Option<Checks>,
    /// Check only these kernels; `*` and `?` are wildcards
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub kernel: Option<Vec<String>>,
    /// Leave these kernels unchecked
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub except_kernel: Option<Vec<String>>,
    /// Be the least forgiving driver that the specification allows, and warn of suspect arithmetic
    #[arg(long)]
    pub strict: bool,
    /// Check every access, also those that are proved safe. It is slower, and should find the same
    #[arg(long)]
    pub no_shortcuts: bool,
    /// The program means to rely on lockstep within aligned runs of N lanes [default: 1]
    #[arg(long, value_name = "N", value_parser = parse_lockstep)]
    pub lockstep: Option<usize>,
    /// The order of groups, wavefronts and ready commands: reference, reverse, random or random:SEED [default: reference]
    #[arg(long, value_name = "NAME")]
    pub schedule: Option<Schedule>,
    /// How many threads run work-groups [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=MAX_THREADS))]
    pub threads: Option<u64>,
    /// How many loop iterations a wavefront may run before it counts as hung
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub loop_budget: Option<u64>,
}

impl Emulation {
    /// The configuration of the command line alone, with no project's file.
    pub fn own_config(&self) -> Result<Config> {
        self.clone().configure(&Self::default())
    }

    /// The run's configuration. The command line wins over the project's file.
    pub fn configure(self, project: &Self) -> Result<Config> {
        let project = project.clone();
        let default = Config::default();
        Ok(Config {
            devices: checked_devices(&self.device.or(project.device).unwrap_or(default.devices))?,
            quirks: checked_quirks(self.quirk.or(project.quirk).unwrap_or(default.quirks))?,
            portability: checked_portability(&self.portability.or(project.portability).unwrap_or(default.portability))?,
            checks: self.checks.or(project.checks).unwrap_or(default.checks),
            strict: self.strict || project.strict,
            shortcuts: !(self.no_shortcuts || project.no_shortcuts),
            lockstep: self.lockstep.or(project.lockstep).unwrap_or(default.lockstep),
            schedule: self.schedule.or(project.schedule).unwrap_or(default.schedule),
            command_schedule: None,
            threads: self.threads.or(project.threads).map_or(default.threads, |threads| threads as usize),
            loop_budget: self.loop_budget.or(project.loop_budget),
            kernels: self.kernel.or(project.kernel).unwrap_or(default.kernels),
            except_kernels: self.except_kernel.or(project.except_kernel).unwrap_or(default.except_kernels),
            ..Config::default()
        })
    }
}

fn parse_lockstep(text: &str) -> Result<usize> {
    checked_lockstep(text.parse()?).map_err(Error::msg)
}

/// Notes the profiles that a run reads from files.
pub fn note_profiles(plan: &Plan, config: &Config) -> Result<()> {
    let mut paths = config.devices.iter().chain(&config.portability).filter(|name| Profile::is_path(name));
    paths.try_for_each(|path| plan.input("a device's profile", path.as_ref()))
}

/// Each profile's name or, since the program may change directory, its file's absolute path.
pub fn checked_devices(names: &[String]) -> Result<Vec<String>> {
    ensure!(!names.is_empty(), "at least one device is needed");
    let checked = |name: &String| {
        Profile::find(name)?;
        Ok(if Profile::is_path(name) { std::path::absolute(name)?.display().to_string() } else { name.clone() })
    };
    names.iter().map(checked).collect()
}

pub fn checked_portability(names: &[String]) -> Result<Vec<String>> {
    match names {
        [] => Ok(Vec::new()),
        [all] if all == "all" => Ok(names.into()),
        _ => checked_devices(names),
    }
}

pub fn checked_quirks(names: Vec<String>) -> Result<Vec<String>> {
    names.iter().try_for_each(|name| name.parse::<Quirk>().map(drop)).map_err(Error::msg)?;
    Ok(names)
}

#[derive(Clone, Copy, Default, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Never,
}

impl FailOn {
    pub fn includes(self, severity: Severity) -> bool {
        match self {
            Self::Error => severity == Severity::Error,
            Self::Warning => severity >= Severity::Warning,
            Self::Never => false,
        }
    }
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Reporting")]
pub struct Reporting {
    /// Write the findings as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Write the findings as SARIF 2.1.0
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    /// Write the findings as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write a summary as Markdown, for a CI job's page
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
    /// Write which kernel lines ran, as LCOV
    #[arg(long, value_name = "FILE")]
    pub coverage: Option<PathBuf>,
    /// Save the kernel sources that no file holds in this folder, and point findings there
    #[arg(long, value_name = "FOLDER")]
    pub save_sources: Option<PathBuf>,
    /// Leave out the findings that this file lists
    #[arg(long, value_name = "FILE")]
    pub suppressions: Option<PathBuf>,
    /// Write or renew a baseline: suppressions for all findings
    #[arg(long, value_name = "FILE")]
    pub write_suppressions: Option<PathBuf>,
    /// The least severity that makes the exit status 1 [default: error]
    #[arg(long, value_name = "SEVERITY")]
    pub fail_on: Option<FailOn>,
}

/// For the commands that show findings and write no report of them.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Reporting")]
pub struct Suppressing {
    /// Leave out the findings that this file lists
    #[arg(long, value_name = "FILE")]
    pub suppressions: Option<PathBuf>,
}
