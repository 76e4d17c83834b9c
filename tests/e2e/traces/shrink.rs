//! `shrink`: what it writes must be small, and must still go wrong.

use super::TRACE;
use crate::support::{Outcome, Sandbox};

/// Records one launch of a kernel. `launch` has the launch file's other keys.
fn record(kernel: &str, launch: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", kernel).write("k.toml", format!("version = 1\nsource = 'k.cl'\n{launch}"));
    sandbox
        .wavegrind(&["launch", "k.toml", "--trace", TRACE, "--checks", "uninitialized", "--fail-on", "never"])
        .exits(0);
    sandbox
}

fn shrink(sandbox: &Sandbox, options: &[&str]) -> Outcome {
    sandbox.wavegrind(&[&["shrink", TRACE, "--output", "small"], options].concat())
}

fn build(sandbox: &Sandbox) -> String {
    sandbox.compile(sandbox.path("small/shrunk.c").to_str().unwrap(), &["-Werror"])
}

/// Both the launch file and the program must give this kind of finding, and no other.
#[track_caller]
fn assert_shrinks(sandbox: &Sandbox, size: &str, kind: &str) {
    shrink(sandbox, &[]).says(&format!(" to {size} in")).exits(0);
    for outcome in [sandbox.reported("launch", &["small/shrunk.toml"]), sandbox.run(&[], &[&build(sandbox)])] {
        let kinds = Vec::from_iter(outcome.findings().iter().map(|finding| finding["kind"].as_str().unwrap()));
        assert_eq!(kinds, [kind], "{}", outcome.stderr);
    }
}

fn non_zero_integers(sandbox: &Sandbox, file: &str) -> Vec<i32> {
    let bytes = std::fs::read(sandbox.path(file)).unwrap();
    bytes.as_chunks().0.iter().map(|&bytes| i32::from_le_bytes(bytes)).filter(|&number| number != 0).collect()
}

const COPY: &str = "kernel void k(global const int *in, global int *out, int n) {
    int i = get_global_id(0);
    if (i <= n) out[i] = in[min(i, n - 1)];
}";
const COPY_LAUNCH: &str = "global = 10240\nlocal = 256
args = { in = { count = 10000, range = {} }, out = { count = 10000 }, n = 10000 }";

#[test]
fn an_overrun_keeps_its_remainder_and_goes_away_with_the_bug() {
    let sandbox = record(COPY, COPY_LAUNCH);
    assert_shrinks(&sandbox, "1 group and 128 bytes", "out-of-bounds");
    sandbox.write("small/shrunk.cl", COPY.replace("<=", "<"));
    sandbox.wavegrind(&["launch", "small/shrunk.toml"]).exits(0);
}

#[test]
fn a_bad_element_in_the_middle_of_a_square_is_all_that_stays() {
    let kernel = "kernel void k(global const int *map, constant int *table, global int *out, int n) {
        int at = get_global_id(1) * n + get_global_id(0);
        out[at] = table[map[at] == 40 * 96 + 70 ? 64 : map[at] % 64];
    }";
    let launch = "global = [96, 96]\nlocal = [8, 8]
        args = { map = { count = 9216, range = {} }, table = { count = 64, fill = 7 }, out = { count = 9216 }, n = 96 }";
    let sandbox = record(kernel, launch);
    assert_shrinks(&sandbox, "1 group and 768 bytes", "out-of-bounds");
    assert_eq!(non_zero_integers(&sandbox, "small/shrunk.map.bin"), [40 * 96 + 70]);
}

#[test]
fn a_race_between_groups_keeps_two() {
    let kernel = "kernel void k(global int *a) {
        int i = get_global_id(0);
        if (get_local_id(0) == 0) a[i] = a[i + 64] + i + 1;
    }";
    let sandbox = record(kernel, "global = 6400\nlocal = 64\nargs.a = { count = 6464, fill = 1 }");
    assert_shrinks(&sandbox, "2 groups and 516 bytes", "data-race");
}

#[test]
fn bytes_that_were_never_written_stay_so() {
    let kernel =
        "kernel void k(global const int *in, global int *out) { out[get_global_id(0)] = in[get_global_id(0)] + 1; }";
    let launch = "global = 4096\nlocal = 64
        args = { in = { count = 4096, fill = 3, unwritten = [[8000, 8004]] }, out = { count = 4096 } }";
    let sandbox = record(kernel, launch);
    assert_shrinks(&sandbox, "1 group and 512 bytes", "uninitialized");
}

#[test]
fn a_difference_keeps_the_element_that_makes_it() {
    let kernel = "#ifndef STEP\n#define STEP 1\n#endif
    kernel void k(global const int *in, global int *out) {
        int i = get_global_id(0);
        out[i] = in[i] + (in[i] == 700 ? STEP : 1);
    }";
    let sandbox = record(
        kernel,
        "global = 1024\nlocal = 64\nargs = { in = { count = 1024, range = {} }, out = { count = 1024 } }",
    );
    shrink(&sandbox, &["--against", "emu:gfx906"]).says("there is nothing to shrink").exits(125);
    shrink(&sandbox, &["--against", "emu:gfx906", "--target-options", "-DSTEP=2"])
        .says(" to 1 group and 512 bytes in")
        .exits(0);
    assert_eq!(non_zero_integers(&sandbox, "small/shrunk.in.bin"), [700]);
    sandbox.run(&[], &[&build(&sandbox)]).exits(0);
    sandbox.wavegrind(&["launch", "small/shrunk.toml"]).exits(0);
    sandbox.write("small/shrunk.cl", kernel.replace("STEP 1", "STEP 2"));
    sandbox.wavegrind(&["launch", "small/shrunk.toml"]).exits(1);
}

#[test]
fn a_faulty_transfer_is_written_as_a_program() {
    let (sandbox, _) = super::record(&[], &["mapping", "lent", "images"]);
    shrink(&sandbox, &["--against", "emu:gfx906+rect-pitch-ignored"]).says("is no launch").exits(0);
    sandbox.run(&["--quirk", "rect-pitch-ignored"], &[&build(&sandbox)]).exits(1);
}

#[test]
fn nothing_is_replaced_and_a_clean_trace_writes_nothing() {
    let sandbox = record(COPY, COPY_LAUNCH);
    sandbox.write("small/shrunk.c", "mine").write("small/shrunk.cl", "mine too");
    shrink(&sandbox, &["--time-limit", "0"]).says("the search was stopped").says("small/shrunk-2.c").exits(0);
    assert_eq!([sandbox.read("small/shrunk.c"), sandbox.read("small/shrunk.cl")], ["mine", "mine too"]);
    shrink(&sandbox, &["--command", "99"]).says("the trace has no command 99").exits(125);

    let sandbox = record(&COPY.replace("<=", "<"), COPY_LAUNCH);
    shrink(&sandbox, &[]).says("there is nothing to shrink").exits(125);
    assert!(!sandbox.path("small/shrunk.toml").exists());
}
