//! The OpenCL API. The programs in `tests/hosts/api` check codes and data; here we check the findings.

use crate::support::{Outcome, Sandbox, WAVEGRIND};

/// Builds one of the programs, and returns a function that runs a test of it with some options.
fn program(name: &str) -> impl Fn(&[&str], &str) -> Outcome {
    let sandbox = Sandbox::new();
    let path = sandbox.compile(&format!("tests/hosts/api/{name}.c"), &[]);
    move |options, test| sandbox.run(options, &[&path, test])
}

/// Asserts that the program's own checks held, and that all findings are of one kind and occurred this often.
#[track_caller]
fn finds(outcome: Outcome, kind: &str, occurrences: u64) -> Outcome {
    assert!(outcome.findings().iter().all(|finding| finding["kind"] == kind), "{}", outcome.stderr);
    let counts = outcome.findings().iter().map(|finding| finding["count"].as_u64().unwrap());
    assert_eq!(counts.sum::<u64>(), occurrences, "{}", outcome.stderr);
    outcome.exits(i32::from(kind != "leak"))
}

#[test]
fn transfers_move_the_right_bytes() {
    let run = program("memory");
    for test in ["rectangles", "sub_buffers", "images", "image_in_buffer", "svm"] {
        run(&[], test).passes();
    }
}

#[test]
fn commands_run_in_the_promised_order() {
    let run = program("queues");
    for test in ["user_events", "out_of_order", "progress", "threads", "forks"] {
        run(&[], test).passes();
    }
    run(&["--device", "tahiti,gfx1100"], "two_cards").passes();
}

#[test]
fn what_is_never_finished_is_reported() {
    let run = program("queues");
    finds(run(&[], "never_set"), "hang", 1).says("clEnqueueReadBuffer waits for a user event").says("queues.c:");
    run(&[], "set_late").passes();
    finds(run(&[], "never_unmapped"), "leak", 1).says("never unmapped").says("clEnqueueMapBuffer");
}

#[test]
fn invalid_calls_are_findings_and_probing_is_not() {
    let run = program("errors");
    finds(run(&[], "misaligned"), "api-error", 1).says("2048 bits is 256 bytes").says("origins are 0 and 256");
    finds(run(&[], "invalid"), "api-error", 9).says("bytes 0..68 pass the end of the 64-byte buffer");
    run(&["--checks", "none"], "invalid").passes();
    run(&[], "probing").passes();
    finds(run(&[], "dead"), "use-after-release", 2).says("clCreateBuffer made it");
    finds(run(&[], "leaks"), "leak", 5).says("clCreateUserEvent");
}

#[test]
fn programs_build_and_launch() {
    let run = program("programs");
    for test in ["binaries", "linking", "chosen_local_size", "argument_info", "svm_pointers"] {
        run(&[], test).passes();
    }
    run(&[], "misspelt").exits(0).says("warning[api-error]").says("`reduce`");
    assert_eq!(run(&[], "printing").passes().stdout, "before\nkernel\nafter\n");
    finds(run(&[], "bad_launches"), "api-error", 6).says("`int n`: the size is 8").says("global size up to 128");
    finds(run(&["--checks", "out-of-bounds"], "never_awaited"), "out-of-bounds", 1);
}

#[test]
fn a_launch_with_no_global_size_is_empty_from_opencl_2_1_on() {
    let run = program("programs");
    assert_eq!(run(&[], "no_global_size").passes().stdout, "");
    run(&["--device", "tahiti"], "no_global_size").says("CL_INVALID_GLOBAL_WORK_SIZE");
}

#[test]
fn a_newer_loader_finds_no_empty_slot() {
    finds(program("programs")(&[], "newer_loader"), "api-error", 1).says("functions after 3.1 are not supported");
}

#[test]
fn the_default_platform_is_ours_whichever_was_chosen_among_the_real_ones() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/api/errors.c", &[]);
    let arguments = ["run", "--", &program, "default_platform"];
    Outcome::of(sandbox.command(WAVEGRIND).args(arguments).env("OCL_ICD_DEFAULT_PLATFORM", "1")).exits(0);
}
