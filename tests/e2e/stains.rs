//! Undefined bits that a kernel stores are at fault when they are used, and not before.

use crate::support::{Sandbox, check_all};

#[test]
fn only_the_bytes_that_are_used_count() {
    let uses = [
        ("read", "the host then reads such bytes, first byte 160"),
        ("map", "the host then reads such bytes, first byte 160"),
        ("copy", "the host then reads such bytes, first byte 156"),
        ("compute", "the host then reads such bytes, first byte 160"),
        ("lend", "copied to an image or to the host's memory, first byte 160"),
        ("branch", "then, in kernel `count_positive`, work-item 40 branches on an undefined value"),
        ("overwrite", "the host then reads such bytes"),
    ];
    check_all(&uses, |&(how, note)| {
        let sandbox = Sandbox::new();
        let program = sandbox.compile("tests/hosts/stains.c", &[]);
        sandbox.run(&["--trace", "head.trace"], &[&program, how, "head"]).passes();
        sandbox.reported("replay", &["head.trace"]).passes();

        let run = sandbox.run(&["--trace", "all.trace"], &[&program, how, "all"]);
        for outcome in [run, sandbox.reported("replay", &["all.trace"])] {
            let outcome = outcome.exits(1).says(note).says("come from `in[40]`, which was never written");
            let [finding] = outcome.findings() else { return Err(outcome.stderr) };
            assert_eq!(finding["kernel"], "twice");
            assert_eq!(finding["locations"][0]["line"], 2);
        }
        Ok(())
    });
}

#[test]
fn a_buffer_that_nothing_reads_is_a_warning() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/stains.c", &[]);
    for how in ["release", "exit"] {
        let run = sandbox.run(&["--trace", "run.trace"], &[&program, how, "all"]);
        for outcome in [run, sandbox.reported("replay", &["run.trace"])] {
            outcome.exits(0).says("warning[uninitialized]").says("nothing reads the buffer afterwards");
        }
    }
}

#[test]
fn a_stain_hides_no_fault() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/stains.c", &[]);
    sandbox.run(&[], &[&program, "another", "head"]).exits(1).says("come from `never[0]`");
    sandbox
        .run(&["--kernel", "twice"], &[&program, "compute", "all"])
        .exits(1)
        .says("`plus_one`, which is not checked");
}

#[test]
fn the_debugger_goes_to_the_store() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("tests/hosts/stains.c", &[]);
    sandbox.run(&["--trace", "run.trace"], &[&program, "compute", "all"]).exits(1);
    let shown = sandbox
        .wavegrind(&["debug", "--batch", "--ex", "finding 1", "--ex", "print get_global_id(0)", "run.trace"])
        .exits(0)
        .stdout;
    assert!(shown.contains("= 40"), "{shown}");
}
