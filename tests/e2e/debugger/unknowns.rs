//! What the debugger cannot know, it does not pass off as a value.

use super::batch::script;
use super::{TRACE, launched};

#[test]
fn a_lane_that_skipped_a_declaration_has_no_value() {
    let source = "kernel void k(global int *out) {
    int l = get_local_id(0);
    for (int round = 0; round < 3; round++) {
        if (l >= round) {
            int part = 10 * round + l;
            out[l] = part;
        }
    }
    if (l == 0)
        return;
    int last = l;
}";
    script(
        &launched(source, "global = 4\n[args]\nout = { count = 4 }"),
        "break 6 if round == 2
         continue
         info lanes part => 1     inactive  1          <undefined>$ & 2     active    2          22$
         info lanes l + round => 1     inactive  1          3$
         reverse-step 4 => k.cl:6
         info lanes part => 0     inactive  0          <undefined>$ & 1     active    1          11$
         delete
         finish
         info lanes last => 0          <undefined>$ & 3          3$",
    );
}

#[test]
fn addresses_that_are_not_those_of_the_run_are_not_shown() {
    let source = "kernel void k(global ulong *out) {
    local int tile[4];
    local int *p = tile + 3;
    *p = 1;
    out[0] = OUT;
}";
    let keys = |out| format!("global = 1\noptions = '-DOUT={out}'\n[args]\nout = {{ count = 1 }}");
    script(
        &launched(source, &keys("(ulong)p")),
        "step 3 => note: the kernel makes numbers of private or local addresses",
    );
    script(
        &launched(source, &keys("(ulong)out")),
        "step 3 => out[0] = OUT;$
         print p => = <tile + 3>$
         print out => = 0x",
    );
    let output = launched(source, &keys("*p")).wavegrind(&["debug", "--batch", "--ex", "step 3", TRACE]).stdout;
    assert!(!output.contains("note"), "{output}");
}

#[test]
fn racing_wavefronts_that_have_taken_turns_are_noted() {
    let source = "kernel void k(global int *count) {
    for (int i = 0; i < 9000; i++)
        *count += 1;
    count[1] = 0;
}";
    let sandbox = launched(source, "global = 65\nlocal = 65\n[args]\ncount = { values = [0, 0] }");
    let commands = ["debug", "--batch", "--ex", "step 2", "--ex", "break 4", "--ex", "continue", TRACE];
    let output = sandbox.wavegrind(&commands).exits(0).stdout;
    let (early, late) = output.split_once("Breakpoint").unwrap();
    assert!(!early.contains("note") && late.contains("note: wavefronts have taken turns"), "{output}");
}

#[test]
fn a_name_whose_meaning_changes_later_is_refused() {
    let source = "#define SIDE 4
#define AREA (SIDE * SIDE)
#define STEADY 7
enum { LIMIT = 1 };
kernel void k(global int *out) {
    enum { LIMIT = 2 };
    out[0] = AREA + LIMIT; // #undef STEADY
}
#undef SIDE
#define SIDE 8";
    let commands = ["step", "print AREA", "print LIMIT", "print STEADY"].map(|command| ["--ex", command]).concat();
    let sandbox = launched(source, "global = 1\n[args]\nout = { count = 1 }");
    let outcome = sandbox.wavegrind(&[&["debug", "--batch", TRACE], &commands[..]].concat()).exits(125);
    assert!(outcome.stdout.ends_with("$1 = 7\n"), "{}", outcome.stdout);
    outcome.says("the meaning of `SIDE` changes at k.cl:9").says("`LIMIT` is declared within a function, at k.cl:6");
}
