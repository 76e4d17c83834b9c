//! `wavegrind profile`, against counts that are worked out by hand in `docs/reference/profiler.md`.

use crate::support::{Outcome, Sandbox, repository};
use serde_json::{Value, json};

fn transpose() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/transpose.c", &[]);
    (sandbox, program)
}

fn parsed(outcome: Outcome) -> Value {
    serde_json::from_str(&outcome.exits(0).stdout).unwrap()
}

fn line<'a>(kernel: &'a Value, text: &str) -> &'a Value {
    kernel["lines"].as_array().unwrap().iter().find(|line| line["text"].as_str().unwrap().contains(text)).unwrap()
}

fn cost(actual: u64, ideal: u64) -> Value {
    json!({ "actual": actual, "ideal": ideal })
}

#[test]
fn a_transpose_tile_has_the_worked_counts() {
    let (sandbox, program) = transpose();
    // 4096 floats are 128 passes of 32 lanes, and 256 lines of 64 bytes or 128 of 128.
    for (device, lines, direct_lines) in [("tahiti", 256, 2048), ("gfx906", 256, 2048), ("gfx1100", 128, 4096)] {
        let profile = parsed(sandbox.wavegrind(&["profile", "--json", "--device", device, "--", &program]));
        let [conflicting, padded, direct] = [0, 1, 2].map(|index| &profile["kernels"][index]);
        for (kernel, read_cycles) in [(conflicting, 4096), (padded, 128)] {
            assert_eq!(line(kernel, "tile[y][x] =")["lds_cycles"], cost(128, 128));
            assert_eq!(line(kernel, "= tile[x][y]")["lds_cycles"], cost(read_cycles, 128));
            assert_eq!(kernel["transactions"], cost(2 * lines, 2 * lines));
            assert_eq!(kernel["lane_utilisation"], 1.0);
        }
        assert_eq!(line(direct, "out[x * n + y]")["transactions"], cost(direct_lines, lines));
        assert_eq!(line(direct, "value += 0")["lane_utilisation"], 0.25);
        assert_eq!(line(direct, "if (x % 4")["active_lanes"], 4096);
        assert_eq!(padded["occupancy"][0]["lds_bytes"], 4224);
        assert_eq!(profile["transfers"][1]["call"], "clEnqueueReadBuffer");
        assert_eq!(
            [&profile["transfers"][1]["route"], &profile["transfers"][1]["host_memory"]],
            ["linear-dma", "staged"]
        );
    }
}

#[test]
fn a_trace_gives_its_programs_profile_on_any_card_and_any_threads() {
    let (sandbox, program) = transpose();
    sandbox.run(&["--trace", "run.trace"], &[&program]).passes();
    let live =
        parsed(sandbox.wavegrind(&["profile", "--json", "--device", "gfx1100", "--threads", "1", "--", &program]));
    assert_eq!(parsed(sandbox.wavegrind(&["profile", "--json", "--device", "gfx1100", "run.trace"])), live);
    sandbox.write("empty.trace", "").wavegrind(&["profile", "empty.trace"]).exits(125).says("empty.trace");
    sandbox.wavegrind(&["profile", "--", "true"]).exits(125).says("never reached");
}

#[test]
fn annotated_source_names_the_kernels_file() {
    let (sandbox, program) = transpose();
    sandbox.write("transpose.cl", std::fs::read(repository("tests/hosts/transpose.cl")).unwrap());
    let outcome = sandbox.wavegrind(&["profile", "--report", "profile.json", "--", &program]).exits(0);
    assert_eq!(outcome.stdout, std::fs::read_to_string(repository("tests/fixtures/profile.txt")).unwrap());
    assert!(sandbox.read("profile.json").contains(r#""file": "transpose.cl""#));
}

#[test]
fn the_costliest_lines_come_first_and_filters_narrow_them() {
    let (sandbox, program) = transpose();
    sandbox.write("transpose.cl", std::fs::read(repository("tests/hosts/transpose.cl")).unwrap());
    sandbox.run(&["--trace", "run.trace"], &[&program]).passes();
    let profile = |options: &[&str]| sandbox.wavegrind(&[&["profile", "--json", "run.trace"], options].concat());
    let ranked = |options: &[&str]| {
        let lines = parsed(profile(options))["costliest"].as_array().unwrap().clone();
        Vec::from_iter(lines.iter().map(|line| line["line"].as_u64().unwrap()))
    };
    assert_eq!(ranked(&["--top", "2"]), [29, 10]);
    assert_eq!(ranked(&["--top", "1", "--except-kernel", "direct", "--file", "*.cl"]), [10]);
    assert!(ranked(&["--kernel", "pad*"]).iter().all(|line| (14..=20).contains(line)));
    profile(&["--kernel", "absent"]).exits(125).says("--kernel matches no kernel");
    profile(&["--file", "absent.cl"]).exits(125).says("--file matches no line");
    let all = parsed(profile(&[]));
    assert!(all["costliest"][1]["advice"].as_str().unwrap().starts_with("pad each row"));
    assert_eq!(all["kernels"][0]["small_grids"], json!({ "launches": 1, "groups": 4, "wavefronts": 16 }));
}

/// Records a launch of 256 groups, each a wavefront.
fn record(sandbox: &Sandbox, trace: &str, body: &str) {
    let source = format!("kernel void k(global float *a, int n) {{\n    float x = a[get_global_id(0)];\n{body}\n}}\n");
    let file =
        "version = 1\nsource = 'k.cl'\nglobal = 16384\nlocal = 64\nargs.n = 10\nargs.a = { count = 16384, fill = 1 }";
    sandbox.write("k.cl", source).write("k.toml", file).reported("launch", &["k.toml", "--trace", trace]).passes();
}

#[test]
fn arithmetic_is_counted_and_two_traces_are_compared() {
    let sandbox = Sandbox::new();
    let looped =
        |statement: &str| format!("    for (int i = 0; i < n; i++)\n        {statement}\n    a[get_global_id(0)] = x;");
    record(&sandbox, "before.trace", &looped("x = x / 3.0f;"));
    record(&sandbox, "after.trace", &format!("\n{}", looped("x = x * 0.3f;")));
    let before = parsed(sandbox.wavegrind(&["profile", "--json", "before.trace"]));
    assert_eq!(line(&before["kernels"][0], "x / 3")["arithmetic"], 256 * 10 * 10);
    assert_eq!(before["kernels"][0]["small_grids"], Value::Null);

    let compared = parsed(sandbox.wavegrind(&["profile", "--json", "before.trace", "after.trace"]));
    assert_eq!(compared["before"].as_f64().unwrap() - compared["after"].as_f64().unwrap(), 256.0 * 10.0 * 9.0);
    assert_eq!(compared["lines"].as_array().unwrap().len(), 2);
    let text = sandbox.wavegrind(&["profile", "before.trace", "after.trace"]).exits(0).stdout;
    assert!(text.contains("gone       25.6k -> 0  k.cl:4 in `k`: x = x / 3.0f;"), "{text}");
}

#[test]
fn repeated_launches_are_counted_once_and_give_the_same_counts() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/repeats.c", &[]);
    let counted = |options: &[&str]| {
        let mut profile = parsed(sandbox.wavegrind(&[&["profile", "--json"], options, &["--", &program]].concat()));
        let kernels = profile["kernels"].as_array_mut().unwrap().iter_mut();
        (Vec::from_iter(kernels.map(|kernel| kernel["repeated_launches"].take().as_u64().unwrap())), profile)
    };
    let [(repeated, short), (none, long)] = [counted(&[]), counted(&["--no-shortcuts"])];
    assert_eq!((repeated, none), (vec![7, 6, 5], vec![0; 3]));
    assert_eq!(short, long);
}
