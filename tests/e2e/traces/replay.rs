//! A replay gives the recorded bytes and findings, with no program.

use super::{EXACT, TRACE, query, record, text};
use crate::support::{Outcome, Sandbox, check_all, files, repository};
use serde_json::{Value, json};

fn essentials(outcome: &Outcome) -> Vec<Value> {
    let fields = ["kind", "severity", "message", "count", "kernel", "locations", "call"];
    outcome.findings().iter().map(|finding| json!(fields.map(|field| &finding[field]))).collect()
}

#[test]
fn every_case_replays_to_its_bytes_and_findings() {
    check_all(&files("tests/cases", "c"), |case| {
        let sandbox = Sandbox::new();
        let program = sandbox.compile(case.to_str().unwrap(), &["-w"]);
        let recorded = sandbox.run(&["--trace", TRACE, "--loop-budget", "100000"], &[&program]);
        std::fs::remove_file(program).unwrap();
        let replayed = sandbox.reported("replay", &[TRACE]);
        let is_same = replayed.stderr.contains(EXACT) && essentials(&recorded) == essentials(&replayed);
        if is_same { Ok(()) } else { Err(format!("{}:\n{}\n{}", case.display(), recorded.stderr, replayed.stderr)) }
    });
}

#[test]
fn what_the_host_writes_through_pointers_is_replayed() {
    let (sandbox, recorded) = record(&[], &["mapping", "lent", "images", "svm", "neighbours"]);
    let replayed = sandbox.reported("replay", &[TRACE]).passes().says(EXACT);
    assert_eq!([recorded.passes().stdout, replayed.stdout], ["shaded by 0.50\n"; 2]);
    sandbox.reported("replay", &[TRACE, "--device", "gfx1100", "--checks", "none"]).passes().says(EXACT);

    let calls = query(&sandbox, &["commands", TRACE, "--calls"]);
    let count = |name: &str| calls.iter().filter(|call| call["call"] == name && call["result"] == 0).count();
    assert_eq!(["clEnqueueNDRangeKernel", "clSVMAlloc", "clReleaseContext"].map(count), [8, 3, 1]);
}

#[test]
fn groups_that_see_each_other_are_recorded_and_replayed_in_reference_order() {
    let (_, reference) = record(&["--threads", "1"], &["order"]);
    for checks in ["all", "none"] {
        let (sandbox, recorded) = record(&["--threads", "4", "--checks", checks], &["order"]);
        assert_eq!(recorded.stdout, reference.stdout);
        for threads in ["1", "4"] {
            let replayed = sandbox.reported("replay", &[TRACE, "--threads", threads, "--checks", "all"]);
            assert_eq!(essentials(&replayed.exits(1).says(EXACT))[0][0], "data-race");
        }
    }
}

#[test]
fn each_process_is_recorded_and_a_fork_inherits_its_memory() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/traced.c", &[]);
    sandbox.run(&["--trace", TRACE], &["sh", "-c", "\"$0\" forks & \"$0\" mapping; wait", &program]).passes();
    sandbox.reported("replay", &[TRACE]).passes().says(EXACT);
    let commands = query(&sandbox, &["commands", TRACE]);
    let first_element = |command: &Value| {
        let index = command["index"].to_string();
        let events = query(&sandbox, &["history", TRACE, "--command", &index, "--buffer", "data", "--element", "0"]);
        text(events.last().unwrap(), "value").parse::<i32>().unwrap()
    };
    let mut values = Vec::from_iter(commands.iter().filter(|command| command["kernel"] == "add").map(first_element));
    values.sort();
    assert_eq!(values, [1, 10, 21, 110, 301, 4021]);
}

#[test]
fn other_results_are_named_and_do_not_spread() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("scenarios/driver-regression.c", &[]);
    sandbox.run(&["--device", "tahiti", "--trace", TRACE], &[&program]).passes();
    let replayed = sandbox.reported("replay", &[TRACE, "--quirk", "catalyst-14.12"]).says("; 2 gave other results");
    let replayed = replayed.says("(clEnqueueWriteBufferRect) differs").says("(clEnqueueReadBufferRect) differs");
    assert!(!replayed.stderr.contains("(clEnqueueNDRangeKernel) differs"));
}

#[test]
fn a_launch_that_another_card_refuses_says_so() {
    let sandbox = Sandbox::new();
    let source = "kernel void k(global int *out) { local int a[10000]; a[out[0]] = 1; out[1] = a[0]; }";
    sandbox.write("k.cl", source).write("k.toml", "version = 1\nsource = 'k.cl'\nglobal = 1\nargs.out.values = [0, 0]");
    sandbox.reported("launch", &["--trace", TRACE, "k.toml"]).passes();
    sandbox.reported("replay", &[TRACE, "--device", "cypress"]).exits(1).says("fails, which it did not").says("40000");
}

#[test]
fn the_traces_in_the_repository_replay() {
    let recorded_here = |path: &&std::path::PathBuf| path.parent() == Some(&repository("traces"));
    let paths = files("traces", "trace");
    check_all(&Vec::from_iter(paths.iter().filter(recorded_here)), |path| {
        let replayed = Sandbox::new().reported("replay", &[path.to_str().unwrap()]);
        if replayed.stderr.contains(EXACT) { Ok(()) } else { Err(format!("{}:\n{}", path.display(), replayed.stderr)) }
    });
}

/// The fixture is never recorded again.
#[test]
fn format_1_opens_for_ever() {
    let sandbox = Sandbox::new();
    let path = repository("traces/format-1.trace");
    let path = path.to_str().unwrap();
    assert_eq!(sandbox.reported("replay", &[path]).passes().says(EXACT).stdout, "shaded by 0.50\n");
    let count = |arguments: &[&str]| query(&sandbox, arguments).len();
    assert_eq!(count(&["commands", path]), 36);
    assert_eq!(count(&["accesses", path, "--space", "image"]), 2 * 8 * 4);
    assert_eq!(count(&["accesses", path, "--line", "1"]), 2 * (64 + 64 + 128 + 64));
    assert_eq!(count(&["history", path, "--buffer", "data", "--element", "5"]), 9);
}
