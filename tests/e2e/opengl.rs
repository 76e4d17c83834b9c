//! Sharing with OpenGL, through Mesa's software driver.

use crate::support::{Outcome, Sandbox};

pub const LIBRARIES: [&str; 2] = ["-lEGL", "-lGL"];

/// Starts a command line that leaves the machine's own graphics drivers out.
pub const IN_SOFTWARE: [&str; 2] = ["env", "LIBGL_ALWAYS_SOFTWARE=1"];

fn with_program() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/opengl.c", &[&LIBRARIES[..], &["-lX11"]].concat());
    (sandbox, program)
}

fn run(test: &str) -> Outcome {
    let (sandbox, program) = with_program();
    sandbox.run(&[], &[&IN_SOFTWARE[..], &[&program, test, "gl"]].concat())
}

#[test]
fn buffers_and_textures_go_both_ways_and_replay_without_opengl() {
    let (sandbox, program) = with_program();
    for (system, options) in [("gl", ["--trace", "run.trace"]), ("es", ["--schedule", "reverse"])] {
        sandbox.run(&options, &[&IN_SOFTWARE[..], &[&program, "correct", system]].concat()).passes();
    }
    sandbox.reported("replay", &["run.trace"]).passes();
}

#[test]
fn a_context_may_come_from_glx() {
    let (sandbox, program) = with_program();
    let tool = [crate::support::WAVEGRIND, "run", "--fail-on", "warning", "--", &program, "correct", "glx"];
    Outcome::of(sandbox.command("xvfb-run").arg("--auto-servernum").args(IN_SOFTWARE).args(tool)).exits(0);
}

#[test]
fn what_cannot_be_shared_is_refused_with_its_cause() {
    let causes = [
        "buffer 99 does not exist",
        "target 0x9100 is not supported",
        "was made for another target",
        "has no level 1",
        "internal format 0x8051",
        "multisample renderbuffer is not supported",
        "had 256 bytes when it was shared, and now has 4",
        "not made from an OpenGL context",
        "CL_GL_CONTEXT_KHR is NULL",
    ];
    causes.into_iter().fold(run("refusals").exits(1), Outcome::says);
}

#[test]
fn an_object_belongs_to_one_side_at_a_time() {
    let outcome = run("mistakes").exits(1);
    let mut messages = Vec::from_iter(outcome.findings().iter().map(|finding| finding["message"].as_str().unwrap()));
    messages.sort_unstable();
    let expected = [
        "OpenGL buffer 1 has been changed through OpenGL while OpenCL has it acquired",
        "OpenGL buffer 1 is acquired again, with no release between",
        "OpenGL buffer 1 is acquired, and never released",
        "clEnqueueReadBuffer uses OpenGL buffer 1, which is not acquired",
        "kernel `k` uses OpenGL buffer 1, which is not acquired",
    ];
    assert_eq!(messages, expected);
}
