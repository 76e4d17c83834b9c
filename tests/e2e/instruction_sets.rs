//! `WAVEGRIND_INSTRUCTION_SET`. The random kernels and those of `tests/kernels` check the results of each set.

use crate::support::{INSTRUCTION_SET, Outcome, Sandbox, WAVEGRIND, repository};
use wavegrind_simd::InstructionSet;

fn launch_with(name: &str) -> Outcome {
    let sandbox = Sandbox::new();
    Outcome::of(
        sandbox
            .command(WAVEGRIND)
            .env(INSTRUCTION_SET, name)
            .arg("launch")
            .arg(repository("kernels/correct/saxpy.toml")),
    )
}

#[test]
fn only_a_set_that_the_cpu_has_is_accepted() {
    for set in InstructionSet::ALL {
        match InstructionSet::available().any(|available| available == set) {
            true => launch_with(set.name()).exits(0),
            false => launch_with(set.name()).exits(125).says(&format!("{INSTRUCTION_SET}: this CPU lacks {set}")),
        };
    }
    launch_with("mmx").exits(125).says("`mmx` is not an instruction set; there are baseline, avx2, avx512");
}

#[test]
fn the_driver_offers_no_device_for_a_wrong_set() {
    let outcome = Sandbox::new().run(&[], &["env", &format!("{INSTRUCTION_SET}=mmx"), "clinfo", "--list"]);
    let listed = outcome.exits(125).says("`mmx` is not an instruction set").stdout;
    assert!(listed.contains("wavegrind") && !listed.contains("Device"), "{listed}");
}
