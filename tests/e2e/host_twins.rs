//! More checks of the host's side, whose findings differ in kind and severity. The programs are in `tests/hosts/checks`.

use crate::support::{Outcome, Sandbox, check_all};

/// A test's name, and how the one finding of its wrong twin starts and goes on. Both are empty if it has no twin.
type Twin = (&'static str, &'static str, &'static str);

const RACE: &str = "error[host-race]";
const SUSPECTED_RACE: &str = "warning[host-race]";

fn compile(sandbox: &Sandbox, name: &str, flags: &[&str]) -> String {
    sandbox.compile(&format!("tests/hosts/checks/{name}.c"), flags)
}

fn judge(test: &str, outcome: &Outcome, heading: &str, text: &str) -> Result<(), String> {
    let is_right = match heading {
        "" => outcome.status == 0 && outcome.findings().is_empty(),
        _ => outcome.findings().len() == 1 && outcome.stderr.contains(heading) && outcome.stderr.contains(text),
    };
    if is_right { Ok(()) } else { Err(format!("{test} should say `{heading}` and `{text}`:\n{}", outcome.stderr)) }
}

fn check_twins(options: &[&str], command: &[&str], twins: &[Twin]) {
    let run = |arguments: &[&str]| Sandbox::new().run(options, &[command, arguments].concat());
    check_all(twins, |&(test, heading, text)| {
        judge(test, &run(&[test]), "", "")?;
        if heading.is_empty() { Ok(()) } else { judge(test, &run(&[test, "wrong"]), heading, text) }
    });
}

fn check_replays(options: &[&str], program: &str, twins: &[Twin]) {
    check_all(twins, |&(test, heading, text)| {
        let sandbox = Sandbox::new();
        sandbox.run(&[options, &["--trace", "run.trace"]].concat(), &[program, test, "wrong"]);
        let replayed = sandbox.reported("replay", &["run.trace"]).says(crate::traces::EXACT);
        judge(test, &replayed, heading, text)
    });
}

#[test]
fn nothing_is_sampled_or_forgotten() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox, "exact", &[]);
    let twins = [
        ("deep_in_a_launch", RACE, "writes byte 3111108 of `data`"),
        ("far_apart", RACE, "writes byte 0 of its memory object"),
        ("side_by_side", RACE, "writes byte 1200 of its memory object"),
        ("queue_made_later", RACE, "byte 1048572 of `data`"),
        ("queue_made_much_later", SUSPECTED_RACE, "that kernel `k` may write"),
        ("middle_of_a_source", RACE, "changes byte 4997120..5001216 of the source"),
        ("first_of_many", RACE, "changes byte 0 of the source"),
        ("end_of_a_large_result", RACE, "touches byte 37"),
        ("never_right_by_luck", "", ""),
        ("seen_through_a_destructor", "", ""),
        ("columns", RACE, "writes byte 400 of `data`"),
    ];
    check_twins(&[], &[&program], &twins);
    check_twins(&["--no-shortcuts"], &[&program], &[("queue_made_much_later", RACE, "byte 0 of `data`")]);
}

#[test]
fn a_small_result_is_watched_where_the_system_lends_debug_registers() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox, "exact", &["-fno-builtin"]);
    let is_allowed = Outcome::of(sandbox.command(&program).arg("has_debug_registers")).status == 0;
    let heading = if is_allowed && cfg!(target_arch = "x86_64") { RACE } else { "" };
    let twins = ["small_result", "result_on_the_stack"].map(|test| (test, heading, "the host touches it at"));
    check_twins(&[], &[&program], &twins);
    check_twins(&[], &[&program], &[("small_result_copied", heading, "the host touches byte 0")]);
}

#[test]
fn what_the_host_leaves_unwritten_in_a_mapping_is_undefined() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox, "objects", &[]);
    let twins = ["short_mapping", "one_short", "invalidated", "lone_bytes"]
        .map(|test| (test, "error[uninitialized]", "`data`"));
    check_twins(&[], &[&program], &[&twins[..], &[("filled_in_turns", "", "")]].concat());
    check_replays(&[], &program, &twins);
}

#[test]
fn the_host_keeps_within_its_mapping() {
    let sandbox = Sandbox::new();
    let twin = ("beyond_a_mapping", "error[out-of-bounds]", "byte 64 of a memory object, past the end of the region");
    check_twins(&[], &[&compile(&sandbox, "objects", &[])], &[twin]);
}

#[test]
fn svm_blocks_are_declared_and_outlive_their_commands() {
    let sandbox = Sandbox::new();
    let twins = [
        ("freed_under_a_kernel", RACE, "clSVMFree frees an SVM block that kernel `k` may still be using"),
        ("freed_after_a_needless_unmap", RACE, "that clEnqueueSVMUnmap may"),
        ("freed_by_a_command", RACE, "clEnqueueSVMFree frees"),
        ("listed_in_two_calls", "error[access-mode]", "<source>:2"),
    ];
    check_twins(&[], &[&compile(&sandbox, "objects", &[])], &twins);
}

#[test]
fn objects_on_one_array_are_not_written() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox, "objects", &[]);
    let tests = ["overlapping_parts", "only_read", "one_after_the_other", "tiles"];
    for checks in ["all", "aliasing"] {
        check_twins(
            &["--checks", checks],
            &[&program],
            &tests.map(|test| (test, "error[aliasing]", "shares its host")),
        );
    }
}

#[test]
fn threads_that_share_a_kernel_object_need_an_order() {
    let sandbox = Sandbox::new();
    let unordered = ["mutex", "c11_mutex", "semaphore", "barrier", "user_event", "created_and_joined"];
    let others = [
        ("lock_too_short", SUSPECTED_RACE, "another thread's argument 0"),
        ("own_queues", SUSPECTED_RACE, "only timing orders them"),
        ("condition", "", ""),
        ("callback", "", ""),
        ("cancelled", "", ""),
        ("id_freed_at_once", "", ""),
    ];
    let twins = [&unordered.map(|test| (test, SUSPECTED_RACE, "nothing orders them"))[..], &others].concat();
    check_twins(&[], &[&compile(&sandbox, "threads", &[])], &twins);
}

#[test]
fn locks_that_cannot_be_seen_raise_no_alarm() {
    let sandbox = Sandbox::new();
    check_twins(&[], &[&compile(&sandbox, "threads", &["-fopenmp"])], &[("openmp", RACE, "another thread's argument")]);
    check_twins(&[], &[&compile(&sandbox, "threads", &["-DATOMICS"])], &[("own_lock", "", "")]);
    check_twins(&[], &[&compile(&sandbox, "threads", &["-DONCE"])], &[("set_once", "", "")]);
}

#[test]
fn structs_are_compared_with_the_hosts_debug_information() {
    const VALUE: &[&str] = &["Body body"];
    const FIVE: &[&str] = &["global Body *bodies", "5"];
    const ERROR: &str = "error[argument-mismatch]";
    const POSITION: &str = "float3 at; int kind;";
    /// The compiler's flags, the kernel's members, its parameter with the buffer's length, and the finding.
    type Case = (&'static [&'static str], &'static str, &'static [&'static str], &'static str, &'static str);
    let cases: &[Case] = &[
        (
            &["-DMEMBERS=float at[3]; int kind;"],
            POSITION,
            FIVE,
            ERROR,
            "`kind` is at byte 16 in the kernel, and at byte 12",
        ),
        (&["-DMEMBERS=float x, y, z; int kind, pad[4];"], POSITION, VALUE, ERROR, "`kind` is at byte 16"),
        (&["-DMEMBERS=cl_float3 at; int kind;"], POSITION, FIVE, "", ""),
        (&["-DMEMBERS=float x, y, z, pad0; int kind, pad1[3];"], POSITION, FIVE, "", ""),
        (&["-DMEMBERS=float at[3]; int kind;", "-DMIRROR=cl_float4 p; int k;"], POSITION, FIVE, "", ""),
        (&["-DMEMBERS=int count; float scale;"], "float scale; int count;", VALUE, ERROR, "`scale` is at byte 0"),
        (
            &["-DMEMBERS=bool is_on; int count;"],
            "int is_on; int count;",
            VALUE,
            ERROR,
            "an integer of size 1 on the host",
        ),
        (&["-DMEMBERS=int scale, count;"], "float scale; int count;", VALUE, ERROR, "a float of size 4 in the kernel"),
        (&["-DMEMBERS=unsigned rgba; cl_half h;"], "uchar4 rgba; ushort h;", VALUE, "", ""),
        (
            &["-DMEMBERS=int id; double mass __attribute__((packed));"],
            "int id; double mass;",
            FIVE,
            ERROR,
            "at byte 4 on",
        ),
        (&["-DMEMBERS=float at[3];"], "float3 at;", FIVE, ERROR, "it has 16 bytes in the kernel, and 12 on the host"),
        (&["-DMEMBERS=float at[3]; int kind;", "-g0"], POSITION, FIVE, "warning[argument-mismatch]", "no whole number"),
        (&["-DMEMBERS=cl_float3 at; int kind;", "-g0"], POSITION, FIVE, "", ""),
    ];
    check_all(cases, |&(flags, members, parameter, heading, text)| {
        let sandbox = Sandbox::new();
        let program = compile(&sandbox, "structs", flags);
        judge(flags[0], &sandbox.run(&[], &[&[&program, members], parameter].concat()), heading, text)
    });
}

const STRICT: &[Twin] = &[
    ("other_queue", "error[hang]", "clFinish waits for a command whose queue was never flushed"),
    ("both_events_awaited", "error[hang]", "clWaitForEvents waits for"),
    ("polled", "warning[hang]", "the host polls"),
    ("called_back", "warning[hang]", "a callback"),
    ("never_mapped", RACE, "of memory that kernel `k` has written, with no map in between"),
    ("changed_with_no_map", RACE, "reads byte 28 of `data`, which the host has changed with no map"),
    ("refilled", RACE, "reads byte 252 of `data`"),
    ("written_in_part", RACE, "of memory that kernel `k` has written"),
    ("mapped_in_part", RACE, "of memory that kernel `k` has written"),
    ("each_asked_once", "", ""),
    ("rows_read_as_packed", "error[out-of-bounds]", "after row 0 of slice 0"),
    ("slices_written_as_packed", "error[out-of-bounds]", "after row 3 of slice 0"),
    ("cleared_with_its_padding", "", ""),
];

#[test]
fn a_strict_driver_reports_what_others_forgive() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox, "strict", &[]);
    check_twins(&["--strict"], &[&program], STRICT);
    check_twins(&["--strict"], &["env", "NO_USERFAULTFD=1", &program], &STRICT[4..9]);
    check_replays(&["--strict"], &program, STRICT);
    for test in ["other_queue", "never_mapped", "changed_with_no_map", "slices_written_as_packed"] {
        sandbox.run(&[], &[&program, test, "wrong"]).passes();
    }
}

#[test]
fn findings_are_told_apart_by_the_lines_that_call_a_wrapper() {
    let sandbox = Sandbox::new();
    for flag in ["-g", "-g0"] {
        let outcome = sandbox.run(&[], &[&sandbox.compile("tests/hosts/wrappers.c", &[flag])]);
        let counts = Vec::from_iter(outcome.findings().iter().map(|finding| finding["count"].as_u64()));
        assert_eq!(counts, [Some(3), Some(1)], "{}", outcome.stderr);
    }
}
