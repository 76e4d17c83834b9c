//! The devices of one context, each with its own copy of a buffer. The programs are in `tests/hosts/copies.c`.

use crate::support::{Outcome, Sandbox, check_all};

const TWO_DEVICES: [&str; 2] = ["--device", "gfx906,gfx906"];
const TRACE: &str = "run.trace";
const EXACT: &str = "and all gave the recorded bytes";

/// Their wrong twins write one object on both devices with no order, and check that one side's writes are lost.
const ORDERED: [&str; 7] = ["by_event", "by_finish", "by_callback", "by_markers", "uploads", "images", "sub_buffers"];
/// Their wrong twins branch on undefined bytes.
const DEFINED: [&str; 3] = ["undefined_bits_move", "migration", "migration_of_a_part"];
const WITHOUT_TWINS: [&str; 6] = ["by_polling", "back_and_forth", "two_readers", "maps", "in_one_place", "room"];

fn compile(sandbox: &Sandbox) -> String {
    sandbox.compile("tests/hosts/copies.c", &[])
}

fn run(sandbox: &Sandbox, options: &[&str], program: &[&str]) -> Outcome {
    sandbox.run(&[&TWO_DEVICES, options].concat(), program)
}

fn expect(test: &str, outcome: &Outcome, kinds: &[&str]) -> Result<(), String> {
    let has_kinds = outcome.findings().iter().map(|finding| &finding["kind"]).eq(kinds);
    let is_right = has_kinds && outcome.status == i32::from(!kinds.is_empty()) && !outcome.stderr.contains("failed:");
    if is_right { Ok(()) } else { Err(format!("{test} should give {kinds:?}:\n{}", outcome.stderr)) }
}

#[test]
fn correct_programs_see_the_latest_contents() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox);
    check_all(&[&ORDERED[..], &DEFINED, &WITHOUT_TWINS].concat(), |&test| {
        expect(test, &run(&Sandbox::new(), &[], &[&program, test]), &[])?;
        expect(test, &run(&Sandbox::new(), &["--checks", "none"], &[&program, test]), &[])
    });
}

#[test]
fn writes_with_no_order_are_lost_and_reported() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox);
    check_all(&ORDERED, |&test| {
        expect(test, &run(&Sandbox::new(), &[], &[&program, test, "wrong"]), &["host-race"])?;
        expect(test, &run(&Sandbox::new(), &["--checks", "none"], &[&program, test, "wrong"]), &[])
    });
    run(&sandbox, &[], &[&program, "by_event", "wrong"])
        .says("kernel `put` writes a memory object that kernel `put` writes on another device")
        .says("they run on devices 1 and 0");
}

#[test]
fn undefined_bits_follow_the_contents() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox);
    check_all(&DEFINED, |&test| {
        expect(test, &run(&Sandbox::new(), &[], &[&program, test, "wrong"]), &["uninitialized"])
    });
}

#[test]
fn traces_replay_diff_and_debug() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox);
    let runs: [(&[&str], &[&str]); 7] = [
        (&["back_and_forth"], &[]),
        (&["maps"], &[]),
        (&["migration_of_a_part"], &[]),
        (&["migration", "wrong"], &["uninitialized"]),
        (&["by_event", "wrong"], &["host-race"]),
        (&["sub_buffers", "wrong"], &["host-race"]),
        (&["by_finish", "wrong"], &["host-race"]),
    ];
    for (arguments, kinds) in runs {
        let recorded = run(&sandbox, &["--trace", TRACE], &[&[program.as_str()], arguments].concat());
        expect(arguments[0], &recorded, kinds).unwrap();
        expect(arguments[0], &sandbox.reported("replay", &[TRACE]).says(EXACT), kinds).unwrap();
        sandbox.wavegrind(&["diff", TRACE, TRACE]).exits(0);
        sandbox.wavegrind(&["diff", TRACE, "--against", "emu:gfx1100"]).exits(0);
        sandbox.wavegrind(&["debug", "--batch", "--ex", "continue", TRACE]).exits(0);
    }
    let commands = sandbox.wavegrind(&["trace", "commands", TRACE]).exits(0).stdout;
    assert_eq!(commands.matches("(lost writes)").count(), 1, "{commands}");
}
