//! The driver under a host that uses it hard.

use crate::support::{Outcome, Sandbox, WAVEGRIND};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

fn with_program() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/stress.c", &[]);
    (sandbox, program)
}

fn stress(way: &str) -> Outcome {
    let (sandbox, program) = with_program();
    sandbox.run(&["--threads", "2"], &[&program, way]).passes()
}

#[test]
fn eight_threads_with_small_stacks_build_launch_and_release_at_once() {
    let (sandbox, program) = with_program();
    for options in [["--threads", "2"], ["--trace", "t"]] {
        sandbox.run(&options, &[&program, "threads"]).passes();
    }
}

#[test]
fn parent_and_child_both_go_on_after_a_fork() {
    stress("fork");
}

#[test]
fn a_child_does_not_repeat_the_commands_that_its_parent_has_enqueued() {
    assert_eq!(stress("fork-early").stdout, "launch\n".repeat(20));
}

#[test]
fn a_signal_handler_can_exit_while_its_thread_waits() {
    let (sandbox, program) = with_program();
    // On a busy machine the thread may itself be in a launch, which then never ends.
    sandbox.run(&["--fail-on", "never"], &["timeout", "60", &program, "exit-in-handler"]).exits(0);
}

#[test]
fn a_program_can_exit_while_its_threads_are_at_work() {
    let (sandbox, program) = with_program();
    let outcome = sandbox.run(&["--trace", "t"], &[&program, "exit"]);
    // Whether the exit cuts off another thread's launch depends on timing. That is the only error allowed.
    let errors = Vec::from_iter(outcome.findings().iter().filter(|finding| finding["severity"] == "error"));
    match errors.len() {
        0 => outcome.exits(0),
        1 => outcome.exits(1).says("error[unchecked]: a launch never ran to its end"),
        _ => panic!("{}", outcome.stderr),
    };
    sandbox.wavegrind(&["trace", "commands", "t"]).exits(0);
}

#[test]
fn released_programs_leave_no_code_behind() {
    let grown: i64 = stress("300").stdout.trim_end_matches(" KiB\n").parse().unwrap();
    // A page of code for each would be 1200 KiB.
    assert!(grown < 1000, "{grown} KiB");
}

#[test]
fn a_host_without_memory_gets_errors() {
    let (sandbox, program) = with_program();
    for options in [&[][..], &["--trace", "t"]] {
        assert_eq!(sandbox.run(options, &[&program, "exhaust", "280"]).stdout, "survived\n");
    }
}

#[test]
fn a_compiler_without_room_fails_and_the_program_lives() {
    let (sandbox, program) = with_program();
    // A build's stack takes 256 MiB.
    for (step, room) in [("build", "258"), ("build", "280"), ("launch", "20"), ("launch", "40")] {
        let outcome = sandbox.run(&[], &[&program, "cramp", step, room]);
        assert_eq!(outcome.stdout, "survived\n", "{step} in {room} MiB");
        if step == "launch" {
            outcome.exits(125).says("cannot compile `k`");
        }
    }
}

/// Starts the tool, signals it or its group once it has printed a line, and checks on its temporary files.
fn interrupt(sandbox: &Sandbox, arguments: &[&str], signal: &str, whole_group: bool) -> Option<i32> {
    let temporary = tempfile::tempdir().unwrap();
    let folders =
        || Vec::from_iter(temporary.path().read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap()));
    let (lines, output) = std::io::pipe().unwrap();
    // The tool starts with no signal ignored, even if the tests run in the background.
    let mut tool = Command::new("env")
        .args(["--default-signal", WAVEGRIND])
        .args(arguments)
        .current_dir(sandbox.path(""))
        .env("TMPDIR", temporary.path())
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(output.try_clone().unwrap())
        .stderr(output)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(lines).lines();
    assert!(lines.any(|line| line.unwrap().contains("working")));
    let modes = Vec::from_iter(folders().iter().map(|folder| folder.permissions().mode() & 0o777));
    let kill = format!("kill -s {signal} -- {}{}", if whole_group { "-" } else { "" }, tool.id());
    Outcome::of(sandbox.command("sh").args(["-c", &kill])).exits(0);
    lines.for_each(drop);
    let status = tool.wait().unwrap().code();
    assert!(!modes.is_empty() && modes.iter().all(|&mode| mode == 0o700), "{arguments:?}: {modes:?}");
    assert!(folders().is_empty(), "{arguments:?} leaves files after SIG{signal}");
    status
}

#[test]
fn a_signal_leaves_the_report_and_the_trace_and_no_temporary_files() {
    let (sandbox, program) = with_program();
    sandbox.write("k.cl", "#warning working\nkernel void k(global int *p) { for (int i = 0; i < *p; i++) p[1]++; }");
    sandbox.write("k.toml", "version = 1\nsource = 'k.cl'\nglobal = 4000000000\nargs.p.values = [1000, 0]\n");
    for (signal, status, whole_group) in [("INT", 130, true), ("TERM", 143, false), ("HUP", 129, true)] {
        let files = ["--report", signal, "--trace", "t", "--trace-level", "commands"];
        for arguments in [[&["run"], &files[..], &[&program, "endless"]], [&["launch"], &files, &["k.toml"]]] {
            assert_eq!(interrupt(&sandbox, &arguments.concat(), signal, whole_group), Some(status));
            assert!(sandbox.read(signal).contains(&format!("by SIG{signal}")));
            sandbox.wavegrind(&["trace", "commands", "t"]).exits(0).says(&format!("by SIG{signal}"));
        }
    }
    for command in [&["profile"][..], &["diff", "--against", "emu:tahiti"]] {
        assert_eq!(interrupt(&sandbox, &[command, &["--", &program, "endless"]].concat(), "TERM", true), Some(125));
    }
}
