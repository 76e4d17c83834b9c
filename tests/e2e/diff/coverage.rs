//! A comparison of nothing, or of only a part, does not pass.

use super::{assert_incomplete, assert_launch, assert_verdicts};
use crate::support::Sandbox;

/// Records a launch of one work-item that runs `body`, with `a` holding 1 and `n` as given.
fn record_launch(sandbox: &Sandbox, trace: &str, body: &str, n: i32) {
    sandbox.write("k.cl", format!("kernel void k(global int *a, int n) {{ {body} }}"));
    sandbox
        .write("k.toml", format!("version = 1\nsource = 'k.cl'\nglobal = 1\n[args]\na = {{ values = [1] }}\nn = {n}"));
    sandbox.wavegrind(&["launch", "--trace", trace, "k.toml"]);
}

#[test]
fn a_trace_that_is_cut_empty_or_of_a_failed_run_does_not_pass() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/diff/moves.c", &[]);
    sandbox.run(&["--trace", "whole"], &[&program]).passes();
    assert_verdicts(sandbox.reported("diff", &["whole", "whole"]), &[]);

    let bytes = std::fs::read(sandbox.path("whole")).unwrap();
    sandbox.write("half", &bytes[..bytes.len() * 3 / 4]).write("unsealed", &bytes[..bytes.len() - 1]);
    assert_incomplete(sandbox.reported("diff", &["whole", "half"]), "the second run has no counterpart");
    assert_incomplete(sandbox.reported("diff", &["unsealed", "whole"]), "the first run is cut short");

    sandbox.run(&["--trace", "failed"], &["sh", "-c", "\"$0\"; exit 3", &program]).exits(3);
    assert_incomplete(sandbox.reported("diff", &["failed", "whole"]), "the program exited with status 3");

    assert_verdicts(sandbox.reported("diff", &["whole", "whole"]), &[]);
    let outcome = sandbox.reported("diff", &["--against", "abacus", "whole"]).exits(125);
    assert_eq!(outcome.report["passed"], false, "the earlier report is left");

    sandbox.run(&["--trace", "empty"], &["true"]);
    for arguments in [&["empty", "empty"][..], &["whole", "empty"], &["--against", "pocl", "empty"]] {
        let outcome = sandbox.reported("diff", arguments).says("no command could be compared").exits(125);
        assert_eq!(outcome.report["passed"], false);
    }
}

#[test]
fn two_runs_that_did_other_work_do_not_pass() {
    let sandbox = Sandbox::new();
    record_launch(&sandbox, "first", "a[0] = n;", 2);
    record_launch(&sandbox, "reworded", "*a = n; /* the same */", 2);
    record_launch(&sandbox, "edited", "a[0] = n + 1;", 2);
    record_launch(&sandbox, "other-argument", "a[0] = n;", 3);
    assert_verdicts(sandbox.reported("diff", &["first", "reworded"]), &[]);
    assert_launch(sandbox.reported("diff", &["first", "edited"]), "changed").says("a[0]  expected 2, got 3");
    assert_launch(sandbox.reported("diff", &["first", "other-argument"]), "inconclusive").says("other inputs");

    let program = sandbox.compile("tests/hosts/diff/moves.c", &[]);
    for (trace, value) in [("one", "1"), ("two", "2")] {
        sandbox.run(&["--trace", trace], &[&program, value]).passes();
    }
    assert_verdicts(sandbox.reported("diff", &["one", "two"]), &[["clEnqueueWriteBuffer", "inconclusive"]]);
}

#[test]
fn a_program_that_one_side_does_not_build_does_not_pass() {
    let sandbox = Sandbox::new();
    record_launch(&sandbox, "t", "\n#ifndef __gfx906__\n#error\n#endif\na[0] = n;", 2);
    let outcome = sandbox.reported("diff", &["--against", "emu:tahiti", "t"]);
    assert_incomplete(outcome, "the target refused a call to clBuildProgram").says("not compared");

    let program = sandbox.compile("tests/hosts/diff/fallback.c", &[]);
    sandbox.run(&["--trace", "own"], &[&program]);
    assert_incomplete(sandbox.reported("diff", &["own", "own"]), "1 call to clBuildProgram failed");
}

#[test]
fn a_program_with_an_error_does_not_pass_although_nothing_differs() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/cases/race-between-groups.c", &[]);
    let outcome = sandbox.reported("diff", &["--against", "emu:gfx906", "--", &program]);
    assert_incomplete(outcome, "the run on the emulator has findings").says("data-race");

    sandbox.run(&["--write-suppressions", "known.toml"], &[&program]).exits(1);
    sandbox.write("wavegrind.toml", "version = 1\nsuppressions = 'known.toml'");
    assert_verdicts(sandbox.reported("diff", &["--against", "emu:gfx906", "--", &program]), &[]);
}
