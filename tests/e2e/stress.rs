//! The driver under a host that uses it hard.

use crate::support::Sandbox;

fn stress(way: &str) {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/stress.c", &["-pthread"]);
    sandbox.run(&["--threads", "2"], &[&program, way]).passes();
}

#[test]
fn eight_threads_with_small_stacks_build_launch_and_release_at_once() {
    stress("threads");
}

#[test]
fn parent_and_child_both_go_on_after_a_fork() {
    stress("fork");
}
