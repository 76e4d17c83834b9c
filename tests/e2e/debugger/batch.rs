//! Scripts: each line is a command, and after `=>` the pieces of text that it must print.

use super::{TRACE, launched, scenario, sums};
use crate::support::{DEVICES, Sandbox};

/// `help` goes between the commands, to tell their outputs apart.
#[track_caller]
pub fn script(sandbox: &Sandbox, text: &str) {
    let lines = Vec::from_iter(
        text.lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .map(|line| line.split_once(" => ").unwrap_or((line, ""))),
    );
    let commands = lines.iter().flat_map(|(command, _)| ["--ex", command, "--ex", "help"]);
    let outcome = sandbox.wavegrind(&Vec::from_iter(["debug", "--batch", TRACE].into_iter().chain(commands))).exits(0);
    let help = sandbox.wavegrind(&["debug", "--batch", "--ex", "help", TRACE]).stdout;
    let outputs = Vec::from_iter(outcome.stdout.split(&help));
    assert_eq!(outputs.len(), lines.len() + 1);
    for ((command, expected), output) in lines.into_iter().zip(&outputs) {
        for piece in expected.split(" & ").map(|piece| piece.replace('$', "\n")) {
            assert!(
                output.contains(&piece),
                "`{command}` should print `{piece}`:\n{output}\nafter:\n{}",
                outputs.concat()
            );
        }
    }
}

#[test]
fn a_conditional_breakpoint_selects_its_lane_in_each_group() {
    for device in DEVICES {
        script(
            &sums(device),
            "break 16 if l == 69 => Breakpoint 1 at sums.cl:16
             continue => Breakpoint 1 & work-item 69 (group 0, & lane 5) & sums.cl:16
             print tile[l] => = <undefined>$
             continue => work-item 197 (group 1,
             print *s => = 197$
             reverse-continue => work-item 69 (
             reverse-continue => the start of the trace
             delete 1
             continue => the end of the trace
             break 24
             reverse-continue => work-item 384 (group 3
             print out[2] => = 81792$
             print out[3] => = <undefined>$
             print tile[0] => = 114560$",
        );
    }
}

#[test]
fn expressions_are_opencl_c() {
    script(
        &sums("tahiti"),
        "break 18 if get_global_id(0) == 130
         continue
         info locals => l = 2$ & unset = <undefined>$ & pair = {a = 2, b = 0.5}$ & v = {1, 2, 3, 4}$ & <in + 130>$
         print tile[l + 1] => = 262$
         print v.y * pair.b => = 1$
         print v.wz => = {4, 3}$
         print (&pair)->a + GROUP + weights[2] => = 135$
         print/x s - in => = 0x82$
         print pow(v.y, 3) + sizeof(Pair) => = 16$
         print scaled(7, &pair) => = 14$
         print unset + 1 => = <undefined>$
         print l > 1 && l < 3 ? -1 : 1 => = -1$
         x/3 s => {130, 131, 132}
         whatis v.xy => float2",
    );
}

#[test]
fn an_expression_may_index_an_inner_array_and_flushes_as_the_kernel_does() {
    let source = "kernel void k(int i, float tiny) {\n int rows[2][2] = {{1, 2}, {3, 4}};\n rows[i][i] += tiny;\n}";
    script(
        &launched(source, "global = 1\noptions = '-cl-denorms-are-zero'\nargs = { i = 1, tiny = 1e-40 }"),
        "step 3 => at the end of k ()
         print rows[i][i] => = 4$
         print as_int(tiny) != 0 => = 1$
         print as_int(tiny * 2) => = 0$",
    );
}

#[test]
fn steps_follow_calls_in_both_directions() {
    script(
        &sums("gfx906"),
        "step => work-item 0 ( & sums.cl:12
         lane 3
         next 4 => sums.cl:16
         step => scaled () at sums.cl:6
         next => sums.cl:7
         print result + p->a => = 8$
         bt => #0  scaled () at sums.cl:7$#1  sums () at sums.cl:16
         up
         print l => = 3$
         down
         reverse-finish => sums.cl:16
         step
         finish => sums.cl:17
         reverse-next => sums.cl:16
         reverse-step => sums.cl:15
         barrier => sums.cl:17
         barrier 2 => wavefront 0 & sums.cl:21
         print half_size => = 32$
         reverse-step => sums.cl:20
         info lanes l * 2 => 32 of 64 lanes active & * 3     active    3          6$ & 40    inactive  40         80$
         reverse-barrier 2 => sums.cl:17
         follow group
         step => wavefront 1 & sums.cl:12
         item 300 => work-item 300 (group 2, wavefront 0, lane 44) & sums.cl:12
         group 3 => group 3, wavefront 0
         wavefront 1 => group 3, wavefront 1",
    );
}

#[test]
fn watchpoints_and_histories_find_the_writer() {
    script(
        &sums("gfx906"),
        "watch out[2]
         continue => Old value = <undefined>$New value = 81792$ & work-item 256 (
         delete
         watch tile[5]
         reverse-continue => work-item 261 ( & sums.cl:20
         print half_size => = 8$
         history tile[70] => work-item 326 writes 652 at line 16$ & work-item 262 reads it at line 20$
         delete
         watch half_size
         continue => Old value = 8$New value = 4$
         history in[9] => work-item 9 reads 9 at line 16
         writer out[1] => work-item 128 writes 49024 at line 24 & sums.cl:24",
    );
}

#[test]
fn a_long_loop_is_crossed_in_both_directions() {
    let source = "kernel void k(global int *out) {\n int sum = 0;\n for (int i = 0; i < 20000; i++) {\n sum += i;\n out[get_global_id(0)] = sum;\n }\n}";
    script(
        &launched(source, "global = 4\nlocal = 2\n[args]\nout = { count = 4 }"),
        "break 4 if i == 19000 || i == 3
         continue
         continue
         print sum => = 180490500$
         print out[1] => = 180490500$
         continue => work-item 2 (
         print out[1] => = 199990000$
         reverse-continue => work-item 0 (
         reverse-continue
         print out[1] + out[0] => = 6$
         print out[2] => <undefined>",
    );
}

#[test]
fn groups_that_depend_on_each_other_give_the_recorded_values() {
    let tickets = "kernel void k(global int *next, global int *out) {\n int ticket = atomic_inc(next);\n out[ticket] = get_global_id(0);\n}";
    script(
        &launched(tickets, "global = 640\nlocal = 64\n[args]\nnext = { values = [0] }\nout = { count = 640 }"),
        "item 500
         next
         print ticket => = 500$
         item 70
         print ticket => = 70$",
    );
    let waits = "kernel void k(global int *flag, global int *out) {\n if (get_group_id(0) == 1) atomic_xchg(flag, 7);\n int seen;\n \
        while (!(seen = atomic_add(flag, 0))) {}\n out[get_group_id(0)] = seen;\n}";
    script(
        &launched(waits, "global = 2\nlocal = 1\n[args]\nflag = { values = [0] }\nout = { count = 2 }"),
        "break 5
         continue => work-item 0 (
         print seen + *flag => = 14$",
    );
}

#[test]
fn a_finding_lands_on_the_faulty_iteration() {
    let source = "kernel void k(global float *a) {\n float sum = 0;\n for (int i = 0; i < 9; i++)\n sum += a[get_global_id(0) + i];\n \
        float root = sqrt(200 - sum);\n}";
    script(
        &launched(source, "global = 32\nlocal = 16\n[args]\na = { count = 36, range = {} }"),
        "finding 1 => error[out-of-bounds] & work-item 31 ( & k.cl:4
         print i => = 5$
         catch errors => stops at errors
         run => error[out-of-bounds] & work-item 31 (
         continue => the end of the trace
         reverse-continue => work-item 31 (
         nan => `root` & work-item 19 ( & k.cl:5",
    );
}

#[test]
fn both_sides_of_a_race_can_be_visited() {
    let source = "kernel void k(global int *a) {\n int i = get_global_id(0), sum = 0;\n for (int k = 0; k < 4 && i == 70; k++)\n sum += a[k];\n \
        if (i == 2)\n a[i] = 9;\n}";
    script(
        &launched(source, "global = 128\nlocal = 64\n[args]\na = { values = [0, 0, 0, 0] }"),
        "finding 1 => work-item 2 ( & k.cl:6
         other => work-item 70 ( & k.cl:4
         print k => = 2$
         print a[k] => = 9$
         other => work-item 2 (",
    );
}

#[test]
fn a_transfer_shows_its_rectangles() {
    script(
        &scenario("sub-matrix", &[]),
        "command 1 => clEnqueueReadBufferRect
         memory => [21] [22] [23]  24$ & [21] [22] [23]   0$ & 3 rows of 12 bytes",
    );
}

#[test]
fn mistakes_are_named_and_do_not_end_the_script() {
    let sandbox = sums("gfx906");
    let mistakes = [
        ("print l", "no kernel is running"),
        ("brake 7", "`break`"),
        ("break 99", "at or after line 99"),
        ("item 512", "the last is 511"),
        ("finding 1", "there is no finding 1"),
        ("break 16 if typo", ""),
        ("continue", "typo"),
        ("reverse-step", ""),
        ("print in[512]", "out of bounds"),
        ("print l = 1", "cannot change the recorded run"),
        ("print l +", "expected an expression"),
        ("print atomic_inc(out)", "cannot change the recorded run"),
        ("print printf(\"%d\", l)", "an expression cannot use printf"),
        ("print 1 / (l - l)", "division by zero"),
        ("print 6 * 7", ""),
    ];
    let commands = mistakes.iter().flat_map(|(command, _)| ["--ex", command]);
    let outcome =
        sandbox.wavegrind(&Vec::from_iter(["debug", "--batch", TRACE].into_iter().chain(commands))).exits(125);
    assert!(outcome.stdout.ends_with("$1 = 42\n"), "{}", outcome.stdout);
    mistakes.into_iter().fold(outcome, |outcome, (_, message)| outcome.says(message));
    sandbox.wavegrind(&["debug", TRACE]).exits(125).says("--batch");
    sandbox.wavegrind(&["debug", "--batch", "sums.cl"]).exits(125).says("not a wavegrind trace");
}

#[test]
fn an_image_shows_its_channels() {
    let source = "kernel void k(read_only image2d_t picture) {\n float red = read_imagef(picture, (int2)(1, 0)).x;\n}";
    let picture = r#"{ size = [2, 1], format = ["CL_R", "CL_FLOAT"], values = [0.5, 1.5] }"#;
    script(
        &launched(source, &format!("global = 1\n[args]\npicture = {picture}")),
        "step 2 => at the end of k ()
         print red => = 1.5$
         memory => 2 × float & 0.5   1.5$",
    );
}

#[test]
fn values_from_other_lanes_keep_their_undefined_bits() {
    let source = "kernel void k(global int *out) {
        int lane = get_local_id(0);
        int left = __builtin_amdgcn_mov_dpp(10 * lane, 0x111, 0xf, 0xf, false);
        out[lane] = lane % 16 ? left : 0;
    }";
    script(
        &launched(source, "global = 64\nargs.out = { count = 64 }"),
        "break 4 if lane == 16
         continue
         print left => = <undefined>$
         lane 17
         print left => = 160$
         print __builtin_amdgcn_ubfe(left, 4, 4) => = 10$",
    );
}
