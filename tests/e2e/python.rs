//! Python's lines in findings, and the pytest plug-in.

use crate::support::{Outcome, Sandbox, WAVEGRIND, repository};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;

const PYTHON: &str = "/usr/bin/python3";

fn with_tests() -> Sandbox {
    let sandbox = Sandbox::new();
    for path in
        ["pytest/conftest.py", "pytest/test_two.py", "pytest/test_marked.py", "pytest/test_server.py", "squares.py"]
    {
        let text = std::fs::read(repository("tests/hosts").join(path)).unwrap();
        sandbox.write(path.trim_start_matches("pytest/"), text);
    }
    sandbox
}

/// Runs Python with the plug-in and the tool at hand, as a wheel would have them.
fn python(sandbox: &Sandbox, arguments: &[&str]) -> Outcome {
    let path = format!("{}:{}", Path::new(WAVEGRIND).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut command = sandbox.command(PYTHON);
    command.env("PATH", path).env("PYTHONPATH", repository("packaging/python")).env("PYTHONDONTWRITEBYTECODE", "1");
    Outcome::of(command.env("PYTEST_PLUGINS", "wavegrind.pytest_plugin").args(arguments))
}

fn pytest(sandbox: &Sandbox, arguments: &[&str]) -> Outcome {
    let outcome = python(
        sandbox,
        &[&["-m", "pytest", "--wavegrind", "--wavegrind-args=--report report.json"], arguments].concat(),
    );
    Outcome { report: serde_json::from_str(&sandbox.read("report.json")).unwrap(), ..outcome }
}

#[track_caller]
fn prints(outcome: &Outcome, texts: &[&str]) {
    for text in texts {
        assert!(outcome.stdout.contains(text), "expected `{text}` in:\n{}\n{}", outcome.stdout, outcome.stderr);
    }
}

#[test]
fn the_guilty_test_fails_and_shows_its_finding() {
    let sandbox = with_tests();
    for workers in ["0", "2"] {
        let outcome = pytest(&sandbox, &["-n", workers, "test_two.py"]).exits(1);
        prints(&outcome, &["1 failed, 1 passed", "FAILED test_two.py::test_overrun", "error[out-of-bounds]"]);
        prints(
            &outcome,
            &["--> conftest.py:12:", "kernel(queue, (items,), None, buffer)", "`test_overrun` at test_two.py:2"],
        );
        assert!(!outcome.stderr.contains("error["), "{}", outcome.stderr);
        assert_eq!(outcome.findings()[0]["tests"], json!(["test_two.py::test_overrun"]));
    }
    prints(
        &python(&sandbox, &["-m", "pytest", "--wavegrind", "--collect-only", "--noconftest"]).exits(0),
        &["test_clean"],
    );
    let script = "import pytest; print('status', int(pytest.main(['--wavegrind', 'test_two.py'])))";
    prints(&python(&sandbox, &["-c", script]).exits(0), &["1 failed, 1 passed", "status 1"]);
}

#[test]
fn markers_expect_and_allow_kinds() {
    let outcome = pytest(&with_tests(), &["-rA", "test_marked.py"]).exits(1);
    let verdict = |line: &str| {
        let (verdict, name) = line.split_once(" test_marked.py::")?;
        Some((name.split(" - ").next()?.to_owned(), verdict.to_owned()))
    };
    let verdicts = BTreeMap::from_iter(
        outcome.stdout.lines().filter(|line| line.starts_with(['P', 'F', 'X', 'E'])).filter_map(verdict),
    );
    assert_eq!(verdicts.len(), 9, "{}", outcome.stdout);
    for (name, verdict) in verdicts {
        assert_eq!(verdict, if name.contains("passes") { "PASSED" } else { "FAILED" }, "{name}\n{}", outcome.stdout);
    }
    prints(&outcome, &["expects a finding of the kind `out-of-bounds`", "did you mean `data-race`", "its own failure"]);
    let allowed = ["test_marked.py::test_allowed_passes[over]", "test_marked.py::test_expected_passes"];
    assert_eq!(outcome.report["suppressed"][0]["tests"], json!(allowed));
}

#[test]
fn a_child_that_serves_many_tests_fails_the_running_one() {
    let outcome = pytest(&with_tests(), &["test_server.py"]).exits(1);
    prints(&outcome, &["1 failed, 1 passed", "FAILED test_server.py::test_second"]);
}

#[test]
fn another_thread_may_change_the_environment() {
    const SCRIPT: &str = "\
import os, threading, numpy, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 64)
copier = threading.Thread(target=lambda: [cl.enqueue_copy(queue, buffer, numpy.zeros(8)) for _ in range(5000)])
copier.start()
while copier.is_alive():
    names = [f'NAME_{number}' for number in range(200)]
    os.environ.update(dict.fromkeys(names, '1'))
    [os.environ.pop(name) for name in names]
";
    Sandbox::new().run(&[], &[PYTHON, "-c", &format!("import sys; sys.setswitchinterval(1e-5)\n{SCRIPT}")]).passes();
}

#[test]
fn a_baseline_made_under_pytest_lets_its_test_pass() {
    let sandbox = with_tests();
    prints(
        &pytest(&sandbox, &["--wavegrind-args=--write-suppressions base.toml", "test_two.py"]).exits(1),
        &["2 passed"],
    );
    sandbox.write("wavegrind.toml", "version = 1\nsuppressions = 'base.toml'");
    prints(&pytest(&sandbox, &["test_two.py"]).exits(0), &["2 passed"]);
}

#[test]
fn tests_are_named_with_no_plug_in_too() {
    let outcome = with_tests().run(&[], &[PYTHON, "-m", "pytest", "test_two.py"]).exits(1);
    assert_eq!(outcome.findings()[0]["tests"], json!(["test_two.py::test_overrun"]));
}

#[test]
fn the_hosts_mistakes_are_told_apart_by_their_python_lines() {
    const SCRIPT: &str = "\
import contextlib, threading, pyopencl as cl
context = cl.create_some_context(interactive=False)
def größe(size):
    with contextlib.suppress(cl.Error):
        cl.Buffer(context, cl.mem_flags.READ_ONLY, size)
größe(0)
größe(0)
threading.Thread(target=lambda: größe(0)).start()
";
    let sandbox = Sandbox::new();
    let outcome = sandbox.write("数/a.py", SCRIPT).run(&[], &[PYTHON, "数/a.py"]).exits(1).says("--> 数/a.py:5:9");
    let frames = |finding: &Value| {
        let frame = |frame: &Value| format!("{} {}", frame["function"].as_str().unwrap(), frame["location"]["line"]);
        Vec::from_iter(finding["host_stack"].as_array().unwrap().iter().map(frame)).join(", ")
    };
    let stacks = Vec::from_iter(outcome.findings().iter().map(frames));
    assert_eq!(stacks, ["größe 5, <module> 6", "größe 5, <module> 7", "größe 5, <lambda> 8"]);
}
