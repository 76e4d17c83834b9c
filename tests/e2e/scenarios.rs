//! The programs of `scenarios/`, as `docs/guide/scenarios.md` walks through them.

use crate::opengl::{IN_SOFTWARE, LIBRARIES};
use crate::support::{Outcome, Sandbox};
use serde_json::Value;

struct Scenario(Sandbox, String);

impl Scenario {
    fn new(name: &str) -> Self {
        let sandbox = Sandbox::new();
        let program = sandbox.compile(&format!("scenarios/{name}.c"), &[]);
        Self(sandbox, program)
    }

    fn run(&self, options: &[&str], arguments: &[&str]) -> Outcome {
        self.0.run(options, &[&[self.1.as_str()], arguments].concat())
    }
}

/// The call that each note is about.
fn noted_calls(outcome: &Outcome) -> Vec<&Value> {
    outcome.report["notes"].as_array().into_iter().flatten().map(|note| &note["call"]).collect()
}

fn only_finding<'a>(outcome: &'a Outcome, kind: &str) -> &'a Value {
    let [finding] = outcome.findings() else { panic!("expected one finding:\n{}", outcome.stderr) };
    assert_eq!(finding["kind"], kind);
    finding
}

#[test]
fn an_ignored_pitch_gives_the_reported_bytes_and_both_workarounds_work() {
    const RIGHT: &str = "11 12 13  0\n21 22 23  0\n31 32 33  0\n 0  0  0  0\n";
    const WRONG: &str = "11 12 13 14\n21 22 23 24\n31  0  0  0\n 0  0  0  0\n";
    let scenario = Scenario::new("sub-matrix");
    for device in ["cypress", "tahiti", "gfx906"] {
        assert_eq!(scenario.run(&["--device", device], &[]).passes().stdout, RIGHT);
        let options = ["--device", device, "--quirk", "rect-pitch-ignored", "--checks", "none"];
        let outcome = scenario.run(&options, &[]).passes().says("rect-pitch-ignored changed").says("sub-matrix.c:");
        assert_eq!(outcome.stdout, WRONG);
        assert_eq!(noted_calls(&outcome), ["clEnqueueReadBufferRect"]);
        for workaround in ["host-ptr", "rows"] {
            let outcome = scenario.run(&options, &[workaround]).passes();
            assert_eq!((outcome.stdout.as_str(), noted_calls(&outcome).len()), (RIGHT, 0));
        }
    }
}

#[test]
fn the_regression_hits_only_the_cards_with_rect_dma() {
    let scenario = Scenario::new("driver-regression");
    let right = "Tahiti: 0 of 32 values are wrong\nCypress: 0 of 32 values are wrong\n";
    assert_eq!(scenario.run(&["--device", "tahiti,cypress"], &[]).passes().stdout, right);

    let outcome = scenario.run(&["--device", "tahiti,cypress,cayman", "--quirk", "catalyst-14.12"], &[]).passes();
    let outcome = outcome.says("approximation").says("catalyst-14.12 does not apply to cypress");
    assert_eq!(outcome.stdout, right.replacen('0', "31", 1) + "Cayman: 31 of 32 values are wrong\n");
    assert_eq!(noted_calls(&outcome)[1..3], ["clEnqueueWriteBufferRect", "clEnqueueReadBufferRect"]);
}

#[test]
fn a_misaligned_sub_buffer_is_explained_in_bytes() {
    let scenario = Scenario::new("sub-buffer");
    let outcome = scenario.run(&[], &[]).exits(1).says("2048 bits is 256 bytes").says("origins are 0 and 256");
    assert_eq!(outcome.stdout, "alignment 2048, origin 8, status -13\n");
    assert_eq!(only_finding(&outcome, "api-error")["call"], "clCreateSubBuffer");
    scenario.run(&[], &["256"]).passes();
}

#[test]
fn invisible_output_shows_its_race_once_and_its_short_upload() {
    let outcome = Scenario::new("invisible-output").run(&[], &[]).exits(1);
    let outcome = outcome.says("4668960..8294400").says("wrote only bytes 0..2073600, which is 1/4");
    assert_eq!(outcome.stdout, "0 of 2073600 pixels are visible\n");
    assert_eq!(only_finding(&outcome, "data-race")["locations"][0]["line"], 5);
    assert_eq!(noted_calls(&outcome), ["clEnqueueReadBuffer"]);
}

#[test]
fn invisible_output_shows_the_same_through_opengl() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("scenarios/invisible-output-gl.c", &LIBRARIES);
    let run = |options, how| sandbox.run(options, &[&IN_SOFTWARE[..], &[&program, how]].concat());
    let outcome = run(&[], "blended").exits(1).says("wrote only bytes 0..2073600, which is 1/4");
    assert_eq!(outcome.stdout, "0 of 2073600 pixels are visible, and the tenth is 808080\n");
    assert_eq!(only_finding(&outcome, "data-race")["locations"][0]["line"], 5);
    let opaque = run(&["--checks", "none"], "opaque").passes();
    assert_eq!(opaque.stdout, "2073600 of 2073600 pixels are visible, and the tenth is 000009\n");
}

#[test]
fn a_kernel_that_uses_bytes_beyond_a_short_upload_is_told_of_it() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&[], &[&sandbox.compile("tests/hosts/short-upload.c", &[])]).exits(1);
    only_finding(&outcome.says("an upload of 100 bytes to `data` stopped short, at byte 100"), "uninitialized");
}

#[test]
fn an_async_copy_for_each_work_item_is_wrong_at_the_drivers_local_size() {
    let scenario = Scenario::new("async-copy");
    let outcome = scenario.run(&["--device", "cypress"], &[]).exits(1).says("of 250 work-items").says("a[64]");
    assert_eq!(outcome.stdout, "996 of 1000 sums are wrong\n");
    assert_eq!(only_finding(&outcome, "async-copy")["locations"][0]["line"], 8);
    for kernel in ["plain", "transposed"] {
        assert_eq!(scenario.run(&[], &[kernel]).passes().stdout, "0 of 1000 sums are wrong\n");
    }
}

#[test]
fn the_profile_marks_the_strided_read_on_its_line() {
    let Scenario(sandbox, program) = Scenario::new("async-copy");
    let profile = |kernel| sandbox.wavegrind(&["profile", "--", &program, kernel]).exits(0).stdout;
    let plain = profile("plain");
    let lines: Vec<&str> = plain.lines().skip_while(|line| !line.contains(" 22 |")).collect();
    assert!(lines[0].contains("7.8x") && lines[0].contains("a[n * i + k]"), "{plain}");
    assert!(lines[1].contains("uncoalesced load of `a`, stride 512 bytes: 64 lines for 64 lanes"), "{plain}");
    assert!(!profile("transposed").contains("uncoalesced"));
}
