//! A baseline hides just what it lists, wherever that moves.

use crate::support::{Outcome, Sandbox};

/// Of `KERNEL`, and of `mistakes empty first`. Users have stored such files, so it is never changed.
const BASELINE: &str = include_str!("../fixtures/baseline-v1.toml");

/// With an overrun, and a race between the store and the first load.
const KERNEL: &str = "\
int get(global int *from, int at) { return from[at]; }
kernel void k(global int *a, global int *b, int shift, local int *tile) {
    int i = get_global_id(0);
    tile[i] = 0;
    barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
    tile[i] = get(a, i + shift);
    b[i] = tile[127 - i];
    barrier(CLK_LOCAL_MEM_FENCE);
}
";

fn launch(sandbox: &Sandbox, source: &str, shift: i32, options: &[&str]) -> Outcome {
    let arguments = format!("a = {{ count = 128, fill = 1 }}\nb = {{ count = 128, fill = 1 }}\nshift = {shift}");
    let file =
        format!("version = 1\nsource = 'k.cl'\nglobal = 128\nlocal = 128\n[args]\ntile.count = 128\n{arguments}");
    sandbox.write("k.cl", source).write("k.toml", file).reported("launch", &[&["k.toml"], options].concat())
}

/// The kinds that the stored baseline does not hide.
fn new_kinds(source: &str, shift: i32) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("base.toml", BASELINE);
    let outcome = launch(&sandbox, source, shift, &["--suppressions", "base.toml"]);
    outcome.findings().iter().map(|finding| finding["kind"].as_str().unwrap().into()).collect()
}

#[test]
fn known_findings_stay_hidden_when_their_lines_move() {
    let generated = format!("#define N 4\nint other(int x) {{ return x; }}\n{KERNEL}");
    let reformatted = KERNEL.replace("get(a, i + shift)", "get( a, /* next */\r\n\t\ti+shift )");
    let longer = KERNEL.replace("    tile[i] = get", "    b[i] = 0;\n    tile[i] = get");
    for source in [KERNEL, &generated, &reformatted, &longer, &KERNEL.replace('\n', " ")] {
        assert_eq!(new_kinds(source, 1), [""; 0], "{source}");
    }
    assert_eq!(new_kinds(KERNEL, 7), [""; 0]);
}

#[test]
fn another_bug_in_the_same_place_is_new() {
    let before_barrier = |statement: &str| KERNEL.replace("127 - i];", &format!("127 - i];\n    {statement}"));
    let after_barrier = |statement: &str| KERNEL.replace("\n}", &format!("\n    {statement}\n}}"));
    // The other side of the buffer, another statement on the line, and another caller of the function.
    assert_eq!(new_kinds(KERNEL, -1), ["out-of-bounds"]);
    assert_eq!(new_kinds(&KERNEL.replace("from[at]", "from[at + 1]"), 1), ["out-of-bounds"]);
    assert_eq!(new_kinds(&after_barrier("tile[i] = get(a, i + 2);"), 1), ["out-of-bounds"]);
    // A copy of the known statement, and another access that races with the known store.
    assert_eq!(new_kinds(&after_barrier("tile[i] = get(a, i + shift);"), 1), ["out-of-bounds"]);
    assert_eq!(new_kinds(&before_barrier("b[i] += tile[(i + 64) % 128];"), 1), ["data-race"]);
}

#[test]
fn statements_in_macros_and_under_conditions_are_told_apart_too() {
    const TEMPLATE: &str = "\
#ifdef WIDE
long twice(long x) {
#else
int twice(int x) {
#endif
    return 2 * x;
}
#define DEFINE(name) kernel void name(global int *a, global int *b, int shift, local int *tile) { \\
    int i = get_global_id(0) + shift; \\
    b[i - shift] = a[i]; \\
}
DEFINE(k)
";
    let sandbox = Sandbox::new();
    launch(&sandbox, TEMPLATE, 1, &["--write-suppressions", "base.toml"]).exits(1);
    let run = |source: String| launch(&sandbox, &source, 1, &["--suppressions", "base.toml"]);
    run(TEMPLATE.replace("DEFINE(k)", "#define NOTHING(x)\nNOTHING(1)\nDEFINE(k)\nNOTHING(2)")).passes();
    run(TEMPLATE.replace("a[i]; ", "a[i]; i += 1000; b[i - 1000 - shift] += a[i];")).exits(1).says("1 suppressed");
}

#[test]
fn a_run_that_fails_drops_no_rule() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/mistakes.c", &[]);
    let rules_after = |script: &str| {
        sandbox.run(&["--write-suppressions", "base.toml"], &["sh", "-c", script, &program]);
        sandbox.read("base.toml").matches("fingerprint").count()
    };
    assert_eq!(rules_after(r#""$0" empty first; exit 2"#), 2);
    assert_eq!(rules_after(r#""$0" empty; exit 2"#), 2);
    assert_eq!(rules_after(r#""$0" empty first second; exit 2"#), 3);
    assert_eq!(rules_after(r#""$0" empty"#), 1);
}

#[test]
fn the_hosts_mistakes_are_told_apart_by_their_rule_and_their_statement() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/mistakes.c", &[]);
    sandbox.write("base.toml", BASELINE);
    let run = |names: &[&str]| sandbox.run(&["--suppressions", "base.toml"], &[&[program.as_str()], names].concat());
    run(&["first", "empty", "empty"]).passes().says("2 suppressed");
    run(&["empty", "no-pointer"]).exits(1).says("1 error, 0 warnings, 1 suppressed");
    run(&["empty", "other-caller"]).exits(1).says("1 error, 0 warnings, 1 suppressed");
    run(&["first", "second"]).exits(1).says("1 error, 0 warnings, 1 suppressed");
}

#[test]
fn one_baseline_serves_run_replay_and_merge() {
    let sandbox = Sandbox::new();
    let programs = ["mistakes", "overrun"].map(|name| sandbox.compile(&format!("tests/hosts/{name}.c"), &[]));
    let options = ["--report", "shard.json", "--trace", "run.trace", "--write-suppressions", "base.toml"];
    let script = ["sh", "-c", r#""$0" empty first second; "$1""#, &programs[0], &programs[1]];
    sandbox.wavegrind(&[&["run"][..], &options, &script].concat()).exits(1);
    sandbox.reported("replay", &["run.trace", "--suppressions", "base.toml"]).passes();
    sandbox.wavegrind(&["merge", "shard.json", "--suppressions", "base.toml"]).exits(0).says("4 suppressed");
    sandbox.wavegrind(&["merge", "shard.json", "--write-suppressions", "merged.toml"]).exits(1);
    assert_eq!(sandbox.read("merged.toml"), sandbox.read("base.toml"));
}

#[test]
fn a_rule_hides_what_agrees_with_all_its_keys() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void blur(global int *a) {\n    a[1] = 0;\n}\n");
    sandbox.write("k.toml", "version = 1\nsource = 'k.cl'\nglobal = 1\nargs.a = { count = 1 }");
    for (rule, status) in [
        ("kernel = 'blur'", 0),
        ("kernel = 'bl*'", 0),
        ("kernel = 'blu'", 1),
        ("line = 2", 0),
        ("kernel = 'blur', line = 2", 0),
        ("kernel = 'b?ur', line = 2", 0),
        ("kernel = 'blur', line = 1", 1),
        ("kernel = 'blur', kind = 'hang'", 1),
    ] {
        sandbox.write("s.toml", format!("version = 1\nsuppress = [{{ {rule} }}]"));
        let outcome = sandbox.wavegrind(&["launch", "--suppressions", "s.toml", "k.toml"]);
        assert_eq!(outcome.status, status, "{rule}\n{}", outcome.stderr);
    }
}
