//! Getting through a whole application: filters, suppressions, crashes, and launches with findings.

use super::{Kernels, assert_incomplete, assert_launch, assert_launch_with_finding, assert_verdicts, verdicts};
use crate::support::{Outcome, Sandbox, repository};

fn diff(kernels: &Kernels, options: &[&str], names: &str) -> Outcome {
    kernels.wavegrind("-DFAULTY", &[&["diff", "--against", "pocl"], options].concat(), names)
}

#[test]
fn the_commands_after_a_crash_are_compared() {
    let outcome = diff(&Kernels::new("application"), &[], "crashes wrong right");
    let outcome = assert_verdicts(outcome, &[["clEnqueueNDRangeKernel", "device-fault"]; 2]);
    outcome.says("the driver crashed, with SIGSEGV").says("out[700]  expected 0, got 1");
}

#[test]
fn a_filter_leaves_launches_and_their_findings_out() {
    let kernels = Kernels::new("application");
    let all = "crashes wrong right races_aside";
    for filter in [["--kernel", "ri*"], ["--except-kernel", "crashes,wrong,races_*"]] {
        assert_verdicts(diff(&kernels, &filter, all), &[]).says("3 left out by the kernel filter");
    }
    assert_launch(diff(&kernels, &["--kernel", "wrong"], all), "device-fault");
    assert_incomplete(diff(&kernels, &["--kernel", "rihgt"], all), "leaves out every kernel");
}

#[test]
fn the_targets_build_options_reach_only_the_target() {
    let kernels = Kernels::new("application");
    assert_verdicts(diff(&kernels, &["--target-options", "-cl-opt-disable"], "right"), &[]);
    assert_launch(diff(&kernels, &["--target-options", "-DSCALE=2"], "right"), "changed").says("build options change");
}

#[test]
fn a_finding_excuses_only_the_results_that_it_can_change() {
    let kernels = Kernels::new("application");
    assert_launch_with_finding(diff(&kernels, &[], "races_aside"), "device-fault")
        .says("none of the launch's findings");
    assert_launch_with_finding(diff(&kernels, &[], "races_on_the_way"), "program-fault");

    kernels
        .0
        .write("known.toml", "version = 1\n[[suppress]]\nkind = 'data-race'\n[[suppress]]\nkind = 'wave-dependence'");
    let suppressed = ["--suppressions", "known.toml"];
    assert_launch(diff(&kernels, &suppressed, "races_aside"), "device-fault");
    let outcome = assert_verdicts(diff(&kernels, &suppressed, "races_on_the_way"), &[]).says("1 suppressed");
    assert_eq!(outcome.report["suppressed"][0]["kernel"], "races_on_the_way");
}

/// The target's trace has no effect for a kernel that stores what its new buffer was given already.
#[test]
fn a_fault_is_found_in_what_is_computed_from_a_cleared_buffer() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/diff/pipeline.c", &[]);
    let source = "#ifndef ERROR\n#define ERROR 0\n#endif
        kernel void clear(global float *x, global float *t) { t[get_global_id(0)] = 0; }
        kernel void add(global float *x, global float *t) { x[get_global_id(0)] += t[get_global_id(0)] + ERROR; }";
    let arguments = ["--against", "pocl", "--", &program, source, "clear", "add"];
    let outcome = super::reported_with(&sandbox, &[("POCL_EXTRA_BUILD_FLAGS", "-DERROR=1")], "diff", &arguments);
    assert_launch(outcome, "device-fault");
}

#[test]
fn a_result_that_is_undefined_only_on_the_target_is_reported() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/diff/pipeline.c", &[]);
    let source = "#ifndef GARBAGE\n#define GARBAGE 0\n#endif\n#ifndef FORGETS\n#define FORGETS 0\n#endif
        kernel void copy(global int *x, global int *t) {
            int value;
            if (!FORGETS) value = 0;
            x[get_global_id(0)] = GARBAGE ? GARBAGE : value;
        }";
    let arguments = ["--against", "pocl", "--target-options", "-DFORGETS=1", "--", &program, source, "copy"];
    let outcome = super::reported_with(&sandbox, &[("POCL_EXTRA_BUILD_FLAGS", "-DGARBAGE=7")], "diff", &arguments);
    assert_eq!(outcome.report["passed"], false);
    assert_eq!(verdicts(&outcome).len(), 1, "{}", outcome.stderr);
}

#[test]
fn what_a_compiler_may_assume_away_is_not_the_devices_fault() {
    let kernels = Kernels::new("application");
    for (kernel, kind) in [("puns", "aliasing"), ("overflows", "overflow")] {
        let outcome = assert_launch(diff(&kernels, &[], kernel), "inconclusive");
        assert_eq!(outcome.report["differences"][0]["finding"]["kind"], kind);
    }
}

/// Records a launch of 100 groups, each of which waits for all.
fn record_grid_barrier(sandbox: &Sandbox) {
    let source = "kernel void k(global int *n) { atomic_inc(n); while (atomic_or(n, 0) < get_num_groups(0)) {} }";
    sandbox.write("k.cl", source);
    sandbox.write("k.toml", "version = 1\nsource = 'k.cl'\nglobal = 100\nlocal = 1\n[args]\nn = { values = [0] }");
    sandbox.wavegrind(&["launch", "--trace", "t", "k.toml"]).exits(0);
}

#[test]
fn groups_that_the_target_cannot_hold_at_once_are_not_its_fault() {
    let sandbox = Sandbox::new();
    record_grid_barrier(&sandbox);
    let diff = |options: &[&str]| {
        let arguments = [&["--against", "pocl", "t"], options].concat();
        super::reported_with(&sandbox, &[("POCL_MAX_PTHREAD_COUNT", "1")], "diff", &arguments)
    };
    assert_launch(diff(&[]), "program-fault").says("it was not run").says("hang");

    let profile = std::fs::read_to_string(repository("emu/device/machine/profiles/gfx906.toml")).unwrap();
    sandbox.write("small.toml", profile.replace("units = 60", "units = 1"));
    assert_launch(sandbox.reported("diff", &["--against", "emu:small.toml", "t"]), "program-fault").says("hang");

    // On a busy machine the limit may end the build instead.
    let sent = diff(&["--risky", "--timeout", "2"]).says("the driver hung").exits(1);
    assert!(verdicts(&sent).iter().all(|[_, verdict]| *verdict != "device-fault"), "{}", sent.stderr);
}
