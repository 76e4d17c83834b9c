//! Searches that run compiled code, held against those that tape every group.

use super::batch::script;
use super::{TRACE, from_python, launched};
use crate::support::Sandbox;

/// As `script`, and the long way must print the very same.
#[track_caller]
fn both_ways(sandbox: &Sandbox, text: &str) {
    script(sandbox, text);
    let commands = text.lines().flat_map(|line| ["--ex", line.split(" => ").next().unwrap_or(line)]);
    let [quick, long] = [None, Some("--no-shortcuts")].map(|option| {
        let arguments = ["debug", "--batch", TRACE].into_iter().chain(option).chain(commands.clone());
        sandbox.wavegrind(&Vec::from_iter(arguments)).exits(0).stdout
    });
    assert_eq!(quick, long);
}

#[test]
fn a_nan_is_found_however_it_is_stored() {
    let sandbox = from_python(
        "program = build('''
typedef struct { int count; float mass; } Body;
#define WHEN(item) (get_global_id(0) == item)
kernel void unused(global float *a) { float root = sqrt(WHEN(70) ? -1.0f : 1); a[get_global_id(0)] = fmin(root, 2); }
kernel void as_bits(global float *a) { ((global int *)a)[get_global_id(0)] = WHEN(71) ? -1 : 1; }
kernel void by_bytes(global float *a) { if (WHEN(72)) ((global short *)a)[1] = -1; }
kernel void swapped(global float *a) { atomic_xchg(a + get_global_id(0), WHEN(73) ? NAN : 1); }
kernel void halves(global half *a) { vstore_half(WHEN(74) ? NAN : 1, get_global_id(0), a); }
kernel void member(global Body *a) { Body own = {-1, WHEN(75) ? NAN : 1}; a[get_global_id(0) / 64].count = own.count; }
kernel void copied(global float *a) {
    local float near[1];
    event_t done = async_work_group_copy(near, a + get_group_id(0) + 69, 1, 0);
    wait_group_events(1, &done);
}''')
buffers = [buffer(96) for _ in range(6)]
for name, a in zip('unused as_bits by_bytes swapped halves member copied'.split(), buffers + buffers[1:2]):
    getattr(program, name)(queue, (96,), (4,), a)",
        &[],
    );
    both_ways(
        &sandbox,
        "nan => puts it in `root` & work-item 70 (
         nan output => `a[71]` & command 8, work-item 71 (
         command 9
         nan => `a[0]` & work-item 72 (
         command 10
         nan => `a[73]` & work-item 73 (
         command 11
         nan output => `a[74]` & work-item 74 (
         command 12
         nan => `own.mass` & work-item 75 (
         command 13
         nan => `near[0]` & (group 2,
         nan output => No store to a buffer holds a NaN",
    );
}

#[test]
fn breakpoints_and_watchpoints_stop_where_the_tape_does() {
    let sandbox = from_python(
        "program = build('''
constant int marks[2] = {17, 90};
int cube(int x) { return x * x * x; }
int digits(int x) { int count = 0; for (; x; x /= 10) count++; return count; }
kernel void advance(global float *a, global int *calls, int step) {
    local float near[4];
    int i = get_global_id(0), l = get_local_id(0);
    near[l] = a[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i % 3 == 0)
        a[i] = near[3 - l] + cube(step) + digits(marks[0]);
    atomic_inc(calls);
}''')
advance, a, calls = program.advance, buffer(96), buffer(1)
for step in range(3):
    advance(queue, (96,), (4,), a, calls, np.int32(step))",
        &[],
    );
    both_ways(
        &sandbox,
        "break 16 if step == 1 && i == marks[1]
         continue => command 4, work-item 90 (
         continue => the end of the trace
         delete
         break 16 if near[l] > 94.5f && cube(step) == 0 || digits(i) == 3
         reverse-continue => the start of the trace
         delete
         break 17 if *calls == 200
         continue => command 5, work-item 8 (
         delete
         break cube if x == 1 && get_group_id(0) % 20 == 1
         reverse-continue => command 4, work-item 84 (
         reverse-continue => command 4, work-item 6 (
         delete
         up
         watch a[81]
         continue => Old value = 84$New value = 85$ & command 4, work-item 81 (
         reverse-continue => command 4, work-item 81 (
         reverse-continue => Old value = 84$New value = 81$ & command 3
         delete
         up
         watch *calls if *calls > 250
         continue => Old value = 248$New value = 252$ & command 5",
    );
}

#[test]
fn groups_that_wait_for_each_other_are_searched_together() {
    let source = "kernel void k(global int *turn, global float *out) {
    int own = get_group_id(0);
    if (own == 2) atomic_xchg(turn, 1);
    while (own == 1 && !atomic_or(turn, 0)) {}
    out[own] = own == 1 ? NAN : own;
}";
    both_ways(
        &launched(source, "global = 3\nlocal = 1\n[args]\nturn = { values = [0] }\nout = { count = 3 }"),
        "break 5 if *turn == 1
         continue => work-item 1 (
         nan => `out[1]` & work-item 1 (",
    );
}

/// Taping all of this would take many minutes.
#[test]
fn a_search_crosses_a_large_launch() {
    let source = "kernel void k(global float *out) {
    int i = get_global_id(0);
    float sum = 0;
    for (int k = 0; k < 16; k++)
        sum += k == 9 && i == 131000 ? NAN : k;
    out[i] = sum;
}";
    script(
        &launched(source, "global = 131072\nlocal = 64\n[args]\nout = { count = 131072 }"),
        "nan => `sum` & work-item 131000 (
         break 5 if i == 77 && sum > 100
         reverse-continue => work-item 77 (
         print k => = 15$
         delete
         watch out[130000]
         continue => New value = 120$",
    );
}

#[test]
fn a_watchpoint_sees_what_the_host_writes_through_a_pointer() {
    let sandbox = from_python(
        "program = build('kernel void k(global float *a) { a[get_global_id(0)] += 1; }')
k, a = program.k, buffer(4)
k(queue, (4,), None, a)
view, _ = cl.enqueue_map_buffer(queue, a, cl.map_flags.WRITE, 0, (4,), 'f4')
view[2] = 50
view.base.release(queue)
k(queue, (4,), None, a)",
        &[],
    );
    script(
        &sandbox,
        "watch a[2]
         continue => New value = 3$
         continue => Old value = 3$New value = 50$The host writes it & clEnqueueUnmapMemObject
         continue => New value = 51$
         reverse-continue => New value = 50$
         reverse-continue => Old value = 50$New value = 3$",
    );
}

#[test]
fn a_transfer_hits_every_watchpoint_whose_bytes_it_changes() {
    let sandbox = from_python(
        "program = build('''
typedef struct { float at[300]; } Table;
kernel void k(global Table *t) { float first = t->at[0]; }''')
k, t = program.k, buffer(300)
k(queue, (1,), None, t)
cl.enqueue_copy(queue, t, np.array([-1, -2], 'f4'), dst_offset=4 * 298)",
        &[],
    );
    script(
        &sandbox,
        "step
         watch t->at[298]
         watch t->at[299] if first == 0
         continue => New value = -1$ & New value = -2$Its condition is not tested outside kernels.
         delete
         reverse-step
         watch *t
         continue => Watchpoint 3: *t & clEnqueueWriteBuffer",
    );
}

#[test]
fn a_mistake_in_the_condition_of_a_watchpoint_is_reported() {
    let sandbox = launched("kernel void k(global int *a) { a[0] = 1; }", "global = 1\nargs.a.values = [0]");
    let commands = ["debug", "--batch", TRACE, "--ex", "watch a[0] if nothing == 1", "--ex", "continue"];
    let outcome = sandbox.wavegrind(&commands);
    let said = outcome.stdout + &outcome.stderr;
    assert!(said.contains("breakpoint 1 could never be tested"), "{said}");
}
