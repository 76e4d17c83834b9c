//! `diff` and pass-through, with PoCL as the real driver.

use crate::support::{Outcome, Sandbox, WAVEGRIND, files};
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
    outcome.exits(expected.iter().any(|[_, verdict]| verdict.ends_with("fault")).into())
}

#[track_caller]
fn assert_launch(outcome: Outcome, verdict: &str) -> Outcome {
    assert_verdicts(outcome, &[["clEnqueueNDRangeKernel", verdict]])
}

/// A program that runs any one kernel of tests/hosts/diff/kernels.cl.
struct Kernels(Sandbox, String);

impl Kernels {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let program = sandbox.compile("tests/hosts/diff/kernels.c", &[]);
        Self(sandbox, program)
    }

    /// Runs the tool with flags that only PoCL's compiler sees.
    fn wavegrind(&self, flags: &str, arguments: &[&str], kernel: &str) -> Outcome {
        let mut command = self.0.command(WAVEGRIND);
        command
            .env("POCL_EXTRA_BUILD_FLAGS", flags)
            .args(arguments)
            .args(["--report", "r.json", "--", &self.1, kernel]);
        let outcome = Outcome::of(&mut command);
        Outcome { report: serde_json::from_str(&self.0.read("r.json")).unwrap_or_default(), ..outcome }
    }

    fn diff(&self, target: &str, flags: &str, kernel: &str) -> Outcome {
        self.wavegrind(flags, &["diff", "--against", target], kernel)
    }
}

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
fn a_reduction_that_needs_lockstep_is_the_programs_fault() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/cases/wave-unrolled-sum.c", &[]);
    let outcome = assert_launch(sandbox.reported("diff", &["--against", "pocl", "--", &program]), "program-fault");
    assert_eq!(outcome.report["differences"][0]["finding"]["kind"], "wave-dependence");
}

#[test]
fn rounding_is_measured_and_excuses_no_planted_element() {
    let kernels = Kernels::new();
    assert_launch(kernels.diff("pocl", "", "races"), "rounding");
    assert_launch(kernels.diff("pocl", "", "formulas"), "rounding");
    for kernel in ["maths", "cancels"] {
        assert_launch(kernels.diff("pocl", "-DFUSED", kernel), "rounding");
        let outcome = assert_launch(kernels.diff("pocl", "-DFUSED -DFAULTY", kernel), "device-fault");
        assert_eq!(outcome.report["differences"][0]["objects"][0]["count"], 1);
        outcome.says("out[700]").says("written by work-item (700, 0, 0)");
    }
}

#[test]
fn order_excuses_no_planted_element() {
    let kernels = Kernels::new();
    assert_launch(kernels.diff("pocl", "-DREVERSED", "compacts"), "order");
    assert_launch(kernels.diff("pocl", "-DREVERSED", "winner"), "order");
    assert_verdicts(kernels.diff("pocl", "", "histogram"), &[]);
    for kernel in ["histogram", "compacts", "tickets"] {
        assert_launch(kernels.diff("pocl", "-DREVERSED -DFAULTY", kernel), "device-fault");
    }
}

#[test]
fn what_the_specification_leaves_open_is_no_fault() {
    let kernels = Kernels::new();
    assert_launch(kernels.diff("emu:gfx1100", "", "widths"), "implementation-defined").says("sub-group size");
    assert_launch(kernels.diff("emu:tahiti", "", "denormals"), "implementation-defined").says("denormals");
    assert_launch(kernels.diff("pocl", "", "wide_operands"), "implementation-defined").says("mul24");

    let (sandbox, refused) = (&kernels.0, [["clCreateSubBuffer", "implementation-defined"]]);
    let profile = std::fs::read_to_string(crate::support::repository("emu/device/profiles/gfx906.toml")).unwrap();
    sandbox.write("lax.toml", profile.replace("base_alignment_bits = 2048", "base_alignment_bits = 8"));
    let program = sandbox.compile("scenarios/sub-buffer.c", &[]);
    sandbox.run(&["--trace", "strict"], &[&program]);
    sandbox.run(&["--trace", "lax", "--device", "lax.toml"], &[&program]);
    let outcome = sandbox.reported("diff", &["strict", "lax"]).says("CL_MISALIGNED_SUB_BUFFER_OFFSET").exits(0);
    assert_eq!(verdicts(&outcome), refused);
}

#[test]
fn a_kernel_that_overruns_is_kept_from_a_real_device() {
    let outcome = assert_launch(Kernels::new().diff("pocl", "", "overruns"), "program-fault");
    outcome.says("it was not run").says("--risky");
}

#[test]
fn a_driver_that_crashes_or_hangs_is_blamed_at_its_command() {
    let kernels = Kernels::new();
    let crash = kernels.diff("pocl", "-DFAULTY", "crashes").says("the driver crashed").exits(1);
    assert_eq!(verdicts(&crash), [["clEnqueueNDRangeKernel", "device-fault"]]);
    // Whichever command the limit ends, a kernel that spins cannot pass.
    let hang = kernels.wavegrind("-DFAULTY", &["diff", "--against", "pocl", "--timeout", "2"], "hangs");
    hang.says("the driver hung").exits(1);

    let recording = kernels.wavegrind("-DFAULTY", &["run", "--passthrough=pocl", "--trace", "t"], "crashes");
    assert!(recording.status > 128, "{}", recording.stderr);
    let outcome = kernels.0.reported("diff", &["--against", "emu:gfx906", "t"]).says("truncated").exits(0);
    assert_eq!(outcome.report["compared"], 4);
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
fn a_recording_of_a_faulty_driver_is_blamed_against_the_emulator() {
    let kernels = Kernels::new();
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
    assert_verdicts(sandbox.reported("diff", &["--against", "emu:gfx906", "t"]), &[]);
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
fn traces_from_a_real_gpu_show_no_fault() {
    let sandbox = Sandbox::new();
    let traces = files("traces/h100", "trace");
    assert_eq!(traces.len(), 2);
    for trace in traces {
        let outcome = sandbox.reported("diff", &["--against", "emu:gfx906", trace.to_str().unwrap()]).exits(0);
        assert!(outcome.report["compared"].as_u64().unwrap() >= 6, "{}", outcome.stderr);
        assert_eq!(outcome.report["skipped"], Value::Array(Vec::new()));
    }
}
