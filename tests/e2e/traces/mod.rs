//! Recording, replaying, querying and exporting.

mod accesses;
mod damage;
mod edits;
mod exports;
mod privacy;
mod replay;
mod shrink;

use crate::support::{Outcome, Sandbox};
use serde_json::Value;

const TRACE: &str = "run.trace";
pub const EXACT: &str = "and all gave the recorded bytes";

/// Records these parts of `tests/hosts/traced.c`, and deletes the program.
fn record(options: &[&str], parts: &[&str]) -> (Sandbox, Outcome) {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/traced.c", &[]);
    let outcome = sandbox.run(&[&["--trace", TRACE], options].concat(), &[&[program.as_str()], parts].concat());
    std::fs::remove_file(program).unwrap();
    (sandbox, outcome)
}

/// `wavegrind trace ARGUMENTS... --json`
fn query(sandbox: &Sandbox, arguments: &[&str]) -> Vec<Value> {
    let outcome = sandbox.wavegrind(&[&["trace"], arguments, &["--json"]].concat()).exits(0);
    outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn text<'a>(row: &'a Value, field: &str) -> &'a str {
    row[field].as_str().unwrap_or_else(|| panic!("{row} has no `{field}`"))
}
