//! The examples that users are shown, and the cases, do what they say.

use crate::support::{Outcome, Sandbox, WAVEGRIND, check_all, files, repository};

#[test]
fn correct_examples_are_clean() {
    for path in files("kernels/correct", "toml") {
        Sandbox::new().reported("launch", &[path.to_str().unwrap()]).passes();
    }
}

#[test]
fn buggy_examples_have_the_finding_that_they_are_named_for() {
    for path in files("kernels/buggy", "toml") {
        let kind = path.file_stem().unwrap().to_str().unwrap();
        Sandbox::new().reported("launch", &[path.to_str().unwrap()]).exits(1).says(&format!("error[{kind}]"));
    }
}

#[test]
fn explained_examples_are_wrong_and_right() {
    let list = Sandbox::new().wavegrind(&["explain"]).exits(0).stdout;
    let kinds: Vec<&str> = list.lines().map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(kinds, wavegrind_findings::Kind::ALL.map(|kind| kind.name()));
    check_all(&kinds, |&kind| {
        let text = Sandbox::new().wavegrind(&["explain", kind]).exits(0).stdout;
        let (_, examples) = text.split_once("\nWrong").unwrap();
        let (_heading, examples) = examples.split_once(":\n").unwrap();
        let (wrong, right) = examples.split_once("\nRight:").unwrap();
        let [wrong, right] = [wrong, right].map(|code| match code.contains("kernel void") {
            true => launch_kernel(kind, code),
            false => run_host_code(kind, code),
        });
        let found = wrong.findings().iter().any(|finding| finding["kind"] == kind);
        let clean = right.status == 0 && right.findings().is_empty();
        if found && clean { Ok(()) } else { Err(format!("{kind}:\n{}{}", wrong.stderr, right.stderr)) }
    });
}

fn launch_kernel(kind: &str, source: &str) -> Outcome {
    const LAUNCH: &str =
        "version = 1\nsource = 'k.cl'\nglobal = 128\nlocal = 64\nargs.data = { count = 128, range = {} }";
    let sandbox = Sandbox::new();
    sandbox.write("k.toml", LAUNCH).write("k.cl", source);
    if kind != "order-dependence" {
        return sandbox.reported("launch", &["--strict", "k.toml"]);
    }
    sandbox.reported("launch", &["--trace", "k.trace", "k.toml"]).passes();
    sandbox.reported("explore", &["k.trace"])
}

/// Runs some statements in the middle of a program that has all that they speak of.
fn run_host_code(kind: &str, statements: &str) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.write("example.h", statements);
    let scene = format!("-D{}", kind.to_uppercase().replace('-', "_"));
    let program = sandbox.compile("tests/hosts/explained.c", &["-I.", &scene]);
    let options: &[&str] = if kind == "portability" { &["--portability", "tahiti"] } else { &[] };
    sandbox.run(options, &[&program])
}

#[test]
fn every_case_is_caught_and_no_twin_raises_an_alarm() {
    check_all(&files("tests/cases", "c"), |case| {
        let sandbox = Sandbox::new();
        let mut score = sandbox.command(repository("tests/cases/run"));
        let outcome = Outcome::of(score.env("WAVEGRIND", WAVEGRIND).arg(case.file_stem().unwrap()));
        if outcome.status == 0 { Ok(()) } else { Err(outcome.stdout + &outcome.stderr) }
    });
}
