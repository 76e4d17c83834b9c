//! Runs the commands of a `console` block.
//!
//! A command must end with status 0, unless a comment such as `# status 1` follows it. Each line that is shown below it
//! must be among those that it prints, in that order and with any indentation. `...` stands for any text. Stdout and
//! stderr each keep their own order: a program's output and the tool's findings come from two processes.

use crate::opengl::IN_SOFTWARE;
use crate::support::{Outcome, Sandbox, WAVEGRIND, repository};
use std::path::Path;
use wildmatch::WildMatch;

/// What a reader with a clone has at hand. They are copies, so that no command can change the repository.
pub fn copy_examples(sandbox: &Sandbox) {
    let folders = ["kernels", "scenarios", "traces", "tests/cases/case.h", "tests/hosts"];
    let mut copy = sandbox.command("cp");
    copy.current_dir(repository("")).args(["--recursive", "--parents"]).args(folders).arg(sandbox.path(""));
    Outcome::of(&mut copy).exits(0);
}

pub fn run(block: &str, sandbox: &Sandbox) -> Result<(), String> {
    let steps = block.strip_prefix("$ ").ok_or(format!("no command starts this block:\n{block}"))?;
    for step in steps.split("\n$ ") {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let status = command.split_once("# status ").map_or(0, |(_, status)| status.parse().unwrap());
        let Outcome { status: actual, stdout, stderr, .. } = shell(command, sandbox);
        if actual != status {
            return Err(format!("`{command}` ended with {actual}:\n{stdout}{stderr}"));
        }
        if let Some(line) = first_missing_line(shown, [&stdout, &stderr]) {
            return Err(format!("`{command}` did not print\n{line}\nbut\n{stdout}{stderr}"));
        }
    }
    Ok(())
}

/// Runs a line as for a user who has installed the wheel.
fn shell(line: &str, sandbox: &Sandbox) -> Outcome {
    let tool = Path::new(WAVEGRIND).parent().unwrap();
    let mut command = sandbox.command(IN_SOFTWARE[0]);
    command.args(&IN_SOFTWARE[1..]).args(["sh", "-c", line]);
    // Debian's Python is the one that has PyOpenCL.
    command.env("PATH", format!("{}:/usr/bin:{}", tool.display(), std::env::var("PATH").unwrap()));
    command.env("HOME", sandbox.path("home"));
    command.env("PYTHONPATH", repository("packaging/python"));
    command.env("PYTHONDONTWRITEBYTECODE", "1");
    command.env("PYTEST_PLUGINS", "wavegrind.pytest_plugin");
    command.env("Wavegrind_DIR", repository("packaging/cmake"));
    Outcome::of(&mut command)
}

fn first_missing_line<'a>(shown: &'a str, streams: [&str; 2]) -> Option<&'a str> {
    let mut unread = streams.map(str::lines);
    shown.lines().filter(|line| !matches!(line.trim(), "" | "...")).find(|line| {
        let pattern = WildMatch::new(&line.trim().replace("...", "*"));
        !unread.iter_mut().any(|stream| {
            let position = stream.clone().position(|candidate| pattern.matches(candidate.trim()));
            position.and_then(|position| stream.nth(position)).is_some()
        })
    })
}

#[test]
fn a_wrong_status_line_or_order_is_noticed() {
    let sandbox = Sandbox::new();
    assert_eq!(run("$ seq 11 13\n11\n...\n...3\n$ false    # status 1\n", &sandbox), Ok(()));
    assert_eq!(run("$ echo out; echo error >&2\nerror\nout\n", &sandbox), Ok(()));
    for wrong in ["$ false\n", "$ true    # status 1\n", "$ seq 3\n4\n", "$ seq 3\n2\n1\n"] {
        assert!(run(wrong, &sandbox).is_err(), "{wrong}");
    }
}
