//! A machine with no `libOpenCL.so.1`.

use crate::support::{Outcome, Sandbox, WAVEGRIND};
use std::collections::BTreeSet;

/// A broken library of that name hides the machine's own.
fn run_without_loader(sandbox: &Sandbox, program: &[&str]) -> Outcome {
    sandbox.write("broken/libOpenCL.so.1", "");
    Outcome::of(
        sandbox.command(WAVEGRIND).env("LD_LIBRARY_PATH", sandbox.path("broken")).args(["run", "--"]).args(program),
    )
}

#[test]
fn programs_run_and_are_checked_as_with_the_systems_loader() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/overrun.c", &[]);
    for command in [&[program.as_str()][..], &["clinfo", "--list"]] {
        let [own, system] =
            [run_without_loader(&sandbox, command), sandbox.wavegrind(&[&["run", "--"], command].concat())];
        assert_eq!((own.status, own.stdout, own.stderr), (system.status, system.stdout, system.stderr));
    }
}

#[test]
fn it_has_every_function_of_the_systems_loader_and_needs_no_version_of_glibc() {
    let sandbox = Sandbox::new();
    let own = run_without_loader(&sandbox, &["sh", "-c", r#"nm -D "$WAVEGRIND_SESSION/loader/libOpenCL.so""#]).stdout;
    let system = Outcome::of(sandbox.command("sh").args(["-c", "nm -D $(cc -print-file-name=libOpenCL.so)"])).stdout;
    let functions = |listing: &str| {
        let names = listing.lines().filter_map(|line| line.split(' ').next_back());
        BTreeSet::from_iter(names.filter(|name| name.contains("@OPENCL")).map(String::from))
    };
    assert!(functions(&system).len() > 100);
    assert_eq!(&functions(&system) - &functions(&own), BTreeSet::new());
    assert!(!own.contains("GLIBC"), "{own}");
}
