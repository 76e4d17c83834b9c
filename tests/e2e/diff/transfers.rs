//! Commands that only move bytes.

use super::{assert_verdicts, reported_with, verdicts};
use crate::support::Sandbox;

#[test]
fn an_ignored_pitch_is_named_drawn_and_reproduced() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("scenarios/sub-matrix.c", &[]);
    let diff = |way| {
        sandbox.reported(
            "diff",
            &["--against", "emu:tahiti+rect-pitch-ignored", "--reproducer", "r.c", "--", &program, way],
        )
    };
    assert_verdicts(diff("rect"), &[["clEnqueueReadBufferRect", "device-fault"]])
        .says("as if both row pitches were ignored")
        .says("11  12  13   0      11  12  13  14*")
        .says("one row at a time")
        .says("suspicion");
    assert!(sandbox.read("r.c").contains("clEnqueueReadBufferRect"));
    assert_verdicts(diff("rows"), &[]);
    assert_verdicts(diff("host-ptr"), &[]);
}

#[test]
fn two_driver_versions_differ_in_their_transfers_and_not_in_the_kernel() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("scenarios/driver-regression.c", &[]);
    sandbox.run(&["--device", "tahiti,cypress", "--trace", "good"], &[&program]).exits(0);
    sandbox.run(&["--device", "tahiti,cypress", "--quirk", "catalyst-14.12", "--trace", "bad"], &[&program]).exits(0);
    let expected = ["clEnqueueWriteBufferRect", "clEnqueueReadBufferRect"].map(|call| [call, "device-fault"]);
    for (arguments, blamed) in [
        (&["good", "bad"][..], 2),
        (&["bad", "good"], 1),
        (&["--against", "emu:tahiti,cypress+catalyst-14.12", "good"], 2),
        (&["--against", "pocl", "bad"], 1),
    ] {
        let outcome = assert_verdicts(sandbox.reported("diff", arguments), &expected).says("catalyst-14.12");
        assert_eq!(outcome.report["differences"][0]["run"], blamed);
    }
    assert_verdicts(sandbox.reported("diff", &["good", "good"]), &[]);
}

#[test]
fn every_transfer_agrees_whichever_side_was_recorded() {
    let sandbox = Sandbox::new();
    let program = sandbox.write("offset.h", "#define OFFSET 100\n").compile("tests/hosts/diff/transfers.c", &[]);
    let direct =
        assert_verdicts(sandbox.reported("diff", &["--against", "pocl", "--trace", "emu", "--", &program]), &[]);
    let real = sandbox.run(&["--passthrough=PORTABLE", "--trace", "real"], &[&program]).passes();
    assert_eq!(real.report["launches"], 2);
    std::fs::remove_file(sandbox.path("offset.h")).unwrap();
    for arguments in [&["emu", "real"][..], &["--against", "emu:gfx906", "real"], &["--against", "pocl", "real"]] {
        let outcome = assert_verdicts(sandbox.reported("diff", arguments), &[]);
        assert_eq!(outcome.report["compared"], direct.report["compared"]);
    }
}

#[test]
fn each_fault_of_a_stand_in_driver_is_found_at_its_transfer() {
    let sandbox = Sandbox::new();
    let driver = sandbox.compile("tests/hosts/diff/stand-in.c", &["-shared", "-fPIC", "-ldl"]);
    let program = sandbox.compile("tests/hosts/diff/moves.c", &[]);
    assert_verdicts(sandbox.reported("diff", &["--against", "pocl", "--", &program]), &[]);

    let arguments = ["--against", "pocl", "--", &program];
    let outcome = reported_with(&sandbox, &[("OCL_ICD_VENDORS", &driver)], "diff", &arguments).exits(1);
    let calls = [
        "clEnqueueWriteBuffer",
        "clEnqueueCopyBuffer",
        "clEnqueueFillBuffer",
        "clEnqueueReadBufferRect",
        "clEnqueueFillImage",
        "clEnqueueCopyImageToBuffer",
    ];
    assert_eq!(verdicts(&outcome), calls.map(|call| [call, "device-fault"]));
}
