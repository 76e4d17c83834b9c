//! Traces and exports hold only the bytes that commands move.

use super::{EXACT, TRACE, query, text};
use crate::support::{Sandbox, check_all};
use std::path::Path;
use wavegrind_trace::{Data, Trace};

const PRIVATE: &str = "PRIVATE";

fn record(options: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/private.c", &[]);
    sandbox.run(&[&["--trace", TRACE], options].concat(), &[&program]).exits(0);
    sandbox
}

/// The calls whose data has this text. Searching the file would miss what is compressed.
fn calls_that_hold(path: &Path, wanted: &str) -> Vec<String> {
    let trace = Trace::open(path).unwrap();
    let has_text = |data: &Data| String::from_utf8_lossy(&trace.bytes(data).unwrap()).contains(wanted);
    let steps = (0..trace.len()).map(|index| trace.step(index).unwrap());
    let holding = steps.filter(|step| {
        let patches = step.host_writes.iter().chain(&step.effects).map(|patch| &patch.data);
        patches.chain(&step.host_before).chain(&step.host_after).any(has_text)
    });
    holding.map(|step| step.call).collect()
}

#[test]
fn a_trace_lacks_the_hosts_bytes_between_rows_and_still_replays() {
    let sandbox = record(&[]);
    assert_eq!(calls_that_hold(&sandbox.path(TRACE), "ELSEWHERE"), ["clCreateBuffer"]);
    assert_eq!(calls_that_hold(&sandbox.path(TRACE), PRIVATE), [""; 0]);
    sandbox.reported("replay", &[TRACE]).passes().says(EXACT);
}

#[test]
fn a_recording_of_a_vendors_driver_lacks_them_too() {
    let sandbox = record(&["--passthrough=pocl"]);
    assert_eq!(calls_that_hold(&sandbox.path(TRACE), PRIVATE), [""; 0]);
    sandbox.wavegrind(&["diff", "--against", "emu:gfx906", TRACE]).exits(0).says("no difference");
}

#[test]
fn a_trace_has_what_a_faulty_driver_moves_and_no_more() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/private.c", &[]);
    sandbox.run(&["--trace", TRACE, "--device", "tahiti", "--quirk", "rect-pitch-ignored"], &[&program]);
    // It sends the first 16 bytes of the table, which end within the first password.
    assert!(calls_that_hold(&sandbox.path(TRACE), "PRIVATEPRIVA").contains(&"clEnqueueWriteBufferRect".into()));
    assert_eq!(calls_that_hold(&sandbox.path(TRACE), "PRIVATEPRIVATE"), [""; 0]);
    sandbox.reported("replay", &[TRACE]).says(EXACT);
}

#[test]
fn a_reproducer_holds_only_what_its_command_moves() {
    let sandbox = record(&[]);
    let as_numbers = |text: &str| Vec::from_iter(text.bytes().map(|byte| byte.to_string())).join(",");
    let mut commands = query(&sandbox, &["commands", TRACE]);
    commands.retain(|command| !text(command, "call").starts_with("clRelease"));
    check_all(&commands, |command| {
        let file = format!("command-{}.c", command["index"]);
        let index = command["index"].to_string();
        sandbox.wavegrind(&["trace", "export", TRACE, "--command", &index, "--output", &file]).exits(0);
        let source = sandbox.read(&file);
        assert!(!source.contains(&as_numbers(PRIVATE)), "{command}");
        assert_eq!(source.contains(&as_numbers("ELSEWHERE")), command["call"] == "clCreateBuffer", "{command}");
        Sandbox::new().run(&[], &[&sandbox.compile(sandbox.path(&file).to_str().unwrap(), &[])]).passes();
        Ok(())
    });
}
