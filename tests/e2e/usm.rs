//! `cl_intel_unified_shared_memory`, through `tests/hosts/api/usm.c`.

use crate::support::{Outcome, Sandbox};

fn program() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let path = sandbox.compile("tests/hosts/api/usm.c", &[]);
    (sandbox, path)
}

/// Asserts that there are findings of this kind, and no others, and that the program's own checks held.
#[track_caller]
fn finds(outcome: Outcome, kind: &str) -> Outcome {
    let kinds = Vec::from_iter(outcome.findings().iter().map(|finding| finding["kind"].as_str().unwrap()));
    assert!(!kinds.is_empty() && kinds.iter().all(|&own| own == kind), "{}", outcome.stderr);
    outcome.exits(i32::from(!["leak", "portability"].contains(&kind)))
}

#[test]
fn correct_programs_get_their_results_and_no_finding() {
    let (sandbox, path) = program();
    for test in ["commands", "with_buffers", "odd_pointers", "indirect", "queries"] {
        let trace = format!("{test}.trace");
        sandbox.run(&["--trace", &trace], &[&path, test]).passes();
        sandbox.reported("replay", &[&trace]).passes();
    }
    sandbox.run(&[], &[&path, "sub_group_size"]).passes();
    sandbox.run(&["--strict"], &[&path, "commands"]).passes();
    let diff = |target, trace| sandbox.reported("diff", &["--against", target, trace]);
    diff("pocl", "commands.trace").exits(0).says("no difference");
    diff("emu:gfx1100", "indirect.trace").exits(0).says("no difference");
    diff("pocl", "odd_pointers.trace").exits(1).says("an argument points into no block");
}

#[test]
fn a_launch_holds_only_the_blocks_that_its_struct_points_to() {
    let (sandbox, path) = program();
    sandbox.run(&["--trace", "t"], &[&path, "indirect"]).passes();
    let trace = wavegrind_trace::Trace::open(&sandbox.path("t")).unwrap();
    let reached = (0..trace.len()).filter_map(|index| Some(trace.step(index).unwrap().launch()?.indirect.len()));
    assert_eq!(Vec::from_iter(reached), [2]);
}

#[test]
fn mistakes_are_findings() {
    let (sandbox, path) = program();
    let mistakes = [
        ("refusals", "api-error", "only a shared allocation has an initial placement"),
        ("leak", "leak", "a USM block made by clDeviceMemAllocINTEL is never freed"),
        ("overrun", "out-of-bounds", "bytes 4..260 pass the end of the 256-byte USM block"),
        ("undefined", "uninitialized", "in["),
        ("undeclared", "access-mode", "reads a 256-byte USM block that the host has not declared"),
        ("host_touches_device", "access-mode", "of a 256-byte device allocation"),
        ("host_touches_freed", "use-after-release", "of a 256-byte USM block that it has freed"),
        ("command_on_freed", "use-after-release", "USM block that clMemBlockingFreeINTEL has freed"),
        ("kernel_on_freed", "out-of-bounds", "argument 1, `out`, points into a 256-byte USM block that clMemBlocking"),
        ("kernel_on_plain", "out-of-bounds", "argument 1, `out`, points into no USM block"),
        ("freed_early", "host-race", "clMemFreeINTEL frees a USM block that clEnqueueMemFillINTEL may still be using"),
        ("changed_early", "host-race", "byte 20 of an argument of kernel `k` before it has seen"),
        ("member_changed_early", "host-race", "byte 20 of an argument of kernel `k` before it has seen"),
    ];
    for (test, kind, text) in mistakes {
        finds(sandbox.run(&[], &[&path, test]), kind).says(text);
    }
    finds(sandbox.run(&["--device", "tonga"], &[&path, "unsupported"]), "api-error").says("no device of the context");
    let outcome = sandbox.run(&["--portability", "gfx906"], &[&path, "queries"]);
    finds(outcome, "portability").says("would fail on gfx906: the driver has no cl_intel_unified_shared_memory");
}
