//! Green means checked: what escapes the checks fails the run, and `merge` and `replay` carry that on.

use crate::support::{Outcome, Sandbox, WAVEGRIND};
use serde_json::json;
use std::os::unix::fs::chown;

fn with_program() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/escapes.c", &[]);
    (sandbox, program)
}

/// Asserts that the run fails for one `unchecked` error with this text.
#[track_caller]
fn escapes(outcome: Outcome, text: &str) -> Outcome {
    let errors = Vec::from_iter(outcome.findings().iter().filter(|finding| finding["severity"] == "error"));
    let is_it = |finding: &serde_json::Value| {
        finding["kind"] == "unchecked" && finding["message"].as_str().unwrap().contains(text)
    };
    assert!(matches!(errors[..], [only] if is_it(only)), "expected `{text}` in:\n{}", outcome.stderr);
    outcome.exits(1)
}

#[test]
fn a_setback_fails_the_run_unless_a_kernel_follows() {
    let (sandbox, program) = with_program();
    let run = |steps: &[&str]| sandbox.run(&[], &[&[program.as_str()], steps].concat());
    escapes(run(&["no-build"]), "failed build: ").says("absent").says("escapes.c:");
    escapes(run(&["launch", "no-build"]), "failed build");
    escapes(run(&["no-build", "_exit"]), "failed build");
    escapes(run(&["bad-option"]), "-no-such-option");
    escapes(run(&["cpu"]).says("--device gfx906,cpu"), "no CPU device");
    for steps in [&["no-build", "bad-option", "cpu", "launch"][..], &["launch", "cpu"], &[]] {
        run(steps).passes();
    }
    escapes(sandbox.run(&[], &["sh", "-c", r#""$0" no-build; "$0" launch"#, &program]), "failed build");
    run(&["cpu", "no-build", "delegate"]).passes();
}

#[test]
fn it_is_a_finding_like_any_other() {
    let (sandbox, program) = with_program();
    let run = |options: &[&str], step| sandbox.run(options, &[&program, step]);
    escapes(run(&["--checks", "data-race", "--write-suppressions", "base.toml"], "no-build"), "failed build");
    run(&["--suppressions", "base.toml"], "no-build").passes().says("1 suppressed");
    escapes(run(&["--suppressions", "base.toml"], "bad-option"), "failed build");
    run(&["--fail-on", "never"], "no-build").exits(0).says("error[unchecked]");
    run(&["--checks", "none"], "no-build").passes().says("all checks are off");
}

#[test]
fn a_launch_that_never_ran_fails_the_run_unless_the_program_cancelled_it() {
    let (sandbox, program) = with_program();
    let run = |steps: &[&str]| sandbox.run(&[], &[&[program.as_str()], steps].concat());
    for steps in [&["hold", "_exit"][..], &["hold", "exit"], &["fork", "hold", "exit"]] {
        escapes(run(steps), "never ran");
    }
    run(&["hold", "cancel"]).passes();
    assert_eq!(run(&["launch", "exit"]).exits(0).report["launches"], 1);
    // The write before it may or may not start before the exit does.
    let late = run(&["hold-until-exit", "exit"]);
    if late.report["launches"] == 0 {
        escapes(late, "`twice` never ran");
    }
}

#[test]
fn a_filter_must_match() {
    let (sandbox, program) = with_program();
    let run = |filter| sandbox.run(&["--kernel", filter, "--trace", "run.trace"], &[&program, "launch"]);
    escapes(run(""), "matches no kernel");
    escapes(run("Twice"), "`Twice` matches no kernel");
    escapes(sandbox.reported("replay", &["run.trace"]), "`Twice`");
    sandbox.reported("replay", &["run.trace", "--kernel", "tw*"]).passes();
    run("other, twice").exits(0).says("warning: unchecked").says("`other`");
    assert_eq!(run("tw*").passes().says("only these kernels are checked: tw*").report["only_kernels"], json!(["tw*"]));
    escapes(sandbox.reported("replay", &["run.trace", "--kernel", "x"]), "`x`");
    let idle = sandbox.reported("replay", &["run.trace", "--kernel", "tw*", "--checks", "none"]).passes();
    assert!(!idle.stderr.contains("kernels are checked"), "{}", idle.stderr);
}

#[test]
fn a_child_is_checked_or_named() {
    let (sandbox, program) = with_program();
    let overrun = sandbox.compile("tests/hosts/overrun.c", &[]);
    let run = |script: &str| sandbox.run(&[], &["sh", "-c", &format!(r#""$0" launch; {script}"#), &program, &overrun]);
    run(r#"env -u WAVEGRIND_SESSION "$1""#).exits(1).says("error[out-of-bounds]");
    // It gets the system's driver.
    escapes(run(r#"env -i "$0" linger"#), "`escapes` has loaded another OpenCL driver");
    run("env -i sleep 0.2").passes();
    escapes(run("sleep 20 >/dev/null 2>&1 &"), "`sleep` outlives the run");
    let late = run(r#"(sleep 0.2; "$1") >/dev/null 2>&1 &"#).exits(1);
    assert!(late.findings().iter().any(|finding| finding["kind"] == "out-of-bounds" || finding["kind"] == "unchecked"));
}

#[test]
fn a_run_names_its_settings_and_obeys_only_its_users() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/overrun.c", &[]);
    sandbox.write("wavegrind.toml", "version = 1\nchecks = 'leak'");
    let own = sandbox.run(&[], &[&program]).passes().says("settings are from wavegrind.toml");
    let own = own.says("these checks are off: out-of-bounds, ");
    assert_eq!([&own.report["settings"][0], &own.report["checks_off"][0]], ["wavegrind.toml", "out-of-bounds"]);

    // Only root can give a file away. Anyone can link to one of root's.
    if chown(sandbox.path("wavegrind.toml"), Some(65534), None).is_ok() {
        sandbox.run(&["--config", "wavegrind.toml"], &[&program]).passes();
    } else {
        std::fs::remove_file(sandbox.path("wavegrind.toml")).unwrap();
        std::os::unix::fs::symlink("/etc/passwd", sandbox.path("wavegrind.toml")).unwrap();
    }
    sandbox.run(&[], &[&program]).exits(1).says("belongs to another user").says("error[out-of-bounds]");
}

#[test]
fn merge_never_passes_a_stale_report() {
    let (sandbox, program) = with_program();
    let failures: [&[&str]; 5] = [
        &["--device", "gfx9O6", "--", &program],
        &["--checks", "nonsense", "--", &program],
        &["--config", "absent.toml", "--", &program],
        &["--", "./absent"],
        &["--", "sh", "-c", "kill -KILL $PPID"],
    ];
    for arguments in failures {
        sandbox.wavegrind(&["run", "--report", "shard.json", &program, "launch"]).exits(0);
        sandbox.wavegrind(&["merge", "shard.json"]).exits(0);
        let mut run = sandbox.command(WAVEGRIND);
        // A killed run leaves its temporary folder.
        run.args(["run", "--report", "shard.json"]).args(arguments).env("TMPDIR", sandbox.path(""));
        assert_ne!(Outcome::of(&mut run).status, 0);
        sandbox.wavegrind(&["merge", "shard.json"]).exits(1);
    }
    sandbox.wavegrind(&["merge", "shard.json"]).says("shard.json is stale");
    let mut first = sandbox.command(WAVEGRIND);
    Outcome::of(
        first.args(["run", "--report", "new.json", "sh", "-c", "kill -KILL $PPID"]).env("TMPDIR", sandbox.path("")),
    );
    std::fs::rename(sandbox.path("new.json"), sandbox.path("uploaded.json")).unwrap();
    sandbox.wavegrind(&["merge", "uploaded.json"]).exits(1).says("has not ended");
    sandbox.wavegrind(&["run", "--report", "shard.json", &program, "launch"]).exits(0);
    sandbox.wavegrind(&["merge", "shard.json"]).exits(0);
}

#[test]
fn a_report_that_the_settings_name_is_not_left_stale_either() {
    let (sandbox, program) = with_program();
    for (mistake, option) in [("device = 'gfx9999'", "--threads=1"), ("", "--no-such-option")] {
        let settings = "version = 1\nreport = 'shard.json'\n";
        sandbox.write("wavegrind.toml", settings).wavegrind(&["run", &program, "launch"]).exits(0);
        sandbox.write("wavegrind.toml", format!("{settings}{mistake}"));
        sandbox.wavegrind(&["run", option, "--", &program, "launch"]).exits(125);
        sandbox.wavegrind(&["merge", "--no-config", "shard.json"]).exits(1);
    }
}

#[test]
fn merge_and_replay_carry_a_failure_on_a_warning() {
    let (sandbox, program) = with_program();
    let leak = |report, fail_on| {
        sandbox.wavegrind(&["run", "--report", report, "--trace", "run.trace", "--fail-on", fail_on, &program, "exit"])
    };
    leak("lax.json", "error").exits(0);
    sandbox.wavegrind(&["merge", "lax.json"]).exits(0);
    leak("strict.json", "warning").exits(1);
    sandbox.wavegrind(&["merge", "lax.json", "strict.json", "--report", "all.json"]).exits(1);
    sandbox.wavegrind(&["merge", "all.json"]).exits(1);
    sandbox.wavegrind(&["merge", "all.json", "--fail-on", "error"]).exits(0);
    sandbox.wavegrind(&["run", "--trace", "run.trace", "--fail-on", "warning", &program, "launch", "exit"]).exits(1);
    sandbox.wavegrind(&["replay", "run.trace"]).exits(1);
    sandbox.wavegrind(&["replay", "run.trace", "--fail-on", "error"]).exits(0);
}

#[test]
fn replay_fails_as_its_run_did() {
    let (sandbox, program) = with_program();
    let replay = |script: &str| {
        let _ = std::fs::remove_file(sandbox.path("run.trace"));
        sandbox.run(&["--trace", "run.trace"], &["sh", "-c", script, &program]);
        sandbox.reported("replay", &["run.trace"])
    };
    replay(r#""$0" launch"#).passes();
    replay(r#""$0" launch; exit 3"#).exits(1).says("exited with status 3");
    replay(r#""$0" launch; kill -SEGV $$"#).exits(1).says("killed by SIGSEGV");
    escapes(replay(r#""$0" launch no-build"#), "failed build");
    escapes(replay("true"), "has no command");
}
