//! `--no-shortcuts` changes no finding. The engine's own tests hold generated kernels to the same.

use crate::kernels::KernelTest;
use crate::support::{Outcome, Sandbox, check_all, files};
use std::path::Path;

/// `run` is given options to add. With more threads, the counts of races could vary.
fn compare(path: &Path, run: impl Fn(&[&str]) -> Outcome) -> Result<(), String> {
    let short = run(&["--threads", "1"]);
    let long = run(&["--threads", "1", "--no-shortcuts"]);
    // The host's findings have addresses, and the default budget of a loop also counts the work of the checks.
    let in_kernels = |outcome: &Outcome| {
        let findings =
            outcome.findings().iter().filter(|found| found["work_item"].is_array() && found["kind"] != "hang");
        let mut findings = Vec::from_iter(findings.cloned());
        // Past this many in a launch, races are estimated.
        if findings.iter().filter_map(|found| found["count"].as_u64()).sum::<u64>() >= 200 {
            let races =
                findings.iter_mut().filter(|found| found["kind"] == "data-race" || found["kind"] == "wave-dependence");
            races.for_each(|race| race["count"] = 0.into());
        }
        findings
    };
    let kinds = |outcome: &Outcome| Vec::from_iter(outcome.findings().iter().map(|found| found["kind"].clone()));
    if in_kernels(&short) == in_kernels(&long) && kinds(&short) == kinds(&long) && short.stdout == long.stdout {
        return Ok(());
    }
    Err(format!("{}\nwith short cuts:\n{}\nwithout:\n{}", path.display(), short.stderr, long.stderr))
}

#[test]
fn the_cases_have_the_same_findings() {
    let mut kernels = files("tests/cases", "cl");
    // What a race between the host's threads leads to differs from run to run.
    kernels.retain(|kernel| !std::fs::read_to_string(kernel.with_extension("c")).unwrap().contains("thrd_create"));
    check_all(&kernels, |kernel| {
        let sandbox = Sandbox::new();
        let program = sandbox.compile(kernel.with_extension("c").to_str().unwrap(), &[]);
        compare(kernel, |options| sandbox.run(options, &[&program]))
    });
}

#[test]
fn the_kernel_files_have_the_same_findings() {
    check_all(&files("tests/kernels", "cl"), |path| {
        let text = String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
        let test = KernelTest { path, text: &text };
        let sandbox = Sandbox::new();
        let flags = test.words("flags");
        let flags = flags.chunks(2).filter(|flag| flag[0] != "--threads").flatten().copied();
        let own_options = Vec::from_iter(["launch.toml", "--device", test.devices()[0]].into_iter().chain(flags));
        test.launches().iter().try_for_each(|launch| {
            sandbox.write("launch.toml", launch);
            compare(path, |options| sandbox.reported("launch", &[&own_options, options].concat()))
        })
    });
}
