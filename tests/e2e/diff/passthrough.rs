//! Recording a program on a real driver.

use super::{Kernels, assert_incomplete, assert_launch, assert_verdicts, reported_with};
use crate::support::{Outcome, Sandbox};

#[test]
fn a_recording_of_a_faulty_driver_is_blamed_against_the_emulator() {
    let kernels = Kernels::new("kernels");
    kernels.wavegrind("-DFAULTY", &["run", "--passthrough=pocl", "--trace", "t"], "maths").passes();
    let outcome = assert_launch(kernels.0.reported("diff", &["--against", "emu:gfx906", "t"]), "device-fault");
    assert_eq!(outcome.report["differences"][0]["run"], 1);
}

#[test]
fn pass_through_shows_the_vendors_platform_and_waits_for_no_user_event() {
    let sandbox = Sandbox::new();
    let listing = Outcome::of(sandbox.command("clinfo").arg("-l")).exits(0).stdout;
    let through = sandbox.run(&["--passthrough=pocl"], &["clinfo", "-l"]).passes().stdout;
    assert!(through.contains("Portable Computing Language"), "{through}");
    assert!(through.lines().skip(1).all(|line| listing.contains(line)), "{through}\n{listing}");

    let program = sandbox.compile("tests/hosts/diff/gated.c", &[]);
    sandbox.run(&["--passthrough=pocl", "--trace", "t"], &[&program]).passes().says("a user event is not set yet");
    assert_incomplete(
        sandbox.reported("diff", &["--against", "emu:gfx906", "t"]),
        "lacks 1 call to clEnqueueWriteBuffer",
    );
}

#[test]
fn a_missing_device_is_answered_with_those_that_were_found() {
    let sandbox = Sandbox::new();
    for arguments in
        [&["run", "--passthrough=abacus", "--", "true"][..], &["diff", "--against", "abacus", "--", "true"]]
    {
        sandbox.wavegrind(arguments).exits(125).says("no real device matches `abacus`").says("Portable Computing");
    }
    sandbox.wavegrind(&["diff", "--against", "emu:tahiti+pitch", "--", "true"]).exits(125).says("quirk");
    sandbox.wavegrind(&["diff", "--against", "emu:tahiti", "--", "true"]).exits(125).says("never reached");
}

#[test]
fn a_command_that_a_trace_cannot_hold_leaves_a_gap_and_no_false_fault() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/diff/unrecorded.c", &[]);
    sandbox.run(&["--passthrough=pocl", "--trace", "t"], &[&program]).says("lacks a call to clEnqueueNativeKernel");
    let outcome = sandbox.reported("diff", &["--against", "emu:gfx906", "t"]);
    assert_incomplete(outcome, "lacks 1 call to clEnqueueNativeKernel")
        .says("lacks 1 call to clEnqueueCommandBufferKHR");
}

#[test]
fn what_a_recorded_driver_printed_is_said_not_to_be_compared() {
    let kernels = Kernels::new("harmless");
    kernels.wavegrind("-DSHUFFLED", &["run", "--passthrough=pocl", "--trace", "t"], "same_text").passes();
    let outcome = kernels.0.reported("diff", &["--against", "emu:gfx906", "t"]);
    assert_incomplete(outcome, "what `same_text` prints was not compared");
}

#[test]
fn a_callback_may_call_opencl_while_a_command_is_recorded() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/diff/callback.c", &[]);
    // With one thread, the driver can do nothing else while it is in a callback.
    let mut command = sandbox.command(crate::support::WAVEGRIND);
    command.env("POCL_MAX_PTHREAD_COUNT", "1").args(["run", "--passthrough=pocl", "--trace", "t", "--", &program]);
    Outcome::of(&mut command).exits(0);
}

#[test]
fn a_replay_does_not_pass_commands_that_were_not_recorded() {
    let sandbox = Sandbox::new();
    for (source, call) in [("gated", "clEnqueueWriteBuffer"), ("unrecorded", "clEnqueueNativeKernel")] {
        let program = sandbox.compile(&format!("tests/hosts/diff/{source}.c"), &[]);
        sandbox.run(&["--passthrough=pocl", "--trace", "t"], &[&program]).exits(0);
        let replay = sandbox.reported("replay", &["t"]).exits(1).says(&format!("the trace lacks 1 call to {call}"));
        assert!(replay.findings().iter().all(|finding| finding["kind"] == "unchecked"), "{}", replay.stderr);
    }
    let program = sandbox.compile("tests/hosts/diff/moves.c", &[]);
    sandbox.run(&["--passthrough=pocl", "--trace", "t"], &[&program, "1"]).exits(0);
    sandbox.reported("replay", &["t"]).passes();
}

#[test]
fn threads_take_turns_at_a_buffer_and_a_drivers_thread_may_call_opencl() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/diff/threads.c", &[]);
    sandbox.run(&["--passthrough=pocl", "--trace", "t"], &[&program]).passes();
    let outcome = assert_verdicts(sandbox.reported("diff", &["--against", "emu:gfx906", "t"]), &[]);
    assert_eq!(outcome.report["compared"], 63);

    let arguments = ["--passthrough=pocl", "--trace", "t", "--", &program, "native"];
    reported_with(&sandbox, &[("POCL_MAX_PTHREAD_COUNT", "1")], "run", &arguments).passes();
}

#[test]
fn svm_is_compared_with_the_pointers_in_it() {
    let svm = Kernels::new("svm");
    let direct = assert_verdicts(svm.diff("pocl", "", ""), &[]);
    assert_launch(svm.diff("pocl", "-DFAULTY", ""), "device-fault");

    svm.wavegrind("", &["run", "--passthrough=pocl", "--trace", "t"], "").passes();
    for target in ["emu:gfx906", "pocl"] {
        let outcome = assert_verdicts(svm.0.reported("diff", &["--against", target, "t"]), &[]);
        assert_eq!(outcome.report["compared"], direct.report["compared"]);
    }
}

#[test]
fn kernels_from_binaries_are_compared() {
    let cached = Kernels::new("cached");
    let sandbox = &cached.0;
    let record = |trace| cached.wavegrind("-DFAULTY", &["run", "--passthrough=pocl", "--trace", trace], "").passes();
    record("saves");
    assert_launch(sandbox.reported("diff", &["--against", "emu:gfx906", "saves"]), "device-fault");

    record("loads").says("a program has no source");
    assert_verdicts(sandbox.reported("diff", &["--against", "pocl", "loads"]), &[]);
    assert_incomplete(sandbox.reported("diff", &["--against", "emu:gfx906", "loads"]), "the program has no source");

    std::fs::remove_file(sandbox.path("cache")).unwrap();
    sandbox.run(&[], &[&cached.1]).passes();
    assert_launch(cached.wavegrind("-DFAULTY", &["diff", "--against", "pocl", "--trace", "emu"], ""), "device-fault");
    assert_launch(sandbox.reported("diff", &["loads", "emu"]), "inconclusive").says("came from a binary");
}
