//! The program's process stays its own: its signals, its floating-point mode and its threads.

use crate::support::{Outcome, Sandbox};

/// Builds the program, and returns a function that runs a test of it.
fn program() -> impl Fn(&str) -> Outcome {
    let sandbox = Sandbox::new();
    let path = sandbox.compile("tests/hosts/api/process.c", &[]);
    move |test| sandbox.run(&["--threads", "2"], &[&path, test])
}

#[test]
fn our_threads_take_none_of_the_programs_signals() {
    let run = program();
    run("collects_signals").passes();
    run("callback_mask").passes();
}

#[test]
fn our_threads_are_told_from_the_programs() {
    let run = program();
    for test in ["waits_for_ever", "waits_for_ever_in_a_child"] {
        run(test).exits(1).says("error[hang]: clWaitForEvents waits for a user event");
    }
    run("thread_from_a_callback").passes();
    assert_eq!(run("ends_with_its_last_thread").passes().stdout, "flushed at exit\n");
}

#[test]
fn a_call_neither_uses_nor_changes_the_state_of_its_thread() {
    let run = program();
    for test in ["float_modes", "float_mode_in_a_callback", "cancelled"] {
        run(test).passes();
    }
}

#[test]
fn only_the_programs_own_output_raises_signals() {
    let run = program();
    assert_eq!(run("no_room_for_a_finding").exits(125).stdout, "alive\n");
    run("prints_to_nobody").exits(128 + libc::SIGPIPE);
}
