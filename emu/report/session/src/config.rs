//! What the user asked of a run.

use serde::{Deserialize, Serialize};
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use wavegrind_findings::text::demangle;
use wavegrind_findings::{Checks, Finding, Severity};
use wavegrind_schedule::Schedule;
use wavegrind_simd::InstructionSet;
use wildmatch::WildMatch;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Config {
    /// Profile names, one for each device of the platform.
    pub devices: Vec<String>,
    pub quirks: Vec<String>,
    /// The profiles of other cards that the program should work on.
    pub portability: Vec<String>,
    pub checks: Checks,
    /// Whether to be the least forgiving driver that the specification allows, and warn of suspect arithmetic.
    pub strict: bool,
    /// Whether the checks may leave out work that is proved to be needless.
    pub shortcuts: bool,
    /// The program means to rely on lockstep within aligned runs of this many lanes.
    pub lockstep: usize,
    pub schedule: Schedule,
    /// The schedule of commands, if it is not that of launches.
    pub command_schedule: Option<Schedule>,
    /// 0 for one on each core.
    pub threads: usize,
    /// `None` for the engine's default.
    pub loop_budget: Option<u64>,
    /// Patterns, with `*` and `?`, for the kernels to check. Empty for all of them.
    pub kernels: Vec<String>,
    /// Patterns for the kernels to leave unchecked.
    pub except_kernels: Vec<String>,
    /// Whether to note which lines of the kernels run.
    pub follows_lines: bool,
    /// The pytest test that the tool itself runs in, if any.
    pub outer_test: Option<String>,
    pub trace: Option<Tracing>,
    /// The real device that stands in place of the emulator, as a TARGET names it.
    pub passthrough: Option<String>,
}

/// The trace that each process appends to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tracing {
    pub path: PathBuf,
    /// Whether it holds every work-item's accesses.
    pub accesses: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            devices: vec!["gfx906".into()],
            quirks: Vec::new(),
            portability: Vec::new(),
            checks: Checks::ALL,
            strict: false,
            shortcuts: true,
            lockstep: 1,
            schedule: Schedule::Reference,
            command_schedule: None,
            threads: 0,
            loop_budget: None,
            kernels: Vec::new(),
            except_kernels: Vec::new(),
            follows_lines: false,
            outer_test: None,
            trace: None,
            passthrough: None,
        }
    }
}

impl Config {
    /// Whether this is a note, or a finding whose check is on.
    pub fn wants(&self, finding: &Finding) -> bool {
        finding.severity == Severity::Note || self.checks.has(finding.kind)
    }

    /// The checks to run inside this kernel.
    pub fn checks_for(&self, kernel: &str) -> Checks {
        if self.selects(kernel) { self.checks } else { Checks::NONE }
    }

    /// Whether the kernel filters let a kernel through.
    pub fn selects(&self, kernel: &str) -> bool {
        (self.kernels.is_empty() || matches_any(&self.kernels, kernel)) && !matches_any(&self.except_kernels, kernel)
    }

    /// The same, but for every kernel.
    pub fn for_all_kernels(self) -> Self {
        Self { kernels: Vec::new(), except_kernels: Vec::new(), ..self }
    }

    /// The places in [`Self::kernels`] of the patterns that match a kernel.
    pub fn patterns_for(&self, kernel: &str) -> impl Iterator<Item = usize> {
        (0..self.kernels.len()).filter(move |&index| matches(&self.kernels[index], kernel))
    }

    /// The defaults, changed by the `WAVEGRIND_*` variables.
    pub(crate) fn from_environment() -> Result<Self, String> {
        let default = Self::default();
        Ok(Self {
            devices: list("WAVEGRIND_DEVICE")?.unwrap_or(default.devices),
            quirks: list("WAVEGRIND_QUIRK")?.unwrap_or(default.quirks),
            portability: list("WAVEGRIND_PORTABILITY")?.unwrap_or(default.portability),
            checks: variable("WAVEGRIND_CHECKS")?.unwrap_or(default.checks),
            strict: variable::<u8>("WAVEGRIND_STRICT")?.unwrap_or(0) != 0,
            shortcuts: variable::<u8>("WAVEGRIND_NO_SHORTCUTS")?.unwrap_or(0) == 0,
            lockstep: variable("WAVEGRIND_LOCKSTEP")?
                .map_or(Ok(default.lockstep), checked_lockstep)
                .map_err(|error| format!("WAVEGRIND_LOCKSTEP: {error}"))?,
            schedule: variable("WAVEGRIND_SCHEDULE")?.unwrap_or(default.schedule),
            command_schedule: None,
            threads: variable("WAVEGRIND_THREADS")?.unwrap_or(default.threads),
            loop_budget: variable("WAVEGRIND_LOOP_BUDGET")?,
            kernels: list("WAVEGRIND_KERNEL")?.unwrap_or(default.kernels),
            except_kernels: list("WAVEGRIND_EXCEPT_KERNEL")?.unwrap_or_default(),
            ..Self::default()
        })
    }
}

/// The patterns have `*` and `?` as wildcards. A C++ symbol also matches by its demangled name.
pub fn matches_any(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, name))
}

fn matches(pattern: &str, name: &str) -> bool {
    let pattern = WildMatch::new(pattern.trim());
    pattern.matches(name) || pattern.matches(&demangle(name))
}

/// Fails unless a wavefront can be divided into runs of this many lanes.
pub fn checked_lockstep(lanes: usize) -> Result<usize, String> {
    match lanes {
        1 | 2 | 4 | 8 | 16 | 32 | 64 => Ok(lanes),
        _ => Err(format!("the lanes in lockstep must be a power of two from 1 to 64, and not {lanes}")),
    }
}

/// Forces the instruction set that `WAVEGRIND_INSTRUCTION_SET` names, if any. It belongs to a process and not to a run,
/// so the tool and the driver each call this before they compile a kernel.
pub fn choose_instruction_set() -> Result<(), String> {
    const NAME: &str = "WAVEGRIND_INSTRUCTION_SET";
    let Some(set) = variable::<InstructionSet>(NAME)? else { return Ok(()) };
    set.force().map_err(|error| format!("{NAME}: {error}"))
}

fn variable<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>, String> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty());
    value.map(|value| value.to_string_lossy().parse().map_err(|error| format!("{name}: {error}"))).transpose()
}

fn list(name: &str) -> Result<Option<Vec<String>>, String> {
    Ok(variable::<String>(name)?.map(|text| text.split(',').map(|item| item.trim().into()).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_that_selects_a_cxx_kernel_counts_as_matched() {
        let config = Config { kernels: ["other", "add", "_Z3add*"].map(String::from).into(), ..Config::default() };
        assert!(config.selects("_Z3addPiii"));
        assert_eq!(Vec::from_iter(config.patterns_for("_Z3addPiii")), [1, 2]);
    }
}
