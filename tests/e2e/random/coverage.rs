//! Coverage follows its marks through every optimisation. The profiler, which stops at each statement, is its oracle.

use super::batch::Batch;
use super::kernel::Kernel;
use super::{native_host, seeds};
use crate::support::{Sandbox, check_all};
use serde_json::Value;
use std::collections::BTreeSet;

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

#[test]
fn the_lines_that_ran_are_those_that_the_profiler_counts() {
    let host_sandbox = Sandbox::new();
    let native_host = native_host(&host_sandbox);
    check_all(&seeds(), |&seed| {
        let sandbox = Sandbox::new();
        let expected = Batch::new(&[seed]).run_natively(&native_host)?;
        let saved = Kernel::new(seed).save(&sandbox.path(""), expected.trim_end());
        let options = ["--coverage", "lines.info", "--trace", "run.trace", "--trace-level", "commands"];
        let covered = sandbox.reported("launch", &[&[saved.to_str().unwrap()][..], &options].concat()).passes();
        let file = &covered.report["coverage"]["files"][0];
        let functions = BTreeSet::from_iter(items(&file["functions"]).filter_map(|function| function["line"].as_u64()));
        let ran = BTreeSet::from_iter(items(&file["ran"]).filter_map(Value::as_u64));

        let profile: Value =
            serde_json::from_str(&sandbox.wavegrind(&["profile", "--json", "run.trace"]).stdout).unwrap();
        let counted = items(&profile["kernels"][0]["lines"]).filter(|line| line["executions"] != 0);
        let counted = BTreeSet::from_iter(counted.filter_map(|line| line["line"].as_u64()));
        match &(&ran ^ &counted) - &functions {
            differing if differing.is_empty() && !counted.is_empty() => Ok(()),
            differing => Err(format!("seed {seed}: coverage and the profiler disagree on the lines {differing:?}")),
        }
    });
}
