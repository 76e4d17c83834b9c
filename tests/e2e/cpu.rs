//! The CPU device.

use crate::support::Sandbox;

#[test]
fn a_cpu_and_a_gpu_share_a_context() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/cpu.c", &[]);
    sandbox.run(&["--device", "tahiti,cpu", "--trace", "run.trace"], &[&program]).passes();
    sandbox.reported("replay", &["run.trace"]).passes();
    sandbox.run(&["--device", "tahiti"], &[&program]).exits(2).says("--device tahiti,cpu");
    sandbox.run(&["--device", "cpu"], &[&program]).exits(2).says("--device gfx906,cpu");
}

#[test]
fn a_cpu_has_no_lockstep_to_rely_on() {
    let sandbox = Sandbox::new();
    let body = "int i = get_local_id(0); volatile local int a[64]; a[i] = i; out[i] = a[i ^ 1];";
    sandbox.write("k.cl", format!("kernel void k(global int *out) {{ {body} }}"));
    sandbox.write("k.toml", "version = 1\nsource = 'k.cl'\nglobal = 64\nlocal = 64\nargs.out = { count = 64 }");
    let launch = |options: &[&str]| sandbox.reported("launch", &[options, &["k.toml"]].concat());
    launch(&["--lockstep", "2"]).passes();
    launch(&["--lockstep", "2", "--device", "cpu"]).exits(1).says("a CPU has no lockstep");
    launch(&["--portability", "cpu"]).says("would fail on cpu");
}
