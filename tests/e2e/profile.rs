//! `wavegrind profile`, against counts that are worked out by hand in `docs/profiler.md`.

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
