//! `diff` and pass-through, with PoCL as the real driver.

mod applications;
mod coverage;
mod drivers;
mod edits;
mod launches;
mod passthrough;
mod transfers;

use crate::support::{Outcome, Sandbox, WAVEGRIND};
use serde_json::Value;

/// The call and the verdict of each difference.
fn verdicts(outcome: &Outcome) -> Vec<[&str; 2]> {
    let differences = outcome.report["differences"].as_array().unwrap_or_else(|| panic!("{}", outcome.stderr));
    differences.iter().map(|own| ["call", "verdict"].map(|field| own[field].as_str().unwrap())).collect()
}

#[track_caller]
fn assert_verdicts(outcome: Outcome, expected: &[[&str; 2]]) -> Outcome {
    assert_eq!(verdicts(&outcome), expected, "{}", outcome.stderr);
    assert_eq!(outcome.report["skipped"], Value::Array(Vec::new()), "{}", outcome.stderr);
    assert_eq!(outcome.report["gaps"], Value::Array(Vec::new()), "{}", outcome.stderr);
    let fails =
        expected.iter().any(|[_, verdict]| verdict.ends_with("fault") || ["inconclusive", "changed"].contains(verdict));
    assert_eq!(outcome.report["passed"], !fails);
    outcome.exits(fails.into())
}

#[track_caller]
fn assert_launch(outcome: Outcome, verdict: &str) -> Outcome {
    assert_verdicts(outcome, &[["clEnqueueNDRangeKernel", verdict]])
}

/// Asserts that a comparison failed with no fault, and says what it lacks.
#[track_caller]
fn assert_incomplete(outcome: Outcome, cause: &str) -> Outcome {
    assert!(verdicts(&outcome).iter().all(|[_, verdict]| !verdict.ends_with("fault")), "{}", outcome.stderr);
    assert_eq!(outcome.report["passed"], false);
    outcome.says(cause).says("the comparison is incomplete").exits(1)
}

/// For a launch with a finding, which by itself fails the comparison of a program.
#[track_caller]
fn assert_launch_with_finding(outcome: Outcome, verdict: &str) -> Outcome {
    assert_eq!(verdicts(&outcome), [["clEnqueueNDRangeKernel", verdict]], "{}", outcome.stderr);
    outcome.says("the run on the emulator has findings").exits(1)
}

/// As [`Sandbox::reported`], with variables for the driver.
fn reported_with(sandbox: &Sandbox, variables: &[(&str, &str)], command: &str, arguments: &[&str]) -> Outcome {
    let mut tool = sandbox.command(WAVEGRIND);
    let outcome =
        Outcome::of(tool.envs(variables.iter().copied()).args([command, "--report", "r.json"]).args(arguments));
    Outcome { report: serde_json::from_str(&sandbox.read("r.json")).unwrap_or_default(), ..outcome }
}

/// A program of tests/hosts/diff that runs the kernel that it is given, or else all of its own.
struct Kernels(Sandbox, String);

impl Kernels {
    fn new(name: &str) -> Self {
        let sandbox = Sandbox::new();
        let program = sandbox.compile(&format!("tests/hosts/diff/{name}.c"), &[]);
        Self(sandbox, program)
    }

    /// Runs the tool with flags that only PoCL's compiler sees.
    fn wavegrind(&self, flags: &str, arguments: &[&str], kernel: &str) -> Outcome {
        let rest = arguments[1..].iter().copied().chain(["--", &self.1]).chain(kernel.split_whitespace());
        reported_with(&self.0, &[("POCL_EXTRA_BUILD_FLAGS", flags)], arguments[0], &Vec::from_iter(rest))
    }

    fn diff(&self, target: &str, flags: &str, kernel: &str) -> Outcome {
        self.wavegrind(flags, &["diff", "--against", target], kernel)
    }
}
