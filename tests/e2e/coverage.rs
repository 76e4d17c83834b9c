//! Which kernels and lines a run has reached.

use crate::support::{Outcome, Sandbox};

/// With a branch that becomes a select, an early return, a loop that lanes finish alone, a macro and an idle kernel.
const SOURCE: &str = "\
#define TWICE(x) do { x *= 2; } while (0)
int clamped(int value) {
    if (value > 1000)
        value = 1000;
    return value;
}
kernel void k(global int *next, int mode) {
    int i = get_global_id(0), steps = 0;
    if (mode == 2)
        return;
    for (int at = i; at > 0; at = next[at]) {
        if (steps == 62)
            steps += mode;
        if (steps == 900)
            break;
        steps++;
    }
    if (mode == 1)
        TWICE(steps);
    next[64 + i] = clamped(steps);
}
kernel void idle(global int *a) {
    a[0] = 1;
}
";

fn launch(sandbox: &Sandbox, mode: i32, options: &[&str]) -> Outcome {
    let next = Vec::from_iter((0..128).map(|at| at - 1));
    let file = format!(
        "version = 1\nsource = 'k.cl'\nkernel = 'k'\nglobal = 64\nargs.mode = {mode}\nargs.next.values = {next:?}"
    );
    sandbox.write("k.cl", SOURCE).write("k.toml", file).wavegrind(&[&["launch", "k.toml"], options].concat())
}

fn missed(lcov: &str) -> Vec<u32> {
    lcov.lines().filter_map(|line| line.strip_prefix("DA:")?.strip_suffix(",0")?.parse().ok()).collect()
}

#[test]
fn the_summary_and_the_lcov_file_have_what_never_ran() {
    let sandbox = Sandbox::new();
    launch(&sandbox, 0, &[]).exits(0).says("1 of 2 kernels ran; built and never launched: idle");
    launch(&sandbox, 0, &["--coverage", "lines.info"])
        .exits(0)
        .says("13 of 19 kernel lines ran (68%)")
        .says("lines that never ran in k.cl: 4, 10, 15, 19, 22-23");
    let lcov = sandbox.read("lines.info");
    assert_eq!(missed(&lcov), [4, 10, 15, 19, 22, 23]);
    assert!(
        lcov.contains("SF:k.cl\n") && lcov.contains("FN:22,idle\n") && lcov.contains("FNDA:0,idle\nFNDA:1,k\n"),
        "{lcov}"
    );
}

#[test]
fn shards_merge_and_a_replay_gives_the_same() {
    let sandbox = Sandbox::new();
    launch(&sandbox, 1, &["--coverage", "1.info", "--report", "1.json", "--trace", "1.trace"]).exits(0);
    launch(&sandbox, 2, &["--coverage", "2.info", "--report", "2.json"]).exits(0);
    sandbox.wavegrind(&["merge", "1.json", "2.json", "--coverage", "all.info"]).exits(0).says("k.cl: 4, 15, 22-23");
    assert_eq!(missed(&sandbox.read("all.info")), [4, 15, 22, 23]);
    sandbox.wavegrind(&["replay", "1.trace", "--coverage", "replayed.info"]).exits(0);
    assert_eq!(sandbox.read("replayed.info"), sandbox.read("1.info"));

    launch(&sandbox, 0, &["--report", "0.json"]).exits(0);
    sandbox.wavegrind(&["merge", "0.json", "1.json"]).exits(0).says("1 of 2 kernels ran");
    sandbox
        .wavegrind(&["merge", "0.json", "1.json", "--coverage", "all.info"])
        .exits(125)
        .says("0.json does not say which lines");
    assert_eq!(sandbox.read("all.info"), "TN:wavegrind\n");
}

#[test]
fn a_line_under_a_constant_condition_is_missed() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k(global int *a) {\n    if (1 == 2)\n        a[9] = 1;\n    a[0] = 1;\n}\n");
    sandbox.write("k.toml", "version = 1\nsource = 'k.cl'\nglobal = 1\nargs.a.count = 1");
    sandbox.wavegrind(&["launch", "k.toml", "--coverage", "lines.info"]).exits(0).says("never ran in k.cl: 3\n");
}

#[test]
fn a_failed_build_is_named_although_the_run_passes() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/escapes.c", &[]);
    let outcome = sandbox.run(&[], &[&program, "no-build", "launch"]).passes().says("1 program failed to build: ");
    assert_eq!(outcome.report["coverage"]["failed_builds"].as_array().unwrap().len(), 1);
}

#[test]
fn genhtml_opens_headers_and_generated_sources_also_after_a_merge_elsewhere() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/source.c", &[]);
    let source =
        "#include \"one.h\"\n#line 70 \"nowhere.cl\"\nkernel void k(global int *p, int x) {\n    p[0] = one();\n}\n";
    sandbox.write("my headers/one.h", "int one(void) {\n    return 1;\n}\n").write("generated.bin", source);
    sandbox.run(&["--coverage", "lines.info"], &[&program, "generated.bin"]).passes().says("4 of 4 kernel lines ran");
    std::fs::remove_dir_all(sandbox.path("lines.info.sources")).unwrap();
    sandbox.wavegrind(&["merge", "report.json", "--coverage", "all.info"]).exits(0);
    let lcov = sandbox.read("all.info");
    let files = Vec::from_iter(lcov.lines().filter_map(|line| line.strip_prefix("SF:")));
    assert_eq!((files[0], sandbox.read(files[1]).as_str()), ("my headers/one.h", source));
    let opened = Outcome::of(sandbox.command("genhtml").args(["all.info", "--output-directory", "html"])).exits(0);
    assert!(opened.stdout.contains("4 of 4 lines"), "{}", opened.stdout);

    sandbox.write("report.json", sandbox.read("report.json").replace("\"source-", "\"../source-"));
    sandbox
        .wavegrind(&["merge", "report.json", "--coverage", "all.info"])
        .exits(125)
        .says("not the name of a generated source");
}
