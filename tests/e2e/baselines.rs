//! A baseline hides just what it lists, wherever that moves.

use crate::support::{Outcome, Sandbox, WAVEGRIND};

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
fn a_run_keeps_the_rules_that_it_has_not_looked_for() {
    let sandbox = Sandbox::new();
    for narrowed in [["--except-kernel", "k"], ["--checks", "overflow"]] {
        let options = [&narrowed[..], &["--suppressions", "base.toml", "--write-suppressions", "base.toml"]].concat();
        let outcome = launch(sandbox.write("base.toml", BASELINE), KERNEL, 1, &options).passes();
        assert!(!outcome.stderr.contains(" in k ("), "{}", outcome.stderr);
        assert_eq!(sandbox.read("base.toml").matches("kernel = ").count(), BASELINE.matches("kernel = ").count());
    }
}

#[test]
fn a_merge_keeps_the_rule_of_an_allowed_findings_twin() {
    let sandbox = Sandbox::new();
    let source = KERNEL.replace("\n}", "\n    b[i] = get(a, i + shift); // wavegrind: allow out-of-bounds\n}");
    launch(&sandbox, &source, 1, &["--write-suppressions", "base.toml"]).exits(1);
    let baseline = sandbox.read("base.toml");
    sandbox.wavegrind(&["launch", "k.toml", "--suppressions", "base.toml", "--report", "shard.json"]).exits(0);
    sandbox.wavegrind(&["merge", "shard.json", "--write-suppressions", "base.toml"]).exits(0);
    assert_eq!(sandbox.read("base.toml"), baseline);
}

#[test]
fn a_comment_between_two_rules_stays_with_either() {
    let sandbox = Sandbox::new();
    sandbox.write("base.toml", format!("version = 1\n{OVERRUN}\n# between\n[[suppress]]\nkernel = 'old'\n"));
    launch(&sandbox, KERNEL, 1, &["--write-suppressions", "base.toml"]).exits(1);
    let new = sandbox.read("base.toml");
    assert!(new.contains(&format!("{OVERRUN}\n# between\n")) && !new.contains("old"), "{new}");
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

/// Of the overrun in `KERNEL`.
const OVERRUN: &str =
    "[[suppress]]\nkind = 'out-of-bounds'   # not the race\nreason = \"\"\"\nthe halo is # padding\"\"\"";

#[test]
fn renewing_keeps_the_reasons_and_comments_of_the_rules_that_stay() {
    let sandbox = Sandbox::new();
    let head = "# Known findings.\nversion = 1 # of the format\n\n# --- Blur ---\n";
    let gone = "\n# Mended long ago.\n[[suppress]]\nkernel = 'old'\n# Really.\n";
    let stays = format!("\n# See the design.\n{OVERRUN} # beside\n# under\n\n# The end.\n");
    let old = format!("\u{feff}{head}{gone}{stays}").replace('\n', "\r\n");
    for options in [
        &["--suppressions", "base.toml", "--write-suppressions", "base.toml"][..],
        &["--write-suppressions", "base.toml"],
    ] {
        launch(sandbox.write("base.toml", &old), KERNEL, 1, options).exits(1);
        let new = sandbox.read("base.toml");
        let added = new.strip_prefix(&format!("{head}{stays}")).unwrap_or_else(|| panic!("{new}"));
        assert!(added.starts_with("\n# tile[i] = get(a, i + shift);\n[[suppress]]\nkind = \"data-race\""), "{new}");
        launch(&sandbox, KERNEL, 1, &["--suppressions", "base.toml", "--write-suppressions", "copy.toml"]).passes();
        assert_eq!(sandbox.read("copy.toml"), new);
    }
}

#[test]
fn renewing_takes_inline_rules_and_drops_absolute_paths() {
    let sandbox = Sandbox::new();
    let path = sandbox.path("k.cl").canonicalize().unwrap_or_else(|_| sandbox.path("k.cl"));
    let rules = format!(
        "  # above\n  {{ kind = 'data-race', reason = 'one' }}, # beside\n  {{ file = {path:?}, reason = 'two' }},"
    );
    sandbox.write("base.toml", format!("suppress = [\n{rules}\n]\nversion = 1\n"));
    launch(&sandbox, KERNEL, 1, &[]);
    // From another folder, the kernel's path is absolute.
    let mut renew = sandbox.command(WAVEGRIND);
    renew.current_dir(sandbox.write("build/empty", "").path("build"));
    Outcome::of(renew.args(["launch", "--write-suppressions", "../base.toml"]).arg(sandbox.path("k.toml"))).exits(1);
    let new = sandbox.read("base.toml");
    assert!(new.contains("# above\n[[suppress]]\nkind = \"data-race\"\nreason = \"one\" # beside\n"), "{new}");
    assert!(new.contains("reason = \"two\"") && !new.contains('/'), "{new}");
    launch(&sandbox, KERNEL, 1, &["--suppressions", "base.toml"]).passes();
}

#[test]
fn a_baseline_with_a_typing_error_is_not_written_over() {
    let sandbox = Sandbox::new();
    let old = "version = 1\n[[suppress]]\nkernal = 'k'\nreason = 'an hour of thought'\n";
    launch(sandbox.write("base.toml", old), KERNEL, 1, &["--write-suppressions", "base.toml"])
        .exits(125)
        .says("base.toml:3");
    assert_eq!(sandbox.read("base.toml"), old);
}

#[test]
fn rules_that_match_nothing_in_any_shard_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", format!("version = 1\n[[suppress]]\nkernel = 'old'\nline = 4\n{OVERRUN}"));
    let unused = "the rule at s.toml:2 matched nothing: any finding in old on line 4";
    for (shift, report, count) in [(0, "a.json", 2), (1, "b.json", 1)] {
        let outcome = launch(&sandbox, KERNEL, shift, &["--suppressions", "s.toml"]).says(unused);
        assert_eq!(outcome.report["unused_rules"].as_array().unwrap().len(), count);
        sandbox.write(report, sandbox.read("report.json"));
    }
    for options in [&[][..], &["--suppressions", "s.toml"]] {
        let merged = sandbox.wavegrind(&[&["merge", "a.json", "b.json"], options].concat()).says(unused);
        assert!(!merged.stderr.contains("s.toml:5"), "{}", merged.stderr);
    }
}

#[test]
fn every_command_honours_baselines_comments_and_excepted_kernels() {
    const STORE: &str = "kernel void k(global int *p, int x) {\n    p[0] = 7;\n    x += p[x];\n}\n";
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/source.c", &[]);
    let commented = STORE.replace("p[x];", "p[x]; // wavegrind: allow out-of-bounds");
    sandbox.write("s.toml", format!("version = 1\n{OVERRUN}"));
    for (source, options, is_hidden) in [
        (STORE, "--no-config", false),
        (STORE, "--suppressions s.toml", true),
        (STORE, "--except-kernel k", true),
        (&commented, "--no-config", true),
    ] {
        sandbox.write("k.cl", source).run(&["--trace", "run.trace"], &[&program, "k.cl"]);
        for command in [
            "run OPTIONS -- ./source k.cl",
            "replay OPTIONS run.trace",
            "explore OPTIONS run.trace",
            "profile --checks all OPTIONS -- ./source k.cl",
            "diff --against emu:gfx906 OPTIONS -- ./source k.cl",
            "debug --batch --ex i\tfindings OPTIONS -- ./source k.cl",
            "debug --batch --ex i\tfindings OPTIONS run.trace",
        ] {
            let line = command.replace("OPTIONS", options);
            let outcome = sandbox.wavegrind(&Vec::from_iter(line.split(' ')));
            let is_shown = (outcome.stdout + &outcome.stderr).contains("past the end");
            assert_eq!(is_shown, !is_hidden, "{line}\n{}", outcome.stderr);
            let compares_no_kernel = line.starts_with("diff") && line.contains("--except-kernel");
            assert!(!is_hidden || outcome.status == i32::from(compares_no_kernel), "{line}\n{}", outcome.stderr);
        }
    }
    sandbox.write("k.cl", STORE).write("wavegrind.toml", "version = 1\nexcept-kernel = 'k*'");
    sandbox.run(&["--trace", "run.trace"], &[&program, "k.cl"]).passes().says("these kernels are not checked: k*");
    sandbox.reported("replay", &["--no-config", "run.trace"]).passes().says("these kernels are not checked: k*");
}
