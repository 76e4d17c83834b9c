//! Runs that end badly, and traces that are damaged or made to mislead.

use super::{EXACT, TRACE, query, record};
use crate::fuzz::forged;
use crate::support::{Outcome, Sandbox, WAVEGRIND, check_all, repository};
use std::sync::Arc;
use wavegrind_command::{Access, Allocation, Command, DeviceId, MemoryId, ProgramId, Residence, Source};
use wavegrind_trace::{Device, Process, Step, Writer};

#[test]
fn a_killed_program_leaves_its_commands() {
    let (sandbox, recorded) = record(&[], &["mapping", "killed"]);
    recorded.exits(137);
    sandbox.reported("replay", &[TRACE]).says("truncated").says("killed by SIGKILL").says(EXACT);
    assert_eq!(query(&sandbox, &["commands", TRACE]).iter().filter(|command| command["kernel"] == "add").count(), 2);
}

#[test]
fn a_full_disk_does_not_stop_the_program() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/traced.c", &[]);
    let script = "ulimit -f 1000; exec \"$0\" run --trace run.trace -- \"$1\" mapping bulk";
    let limited = Outcome::of(sandbox.command("sh").args(["-c", script, WAVEGRIND, &program]));
    assert_eq!(limited.exits(125).says("cannot write the trace").stdout, "survived\n");
    sandbox.reported("replay", &[TRACE]).says("truncated").says("in 2 launches").says(EXACT);

    let full = sandbox.run(&["--trace", "/dev/full"], &[&program, "bulk"]);
    assert_eq!(full.exits(125).says("No space left").stdout, "survived\n");
}

fn fixture() -> Vec<u8> {
    std::fs::read(repository("traces/format-1.trace")).unwrap()
}

#[test]
fn a_cut_trace_replays_without_passing_and_a_damaged_one_is_refused() {
    let sandbox = Sandbox::new();
    let intact = fixture();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..8 {
        let at = random.usize(16..intact.len());
        sandbox.write(TRACE, &intact[..at]).wavegrind(&["replay", TRACE]).exits(1).says("truncated").says(EXACT);
        let mut damaged = intact.clone();
        damaged[at] ^= 0x10;
        sandbox.write(TRACE, damaged).wavegrind(&["replay", TRACE]).exits(125).says("damaged at byte");
    }
    sandbox.write(TRACE, "kernel void k() {}").wavegrind(&["replay", TRACE]).exits(125).says("not a wavegrind trace");
    let newer = [&intact[..12], &[2, 0, 0, 0]].concat();
    sandbox.write(TRACE, newer).wavegrind(&["trace", "commands", TRACE]).exits(125).says("format 2");
}

#[test]
fn forged_commands_never_crash_the_tool() {
    check_all(&Vec::from_iter(0..24), |&seed| {
        let sandbox = Sandbox::new();
        let questions: [&[&str]; 3] = [&["replay"], &["trace", "accesses"], &["trace", "history", "--buffer", "data"]];
        for question in questions {
            let outcome = sandbox.write(TRACE, forged(&fixture(), seed)).wavegrind(&[question, &[TRACE]].concat());
            if ![0, 1, 125].contains(&outcome.status) || outcome.stderr.contains("panicked") {
                return Err(format!("seed {seed}, {question:?}: status {}\n{}", outcome.status, outcome.stderr));
            }
        }
        Ok(())
    });
}

fn start_trace(sandbox: &Sandbox) -> Writer {
    wavegrind_trace::create(&sandbox.path(TRACE)).unwrap();
    Writer::join(sandbox.path(TRACE), Process::current(vec![Device::default()]), |error| panic!("{error}"))
}

#[test]
fn a_trace_cannot_include_the_hosts_files() {
    let sandbox = Sandbox::new();
    let secret = sandbox.write("secret.h", "#error the secret").path("secret.h");
    let writer = start_trace(&sandbox);
    let source = Source { text: format!("#include {secret:?}").into(), ..Source::default() };
    let build = Command::Build { program: ProgramId(0), device: DeviceId(0), recipe: Arc::new(source.into()) };
    writer.step(&Step::new("clBuildProgram", build));
    let replayed = sandbox.wavegrind(&["replay", TRACE]).exits(1).says("does not build");
    assert!(!replayed.stderr.contains("the secret"), "{}", replayed.stderr);
}

#[test]
fn sizes_that_a_trace_only_claims_are_refused() {
    let memory = MemoryId(0);
    let devices = vec![DeviceId(0)];
    let access = Access::ReadWrite;
    let residence = Residence::Pinned;
    let allocate = |size| {
        let new = Allocation { memory, devices: devices.clone(), size, access, residence, image: None, contents: None };
        Step::new("clCreateBuffer", Command::Allocate(new))
    };
    // Each step is given this many mebibytes of output.
    for (step, printed, cause) in [
        (allocate(usize::MAX), 0, "larger than the limit of 1 TiB"),
        (allocate(1 << 39), 0, "the host cannot provide"),
        (allocate(4), 8 << 10, "output is larger than the limit of 1 GiB"),
    ] {
        let sandbox = Sandbox::new();
        let writer = start_trace(&sandbox);
        let printed = std::iter::repeat_n(writer.store(&vec![0; 1 << 20]), printed).collect();
        writer.step(&Step { printed, ..step });
        let capped = ["-c", "ulimit -v 2000000; exec \"$0\" replay run.trace", WAVEGRIND];
        Outcome::of(sandbox.command("sh").args(capped)).exits(125).says(cause);
    }
}
