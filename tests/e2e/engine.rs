//! What the engine must get right, and one kernel file cannot show.

use crate::support::{Outcome, Sandbox, WAVEGRIND};

#[test]
fn a_launch_keeps_its_shadows_while_another_device_defines_the_buffer() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/two-devices.c", &[]);
    // A small shadow lies in the heap, and a large one in pages of its own.
    for size in ["8192", "131072"] {
        sandbox.run(&["--device", "gfx906,gfx906"], &[&program, size]).passes();
    }
}

/// Runs a shell command in which `$0` is the tool and `$1` a program. Prints how many lines held their own number.
fn count_lines(sandbox: &Sandbox, command: &str) -> Outcome {
    let program = sandbox.compile("tests/hosts/many-lines.c", &[]);
    let script = format!("set -o pipefail; ({command}) | awk '$1 == NR - 1 {{ n++ }} END {{ print n + 0, NR }}'");
    Outcome::of(sandbox.command("bash").args(["-c", &script, WAVEGRIND, &program]))
}

#[test]
fn every_printed_line_comes_out_in_order_from_bounded_memory() {
    for threads in [1, 3] {
        let outcome = count_lines(&Sandbox::new(), &format!(r#""$0" run --threads {threads} -- "$1" 400000"#)).exits(0);
        assert_eq!(outcome.stdout, "400000 400000\n");
        let peak = outcome.stderr.lines().find_map(|line| line.strip_prefix("peak MiB: ")).unwrap();
        assert!(peak.parse::<u32>().unwrap() < 250, "{peak} MiB");
    }
}

#[test]
fn a_replay_prints_all_that_the_run_did() {
    let sandbox = Sandbox::new();
    for command in [r#""$0" run --trace t -- "$1" 70000"#, r#""$0" replay t"#] {
        assert_eq!(count_lines(&sandbox, command).exits(0).stdout, "70000 70000\n");
    }
}

#[test]
fn output_that_cannot_be_kept_fails_the_run() {
    count_lines(&Sandbox::new(), r#"ulimit -f 10000; "$0" run -- "$1" 70000"#)
        .exits(125)
        .says("cannot keep the kernel's output");
}

#[test]
fn a_32_bit_device_reaches_all_of_a_buffer_above_2_gib() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cl",
        "kernel void k(global char *p, global int *out) { size_t i = get_global_id(0); p[i] = 7; out[i % 2] = p[i]; }",
    );
    let launch = "version = 1\nsource = 'k.cl'\nglobal = 2\noffset = 0x7fffffff\n\
        args = { p.count = 0x80000001, out = { count = 2, expect = 7 } }";
    sandbox.write("k.toml", launch).reported("launch", &["k.toml", "--device", "tahiti"]).passes();
}
