//! Drivers that answer as ROCm and Clover do, and what a program may leave to any driver.

use super::{assert_incomplete, assert_launch, assert_verdicts, reported_with};
use crate::support::{Outcome, Sandbox};

/// tests/hosts/diff/other-driver.c, with a program to run on it.
struct OtherDriver {
    sandbox: Sandbox,
    library: String,
    program: String,
}

impl OtherDriver {
    fn new(program: &str) -> Self {
        let sandbox = Sandbox::new();
        let library = sandbox.compile("tests/hosts/diff/other-driver.c", &["-shared", "-fPIC", "-ldl"]);
        let program = sandbox.compile(&format!("tests/hosts/diff/{program}.c"), &[]);
        Self { sandbox, library, program }
    }

    /// `name` is `clover`, or that of an AMD card.
    fn wavegrind(&self, name: &str, command: &str, arguments: &[&str]) -> Outcome {
        reported_with(&self.sandbox, &[("OCL_ICD_VENDORS", &self.library), ("STAND_IN", name)], command, arguments)
    }

    fn diff(&self, name: &str, arguments: &[&str]) -> Outcome {
        self.wavegrind(name, "diff", &[&["--against", "portable", "--", &self.program], arguments].concat())
    }
}

#[test]
fn the_emulator_takes_the_targets_own_profile() {
    let driver = OtherDriver::new("adapts");
    assert_verdicts(driver.diff("gfx1100", &["wavefronts"]), &[]);
    assert_verdicts(driver.diff("gfx1032", &["processor"]), &[]);

    driver.sandbox.run(&["--device", "gfx906", "--trace", "t"], &[&driver.program, "wavefronts"]).passes();
    let outcome = driver.wavegrind("gfx1100", "diff", &["--against", "portable", "t"]);
    assert_launch(outcome, "implementation-defined").says("the device's own macros");
    assert_incomplete(driver.sandbox.reported("diff", &["--against", "pocl", "t"]), "may leave a kernel out");
}

/// PoCL runs nothing in lockstep, which is a fault in a driver that claims to be a gfx906.
#[test]
fn the_lockstep_that_a_program_means_is_owed_only_by_amds_cards() {
    let driver = OtherDriver::new("adapts");
    let program = driver.sandbox.compile("tests/cases/wave-unrolled-sum.c", &[]);
    driver.sandbox.run(&["--lockstep", "64", "--trace", "t"], &[&program]).passes();
    assert_launch(driver.wavegrind("gfx906", "diff", &["--against", "portable", "t"]), "device-fault");
    assert_launch(driver.sandbox.reported("diff", &["--against", "pocl", "t"]), "program-fault");
}

#[test]
fn a_compilers_own_macros_are_no_fault() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/diff/adapts.c", &[]);
    let outcome = sandbox.reported("diff", &["--against", "pocl", "--", &program, "processor"]);
    assert_launch(outcome, "implementation-defined").says("expected 42, got 106");

    sandbox.run(&["--passthrough=pocl", "--trace", "t"], &[&program, "processor"]).passes();
    assert_launch(sandbox.reported("diff", &["--against", "emu:gfx906", "t"]), "implementation-defined");
}

#[test]
fn a_language_version_that_the_target_refuses_does_not_pass() {
    let driver = OtherDriver::new("adapts");
    assert_incomplete(driver.diff("gfx1100", &["plain", "versioned"]), "the target refused a call to clBuildProgram");
}

#[test]
fn the_target_picks_its_own_local_size_if_it_refuses_the_emulators() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/diff/adapts.c", &[]);
    let diff = |kernel| sandbox.reported("diff", &["--device", "tahiti", "--against", "pocl", "--", &program, kernel]);
    assert_verdicts(diff("plain"), &[]);
    assert_launch(diff("local_size"), "implementation-defined").says("depend on the local size");
}

#[test]
fn functions_beyond_a_platforms_version_are_used_and_recorded() {
    let driver = OtherDriver::new("adapts");
    let direct = assert_verdicts(driver.diff("clover", &["plain"]), &[]);
    driver.wavegrind("clover", "run", &["--passthrough=mesa", "--trace", "t", "--", &driver.program, "plain"]).passes();
    let recorded = assert_verdicts(driver.sandbox.reported("diff", &["--against", "emu:gfx906", "t"]), &[]);
    assert_eq!([&direct.report["compared"], &recorded.report["compared"]], [5, 5]);
}

#[test]
fn a_vendors_own_commands_leave_gaps_and_are_not_waited_for() {
    let driver = OtherDriver::new("extensions");
    let recording = driver.wavegrind("gfx1100", "run", &["--passthrough=amd", "--trace", "t", "--", &driver.program]);
    recording.says("an earlier command still waits for its signal").passes();
    let outcome = driver.sandbox.reported("diff", &["--against", "emu:gfx906", "t"]);
    assert_incomplete(outcome, "lacks 1 call to clEnqueueCopyBufferP2PAMD")
        .says("lacks 1 call to clEnqueueWaitSignalAMD")
        .says("lacks 1 call to clEnqueueSVMMapARM");
}

#[test]
fn a_transfer_from_a_devices_block_leaves_a_gap() {
    let driver = OtherDriver::new("device-block");
    driver.wavegrind("gfx1100", "run", &["--passthrough=amd", "--trace", "t", "--", &driver.program]).passes();
    let outcome = driver.sandbox.reported("diff", &["--against", "emu:gfx906", "t"]);
    assert_incomplete(outcome, "lacks 1 call to clEnqueueWriteBuffer");
}
