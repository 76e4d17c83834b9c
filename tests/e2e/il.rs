//! The API's side of SPIR-V, through `tests/hosts/api/il.c`.

use crate::support::{Outcome, Sandbox, repository};

fn program() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let mut assembler = sandbox.command("spirv-as");
    assembler.args(["--target-env", "spv1.2", "-o", "il.spv"]).arg(repository("tests/hosts/api/il.spvasm"));
    Outcome::of(&mut assembler).exits(0);
    let path = sandbox.compile("tests/hosts/api/il.c", &[]);
    (sandbox, path)
}

#[test]
fn a_module_is_specialised_asked_about_and_linked() {
    let (sandbox, path) = program();
    for test in ["constants", "queries", "binaries"] {
        sandbox.run(&[], &[&path, test]).passes();
    }
    sandbox.run(&[], &[&path, "refusals"]).exits(1).says("the module ends inside the instruction at byte 20");
    sandbox.run(&["--device", "tonga"], &[&path, "unsupported"]).exits(1).says("no device of the context takes SPIR-V");
    let outcome = sandbox.run(&["--portability", "gfx906"], &[&path, "constants"]);
    outcome.exits(0).says("would fail on gfx906: the driver has no cl_khr_il_program");
}

#[test]
fn a_trace_carries_the_module_to_other_tools() {
    let (sandbox, path) = program();
    sandbox.run(&["--trace", "t"], &[&path, "binaries"]).passes();
    sandbox.reported("replay", &["t"]).passes();
    sandbox.reported("diff", &["--against", "emu:gfx1100", "t"]).exits(0).says("no difference");
    sandbox.reported("replay", &["t", "--source", "k=il.spv"]).exits(125).says("compiled modules");

    sandbox.wavegrind(&["trace", "export", "t", "--command", "2", "--output", "k.toml"]).exits(0);
    assert!(sandbox.read("k.toml").contains("source = \"k.spv\""));
    sandbox.reported("launch", &["k.toml"]).passes();
    // That module has the program's constant, and the original has the default.
    sandbox.reported("replay", &["t", "--source", "k.spv=il.spv"]).exits(1);

    sandbox.wavegrind(&["trace", "export", "t", "--command", "2", "--output", "k.c"]).exits(0);
    Outcome::of(sandbox.command("cc").args(["-Wall", "-Werror", "k.c", "-o", "k", "-lOpenCL"])).exits(0);
    sandbox.run(&[], &["./k"]).passes();
}
