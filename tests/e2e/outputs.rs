//! Every command writes only what was named, and keeps the old file until a whole new one is ready.

use crate::support::{Outcome, Sandbox, WAVEGRIND};
use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

const SOURCE: &str = "kernel void blur(global int *a) { a[get_global_id(0)] *= 3; }\n";
const LAUNCH: &str = "version = 1\nsource = 'blur.cl'\nglobal = 4\nargs.a.values = [1, 2, 3, 4]\n";

/// With a launch file, its trace and its report, and the program `escapes`.
fn with_files() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("tests/hosts/escapes.c", &[]);
    sandbox.write("blur.cl", SOURCE).write("case.toml", LAUNCH).write("script.sh", "./escapes launch");
    sandbox.wavegrind(&["launch", "case.toml", "--trace", "run.trace", "--report", "shard.json"]).exits(0);
    sandbox
}

fn contents(sandbox: &Sandbox) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = walkdir::WalkDir::new(sandbox.path("")).into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.is_file()).map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// Asserts that a command line ends with 125 and this message, and changes no file.
#[track_caller]
fn changes_nothing(sandbox: &Sandbox, line: &str, message: &str) {
    let before = contents(sandbox);
    sandbox.wavegrind(&Vec::from_iter(line.split(' '))).exits(125).says(message);
    assert!(contents(sandbox) == before, "`{line}` changed a file");
}

#[test]
fn an_output_that_is_anything_else_is_refused() {
    let sandbox = with_files();
    sandbox.write("card.toml", include_str!("../fixtures/profile-v1.toml")).write("rules.toml", "version = 1");
    sandbox.write("settings.toml", "version = 1").write("other.json", sandbox.read("shard.json"));
    symlink("case.toml", sandbox.path("link")).unwrap();
    fs::hard_link(sandbox.path("case.toml"), sandbox.path("twin")).unwrap();
    for line in [
        "run --trace escapes -- ./escapes",
        "run --trace ./escapes launch",
        "run --report ./escapes launch",
        "run --junit script.sh -- sh script.sh",
        "run --sarif blur.cl -- ./escapes --source=blur.cl",
        "run --junit results.xml -- ./escapes results.xml",
        "run --trace new --report ./new -- ./escapes",
        "run --sarif shard.json --report shard.json -- ./escapes",
        "run --report card.toml --device ./card.toml -- ./escapes",
        "run --report rules.toml --suppressions rules.toml -- ./escapes",
        "run --trace settings.toml --config settings.toml -- ./escapes",
        "launch --trace case.toml case.toml",
        "launch --report link case.toml",
        "launch --write-suppressions twin case.toml",
        "launch --report blur.cl case.toml",
        "launch --trace blur.cl case.toml",
        "replay --report run.trace run.trace",
        "replay --report run.trace other.trace",
        "profile --report run.trace run.trace",
        "diff --reproducer run.trace run.trace run.trace",
        "diff --against emu:gfx906 --trace escapes -- ./escapes",
        "trace export run.trace --output run.trace",
        "merge --report shard.json shard.json",
        "merge --report other.json shard.json",
        "merge --junit other.json shard.json",
    ] {
        changes_nothing(&sandbox, line, "write to another file");
    }
}

#[test]
fn a_run_that_does_not_take_place_costs_no_file() {
    let sandbox = with_files();
    sandbox.write("base.toml", "version = 1\n# reviewed\n").write("notes.txt", "mine");
    let outputs = "--trace run.trace --write-suppressions base.toml --report notes.txt";
    changes_nothing(&sandbox, &format!("run {outputs} -- ./absent"), "cannot start");
    changes_nothing(&sandbox, &format!("run {outputs} -- true"), "never reached");
    changes_nothing(&sandbox, &format!("launch {outputs} absent.toml"), "absent.toml");
    changes_nothing(&sandbox, "run --report notes.txt --no-such-option", "unexpected argument");
    changes_nothing(&sandbox, "trace export run.trace --buffer absent --output notes.txt", "absent");
}

#[test]
fn a_killed_run_leaves_the_old_trace_and_its_own() {
    let sandbox = with_files();
    let kill = |trace| {
        let mut run = sandbox.command(WAVEGRIND);
        run.args(["run", "--trace", trace, "sh", "-c", "./escapes launch; kill -KILL $PPID"]);
        Outcome::of(run.env("TMPDIR", sandbox.path("")))
    };
    let commands = |trace| sandbox.wavegrind(&["trace", "commands", trace]).exits(0);
    kill("run.trace");
    assert!(commands("run.trace").says("run.trace.partial").stdout.contains("blur"));
    assert!(commands("run.trace.partial").says("truncated").stdout.contains("twice"));
    kill("new.trace");
    assert!(commands("new.trace").says("truncated").stdout.contains("twice"));
}

#[test]
fn two_runs_with_one_trace_do_not_mix() {
    let sandbox = with_files();
    let script = r#"./escapes launch; "$0" launch --trace same.trace case.toml; ./escapes launch"#;
    sandbox.wavegrind(&["run", "--trace", "same.trace", "sh", "-c", script, WAVEGRIND]).exits(0);
    sandbox.wavegrind(&["replay", "same.trace"]).exits(0).says("in 2 launches");
    assert!(!contents(&sandbox).keys().any(|path| path.extension() == Some("partial".as_ref())));
}

#[test]
fn a_settings_file_writes_only_under_its_folder() {
    let sandbox = with_files();
    sandbox.write("notes.txt", "mine").write("checkout/wavegrind.toml", "");
    symlink("..", sandbox.path("checkout/up")).unwrap();
    symlink("../new.txt", sandbox.path("checkout/dangling")).unwrap();
    let absolute = sandbox.path("notes.txt");
    for path in ["../notes.txt", "new/../../notes.txt", "up/notes.txt", "dangling", absolute.to_str().unwrap()] {
        sandbox.write("checkout/wavegrind.toml", format!("version = 1\nreport = '{path}'"));
        changes_nothing(&sandbox, "replay run.trace --config checkout/wavegrind.toml", "only under its own folder");
    }
    sandbox.wavegrind(&["replay", "run.trace", "--config", "checkout/wavegrind.toml", "--report", "ok.json"]).exits(0);
}

#[test]
fn an_exported_launch_replaces_nothing_beside_it() {
    let sandbox = with_files();
    sandbox.write("blur.cl", "// a week of work").write("blur.a.bin", "mine");
    let export = || sandbox.wavegrind(&["trace", "export", "run.trace", "--command", "2", "--output", "blur.toml"]);
    export().exits(0);
    assert_eq!([sandbox.read("blur.cl"), sandbox.read("blur.a.bin")], ["// a week of work", "mine"]);
    sandbox.reported("launch", &["blur.toml"]).passes();
    let before = contents(&sandbox);
    export().exits(0);
    assert!(contents(&sandbox) == before);
}

#[test]
fn links_modes_and_streams_are_respected() {
    let sandbox = with_files();
    sandbox.write("kept/private.json", "old");
    fs::set_permissions(sandbox.path("kept/private.json"), Permissions::from_mode(0o600)).unwrap();
    symlink("kept/private.json", sandbox.path("link.json")).unwrap();
    let options = ["--report", "link.json", "--sarif", "/dev/null", "--junit", "/dev/stdout"];
    let outcome = sandbox.wavegrind(&[&["launch", "case.toml"][..], &options].concat()).exits(0);
    assert!(outcome.stdout.contains("<testsuites"));
    assert!(sandbox.path("link.json").is_symlink() && sandbox.read("kept/private.json").contains("launches"));
    assert_eq!(sandbox.path("kept/private.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
