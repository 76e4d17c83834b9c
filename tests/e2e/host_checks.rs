//! The checks of the host's side. Each test in `tests/hosts/checks` is a correct program, and most have a wrong twin.

use crate::support::{Outcome, Sandbox, check_all, repository};
use std::path::Path;

/// A test's name, and what the one finding of its wrong twin says. Empty if it has no twin.
type Twins = [(&'static str, &'static str)];

const BOUNDS: &Twins = &[
    ("heap", "writes 400 bytes of host memory, and passes the end of a 100-byte heap block by 340"),
    ("resized", "reads 16384 bytes of host memory, and passes the end of a 16383-byte heap block by 1"),
    ("resized_unseen", ""),
    ("usable_size", "heap block by 1"),
    ("stack", "the stack frame that holds the array ends"),
    ("variable", "the 64-byte variable `table` by 1"),
    ("unmapped", "only the first 4096 are writable"),
    ("constant", "the pointer leads to no writable memory"),
    ("rectangle", "a 208-byte heap block by 64"),
    ("image", "a 192-byte heap block by 64"),
    ("adopted", "clCreateBuffer uses 256 bytes"),
    ("svm", "a 63-byte heap block by 1"),
];

const OWNERSHIP: &Twins = &[
    ("early_read", "touches byte 8192 of the destination of clEnqueueReadBuffer"),
    ("dies_of_it", "touches byte 4 of the destination"),
    ("reused_source", "changes byte 12 of the source of clEnqueueWriteBuffer"),
    ("large_source", "changes byte 8384512..8388608 of the source"),
    ("freed", "the host frees the source"),
    ("unmapped", "the host frees the destination"),
    ("rectangle", "changes byte 143 of the source"),
    ("lent", "touches byte 0 of an argument of kernel `k`"),
    ("svm", "touches byte 8192"),
    ("double_buffer", "touches byte 0 of the destination"),
    ("waited_for_too_little", "touches byte 8192 of the destination"),
    ("round_trip", ""),
    ("filled_behind_a_gate", ""),
    ("ways_to_wait", ""),
    ("shared_with_a_kernel", ""),
];

const ORDER: &Twins = &[
    ("halves", "byte 8192 of `data`"),
    ("interleaved", "kernel `k` writes memory that kernel `k` reads"),
    ("sub_buffer", "writes byte 1024 of its memory object, where clEnqueueFillBuffer writes byte 0"),
    ("through_the_host", "the other command, clEnqueueFillBuffer, is enqueued at"),
    ("through_a_user_event", "nothing orders them"),
    ("out_of_order", "byte 1196 of `data`"),
    ("atomics", "nothing orders them"),
    ("kernel_beside_a_mapping", "kernel `k` writes byte 252 of `data`, which is mapped for writing"),
    ("copy_from_a_mapping", "clEnqueueCopyBuffer reads byte 0"),
    ("read_only_mapping", "changes byte 8 of a memory object that is mapped only for reading"),
    ("behind_a_writing_unmap", "writes memory that clEnqueueUnmapMemObject writes"),
    ("after_unmap", "through a pointer that it has unmapped"),
    ("early_mapping", "the region of clEnqueueMapBuffer"),
    ("pinned_staging", "touches byte 8192 of the destination"),
];

const PAGES: &Twins = &[
    ("saved_by_pwrite", "touches byte 0 of the destination"),
    ("saved_by_writev", "touches byte 0 of the destination"),
    ("saved_by_fwrite", "touches byte 0 of the destination"),
    ("sent", "touches byte 0 of the destination"),
    ("written_early", "touches byte 4100 of the destination"),
    ("asserts", "touches byte 8192 of the destination"),
    ("compared", "touches byte 4096 of the destination"),
    ("large", "touches byte 6291456 of the destination"),
    ("replaced", "touches byte 0 of the destination"),
    ("in_a_child", "touches byte 8192 of the destination"),
    ("descriptors_closed", "touches byte 8192 of the destination"),
    ("mapping_unchanged", ""),
    ("enqueued_twice", ""),
    ("locked", ""),
    ("shared", ""),
    ("read_at_exit", ""),
];

const EARLY_READ: &str = "touches byte 8192 of the destination";

const MANAGEMENT: &Twins = &[
    ("advised", EARLY_READ),
    ("advised_by_number", EARLY_READ),
    ("advised_beforehand", EARLY_READ),
    ("advised_in_a_handler", EARLY_READ),
    ("prefaulted", EARLY_READ),
    ("locked_on_fault", EARLY_READ),
    ("all_prefaulted", EARLY_READ),
    ("protected", EARLY_READ),
    ("bound", EARLY_READ),
    ("named", EARLY_READ),
    ("grown_in_place", EARLY_READ),
    ("examined", EARLY_READ),
    ("cloned", EARLY_READ),
    ("cloned_by_number", EARLY_READ),
    ("forked_without_handlers", EARLY_READ),
    ("others_managed", EARLY_READ),
    ("written_afterwards", "changes byte 8192 of the destination"),
    ("advised_at_any_time", ""),
    ("pinned", ""),
    ("pinned_directly", ""),
    ("pinned_by_surprise", ""),
    ("offered_to_a_device", ""),
];

const SIGNALS: &Twins =
    &[("own_handlers", "touches byte 0"), ("all_blocked", "touches byte 8192"), ("write_barrier", ""), ("forks", "")];

fn compile(sandbox: &Sandbox, name: &str, flags: &[&str]) -> String {
    sandbox.compile(&format!("tests/hosts/checks/{name}.c"), flags)
}

fn is_clean(test: &str, outcome: Outcome) -> Result<(), String> {
    let is_clean = outcome.status == 0 && outcome.findings().is_empty();
    if is_clean { Ok(()) } else { Err(format!("{test} is correct, but:\n{}", outcome.stderr)) }
}

/// Without `userfaultfd` a finding names a range of bytes. If that holds the one that `text` names, it becomes that one.
fn narrowed(stderr: &str, text: &str) -> Option<String> {
    let byte = |text: &str| Some(text.split_once("touches byte ")?.1.split(' ').next()?.to_owned());
    let range = byte(stderr)?;
    let (start, end) = range.split_once("..")?;
    let expected: usize = byte(text)?.parse().ok()?;
    (start.parse().ok()?..end.parse().ok()?).contains(&expected).then(|| stderr.replace(&range, &expected.to_string()))
}

fn has_one(test: &str, outcome: Outcome, kind: &str, text: &str) -> Result<(), String> {
    let says = narrowed(&outcome.stderr, text).as_ref().unwrap_or(&outcome.stderr).contains(text);
    let is_caught = matches!(outcome.findings(), [finding] if finding["kind"] == kind) && says;
    if is_caught && outcome.status == if test == "asserts" { 128 + libc::SIGABRT } else { 1 } {
        Ok(())
    } else {
        Err(format!("{test} should say `{text}`:\n{}", outcome.stderr))
    }
}

fn check_twins(name: &str, kind: &str, twins: &Twins) {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox, name, &[]);
    for command in [&[&*program][..], &["env", "NO_USERFAULTFD=1", &program]] {
        let run = |arguments: &[&str]| Sandbox::new().run(&[], &[command, arguments].concat());
        check_all(twins, |&(test, text)| {
            is_clean(test, run(&[test]))?;
            if text.is_empty() { Ok(()) } else { has_one(test, run(&[test, "wrong"]), kind, text) }
        });
    }
}

#[test]
fn overruns_are_reported_and_do_no_harm() {
    check_twins("bounds", "out-of-bounds", BOUNDS);
}

#[test]
fn a_command_owns_its_memory_until_it_is_seen_to_end() {
    check_twins("ownership", "host-race", OWNERSHIP);
}

#[test]
fn watching_memory_changes_neither_its_contents_nor_its_mapping() {
    check_twins("pages", "host-race", PAGES);
}

#[test]
fn the_program_may_manage_memory_in_flight() {
    check_twins("management", "host-race", MANAGEMENT);
}

#[test]
fn a_write_that_may_overtake_the_unmap_of_a_reader_is_only_a_warning() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox, "order", &[]);
    sandbox.run(&[], &[&program, "behind_a_reading_unmap"]).passes();
    sandbox.run(&[], &[&program, "behind_a_reading_unmap", "wrong"]).exits(0).says("warning[host-race]");
}

#[test]
fn there_are_no_decoys_without_the_preloaded_library() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox, "management", &[]);
    let run =
        |arguments: &[&str]| Sandbox::new().run(&[], &[&["env", "-u", "LD_PRELOAD", &program], arguments].concat());
    check_all(MANAGEMENT, |&(test, _)| is_clean(test, run(&[test])));
    has_one("a write", run(&["written_afterwards", "wrong"]), "host-race", "changes byte 8192").unwrap();
}

#[test]
fn a_touch_has_its_line_where_the_system_allows_userfaultfd() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox, "pages", &[]);
    let is_allowed = Outcome::of(sandbox.command(&program).arg("has_userfaultfd")).status == 0;
    let source = std::fs::read_to_string(repository("tests/hosts/checks/pages.c")).unwrap();
    for test in ["asserts", "compared", "saved_by_pwrite"] {
        let line = 1 + source.lines().position(|line| line.ends_with(&format!("// <- {test}"))).unwrap();
        let stderr = sandbox.run(&[], &[&program, test, "wrong"]).says("error[host-race]").stderr;
        let has_line =
            |note: &str| note.contains("the host touches it at") && note.ends_with(&format!("pages.c:{line}"));
        assert_eq!(stderr.lines().any(has_line), is_allowed, "{stderr}");
    }
}

#[test]
fn conflicting_commands_need_an_order() {
    check_twins("order", "host-race", ORDER);
}

#[test]
fn the_programs_signals_stay_its_own() {
    check_twins("signals", "host-race", SIGNALS);
    let sandbox = Sandbox::new();
    let crash = sandbox.run(&[], &[&compile(&sandbox, "signals", &[]), "crashes"]).exits(128 + libc::SIGSEGV);
    assert!(crash.findings().is_empty());
}

#[test]
fn recording_a_trace_changes_no_verdict() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox, "order", &[]);
    let run = |arguments: &[&str]| Sandbox::new().run(&["--trace", "run.trace"], &[&[&*program], arguments].concat());
    check_all(&ORDER[..2], |&(test, text)| has_one(test, run(&[test, "wrong"]), "host-race", text));
    check_all(ORDER, |&(test, _)| is_clean(test, run(&[test])));
}

#[test]
fn nothing_is_preloaded_unless_a_check_needs_it() {
    let preloads = |checks| Sandbox::new().run(&["--checks", checks], &["env"]).stdout.contains("libwavegrind-heap");
    assert_eq!(["all", "host-race", "leak", "none"].map(preloads), [true, true, false, false]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_32_bit_child_hears_nothing_of_the_preloaded_library() {
    const LOADER: &str = "/lib/ld-linux.so.2";
    let sandbox = Sandbox::new();
    if Path::new(LOADER).exists() {
        // The C library can be run, and prints its version.
        let library = std::fs::canonicalize(LOADER).unwrap().with_file_name("libc.so.6");
        let outcome = sandbox.run(&[], &[library.to_str().unwrap()]);
        assert!(outcome.stdout.contains("GNU C Library") && !outcome.stderr.contains("ld.so"), "{}", outcome.stderr);
    } else {
        assert!(!sandbox.run(&[], &["env"]).stdout.contains("${PLATFORM}"));
    }
}

#[test]
fn address_sanitizer_keeps_working_and_lends_its_bounds() {
    let sandbox = Sandbox::new();
    let [bounds, ownership, order] =
        [("bounds", BOUNDS), ("ownership", OWNERSHIP), ("order", ORDER)].map(|(name, twins)| {
            let program = compile(&sandbox, name, &["-fsanitize=address"]);
            check_all(twins, |&(test, _)| is_clean(test, Sandbox::new().run(&[], &[&program, test])));
            program
        });
    for (program, test, kind, text) in [
        (&bounds, "heap", "out-of-bounds", "AddressSanitizer allows only the first 60"),
        (&bounds, "stack", "out-of-bounds", "AddressSanitizer allows only the first 64"),
        (&ownership, "freed", "host-race", "the host frees the source"),
        (&order, "early_mapping", "host-race", "the region of clEnqueueMapBuffer"),
    ] {
        has_one(test, sandbox.run(&[], &[program, test, "wrong"]), kind, text).unwrap();
    }
    // A test runner may set options of its own.
    sandbox.run(&[], &["env", "ASAN_OPTIONS=detect_leaks=1", &bounds, "heap"]).passes();
}

#[test]
fn thread_sanitizer_finds_no_race_in_the_driver() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox, "ownership", &["-fsanitize=thread"]);
    // Older versions of it need addresses that are not random.
    check_all(OWNERSHIP, |&(test, _)| is_clean(test, Sandbox::new().run(&[], &["setarch", "-R", &program, test])));
}

#[test]
fn another_allocator_is_left_in_charge() {
    let sandbox = Sandbox::new();
    let program = compile(&sandbox, "ownership", &["-Wl,--no-as-needed", "-l:libjemalloc.so.2"]);
    check_all(OWNERSHIP, |&(test, _)| is_clean(test, Sandbox::new().run(&[], &[&program, test])));
}

#[test]
fn a_jvm_keeps_its_faults_and_its_collector() {
    let sandbox = Sandbox::new();
    let javac = Outcome::of(sandbox.command("sh").args(["-c", "realpath \"$(command -v javac)\""])).exits(0).stdout;
    let jdk = Path::new(javac.trim()).ancestors().nth(2).unwrap().display();
    let headers = [format!("-I{jdk}/include"), format!("-I{jdk}/include/linux")];
    let library = format!("-Dnative={}", compile(&sandbox, "jni", &["-shared", "-fPIC", &headers[0], &headers[1]]));
    Outcome::of(sandbox.command("javac").args(["-d", "."]).arg(repository("tests/hosts/checks/Transfers.java")))
        .exits(0);

    let java = format!("{jdk}/bin/java");
    let expected = 5 * (20 + (1 << 13) + (1 << 14) - 1);
    assert_eq!(sandbox.run(&[], &[&java, &library, "Transfers"]).passes().stdout, format!("{expected}\n"));
    let early = sandbox.run(&[], &[&java, &library, "Transfers", "wrong"]);
    has_one("the JVM", early, "host-race", "touches byte 32768").unwrap();
}
