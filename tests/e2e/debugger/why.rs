//! `why`: chains through statements, work-items, launches and transfers, as text and on the screen.

use super::batch::script;
use super::screens::Screen;
use super::{TRACE, from_python, launched, sums};
use crate::support::{Outcome, Sandbox};
use wavegrind_view::Colours;

/// From the wrong output to the guilty statement.
const MAX_KEYS: usize = 10;

#[track_caller]
fn leads_to(screen: &mut Screen, keys: &str, statement: &str) {
    assert!(keys.len() <= MAX_KEYS);
    screen.press(keys).shows(statement);
}

/// A product of tiles that drops the last row of its second matrix.
fn product() -> Sandbox {
    let source = "#define SIDE 8
kernel void product(global const float *a, global const float *b, global float *c, int n) {
    local float left[SIDE][SIDE], right[SIDE][SIDE];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int base = 0; base < n; base += SIDE) {
        left[y][x] = row < n && base + x < n ? a[row * n + base + x] : 0;
        right[y][x] = column < n && base + y < n - 1 ? b[(base + y) * n + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < SIDE; k++)
            sum += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < n && column < n)
        c[row * n + column] = sum;
}";
    let arguments = "a = { count = 169, fill = 2 }\nb = { count = 169, fill = 3 }\nc = { count = 169 }\nn = 13";
    launched(source, &format!("global = [16, 16]\nlocal = [8, 8]\n[args]\n{arguments}"))
}

#[test]
fn a_wrong_sum_leads_to_the_term_that_was_dropped() {
    let mut screen = Screen::new(&product(), Colours::Indexed);
    screen.press("m]]g9, 3\n").shows("c[120]");
    leads_to(&mut screen, "yllljjl", "base + y < n - 1 is false");
    screen.is("why").resize(200, 50).is("why-wide").resize(80, 24);
    screen.press("h\n").shows(" 9 ▶").shows("work-item (3, 12)").press("4hkl").shows("uploads it from byte 516");
    screen.press("/sum +=\nu").is("why-unrolled");
}

#[test]
fn a_nan_leads_back_through_the_launches_to_what_caused_it() {
    let sandbox = from_python(
        "program = build('''
float rate(float level) { return 0.25f * sqrt(level); }
kernel void spread(global const float *old, global float *new, float drain) {
    int i = get_global_id(0);
    float level = old[i] + rate(old[i]) * (old[max(i - 1, 0)] - old[i]);
    if (i == 2)
        level -= drain;
    new[i] = level;
}''')
spread, pair = program.spread, [buffer(128), buffer(128)]
for step in range(30):
    spread(queue, (128,), (32,), pair[step % 2], pair[1 - step % 2], np.float32(0.1 * step))
cl.enqueue_copy(queue, np.empty(128, 'f4'), pair[0])",
        &[],
    );
    let mut screen = Screen::new(&sandbox, Colours::Indexed);
    screen.press(":command 33\nmg20\n").shows("nan");

    leads_to(&mut screen, "yo", "the NaN arises here, in `sqrt(level)`");
    screen.is("why-nan").press("/drain\n\n").shows("▶         level -= drain;").shows("work-item 2 (");
    script(
        &sandbox,
        "command 33
         why new[20] => more links; `info chain` lists them & return 0.25f * sqrt(level)$ & 2: drain = 0.
         cause 2 => the host passes it as an argument",
    );
}

#[test]
fn variables_are_followed_through_calls_pointers_vectors_and_structs() {
    let source = "typedef struct { int count; float4 at; } Body;
int twice(int x) { return x > 100 ? 0 : 2 * x; }
void bump(int *p) { *p += 3; }
kernel void k(global int *out, float4 given) {
    int i = get_global_id(0);
    int a = twice(i + 7);
    bump(&a);
    Body one = {i, given.wzyx * 2}, other = one;
    other.at.y = a;
    float kept = fmin(sqrt(-1.0f - i), 1.0f) + log(-given.x);
    out[i] = other.at.z + one.count;
}";
    script(
        &launched(source, "global = 8\nlocal = 4\n[args]\nout = { count = 8 }\ngiven = [1, 2, 3, 4]"),
        "break 11 if i == 5
         continue
         why other.at.y => #1   other.at.s1 = 27 & #2   a = 27 & *p += 3 & #4   twice(i + 7) = 24 & parameter of `twice` & 1: get_global_id(0) = 5
         info chain => 2: x > 100 is false  (picks the value)
         visit 2 => work-item 5 ( & in bump () at k.cl:3
         print *p => = 24$
         continue
         why other.at.z => #2   one.at.s2 = 4 & #3   given.s1 = 2 & the host passes it
         why kept => the NaN arises here, in `log(-given.x)`
         why a - one.count => 1: a = 27$ & 2: one.count = 5$
         why one => 1: one.count = 5$ & 5: one.at.s3 = 2$
         why => 1: kept = nan$
         cause 1 => #2   kept = nan",
    );
}

#[test]
fn local_memory_leads_to_other_work_items_and_back_to_the_upload() {
    script(
        &sums("gfx1100"),
        "command 3
         why out[2] => work-item 256, sums.cl:24 & 1: tile[0] = & 2: tile[1] = 40960  (tile[l + half_size])
         cause 2 => work-item 257, sums.cl:20
         visit 3 => work-item 257 (group 2 & sums.cl:20
         print half_size => = 2$
         item 300
         why *s => in[300] = 300 & uploads it from byte 1200",
    );
}

#[test]
fn what_was_never_written_leads_to_the_branch_that_skipped_its_store() {
    let source = "kernel void k(global int *out, int n) {
    local int tile[8];
    int i = get_global_id(0), l = get_local_id(0), late;
    if (l < 6)
        tile[l] = i;
    if (i > 4)
        late = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i >= n - 2)
        return;
    out[i] = late + tile[l];
}";
    script(
        &launched(source, "global = 16\nlocal = 8\n[args]\nout = { count = 16 }\nn = 16"),
        "command 2
         why out[15] => nothing writes it & #2   i >= n - 2 is true  (command 2, work-item 15, k.cl:9) & skips the store at line 11
         why out[2] => #2   late = <undefined> & declared with no value & #3   i > 4 is false & skips the store at line 7
         why out[7] => #2   tile[7] = <undefined> & #3   l < 6 is false  (command 2, work-item 7,",
    );
}

#[test]
fn atomics_and_group_functions_lead_to_the_work_items_that_took_part() {
    let source = "kernel void k(global int *next, global int *seen, global float *out) {
    int l = get_local_id(0);
    int ticket = atomic_add(next, l + 1);
    atomic_inc(seen), atomic_max(seen + 1, l);
    float root = sqrt(l == 70 ? -1.0f : l);
    int left = __builtin_amdgcn_mov_dpp(10 * l, 0x111, 0xf, 0xf, false);
    float most = sub_group_scan_inclusive_max(root);
    float all = work_group_reduce_add(root);
    out[get_global_id(0)] = all;
}";
    let arguments = "next = { values = [100] }\nseen = { values = [0, 0] }\nout = { count = 256 }";
    script(
        &launched(source, &format!("global = 256\nlocal = 128\noptions = '-cl-std=CL2.0'\n[args]\n{arguments}")),
        "command 4
         why seen[0] => #1   seen[0] = 256  (command 4, work-item 255 & #2   seen[0] = 255  (command 4, work-item 254
         why seen[1] => #1   seen[1] = 127  (command 4, work-item 127,
         why out[130] => #3   the value of work-item 198 = nan & the NaN arises here
         break 9 if get_global_id(0) == 128
         run
         why ticket => #2   next[0] = 8356  (command 4, work-item 127 & 1: next[0] = 8228  (as it was)
         lane 4
         why left => #2   the value of work-item 131 = 30 & #3   l = 3
         why most => 5: the value of work-item 132 = 2$
         cause 2 => #3   root = 1  (command 4, work-item 129",
    );
}

#[test]
fn transfers_images_and_program_variables_are_links_too() {
    let sandbox = from_python(
        "program = cl.Program(context, '''
global int total = 5;
kernel void gather(global const float *in, global float *out, local float *near) {
    event_t done = async_work_group_copy(near, in + 1, 4, 0);
    wait_group_events(1, &done);
    out[get_local_id(0)] = near[get_local_id(0)];
}
kernel void add(global float *out) { total += 2; out[0] = total; }
kernel void flip(read_only image2d_t from, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, 2 * read_imagef(from, at.yx).wzyx);
}''').build('-cl-std=CL2.0', cache_dir=False)
mapped, gathered, out = buffer(8), buffer(8), buffer(4)
view, _ = cl.enqueue_map_buffer(queue, mapped, cl.map_flags.WRITE, 0, (8,), 'f4')
view[:] = range(50, 58)
view.base.release(queue)
cl.enqueue_copy(queue, gathered, mapped, byte_count=4, src_offset=20, dst_offset=4)
cl.enqueue_copy(queue, gathered, np.float32([8, 9]), dst_offset=8)
cl.enqueue_fill_buffer(queue, gathered, np.float32(7), 12, 4)
program.gather(queue, (4,), (4,), gathered, out, cl.LocalMemory(16))
add = program.add
add(queue, (1,), None, out)
add(queue, (1,), None, out)
queue.finish()
rgba = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
images = [cl.Image(context, cl.mem_flags.COPY_HOST_PTR, rgba, (2, 2), hostbuf=np.arange(16, dtype='f4')) for _ in 'ab']
program.flip(queue, (2, 2), None, *images)",
        &[],
    );
    script(
        &sandbox,
        "command 9
         why out[0] => #2   near[0] = 55 & #3   in[1] = 55 & CopyBuffer copies it & #4   byte 20 of buffer 2 = 55 & through a pointer
         why out[1] => clEnqueueWriteBuffer uploads it from byte 0
         why out[2] => clEnqueueFillBuffer fills it
         why out[3] => clCreateBuffer uploads it from byte 16
         command 11
         why out[0] => #2   total = 9  (command 11 & #3   total = 7  (command 10
         cause 1 => total = 5  (command 0) & gives it its first value
         command 14
         why to[5] => #1   to(1, 0).s1 = 20 & #2   from(0, 1).s2 = 10 & uploads it from byte 40",
    );
}

#[test]
fn a_difference_between_two_runs_leads_to_where_it_arises() {
    let source = |last: u32| {
        format!(
            "kernel void k(global int *out) {{
    int i = get_global_id(0), base = 3 * i;
    int extra = i < {last} ? 5 : 0;
    int sum = base;
    for (int k = 0; k < 4; k++)
        sum += k == 1 ? extra : k;
    out[i] = sum;
}}"
        )
    };
    let [sandbox, other] = [7, 8].map(|last| launched(&source(last), "global = 8\n[args]\nout = { count = 8 }"));
    let other = other.path(TRACE).display().to_string();
    let outcome = sandbox.wavegrind(&["debug", "--batch", "--ex", "command 2", "--ex", "why out[7]", TRACE, &other]);
    let text = outcome.exits(0).stdout;
    let origin = text.split('#').find(|link| link.contains("the difference arises here"));
    assert!(origin.is_some_and(|link| link.contains("extra = 0") && link.contains("k.cl:3")), "{text}");
}

#[test]
fn a_module_is_followed_with_its_lines_and_without() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cl",
        "float rate(float level) { return 0.2f * sqrt(level); }
kernel void k(global const float *arg0, global float *arg1) {
    local float near[8];
    int i = get_global_id(0);
    near[i] = arg0[i] - 4;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < 7)
        arg1[i] = rate(near[7 - i]);
}",
    );
    let keys =
        "version = 1\nsource = 'k.spv'\nglobal = 8\nargs = { arg0 = { count = 8, range = {} }, arg1 = { count = 8 } }";
    sandbox.write("k.toml", keys);
    let record = |options: &str| {
        let steps = format!(
            "clang-15 -c {options} -target spir64 -emit-llvm -Xclang -no-opaque-pointers k.cl && llvm-spirv-15 k.bc -o k.spv"
        );
        Outcome::of(sandbox.command("sh").args(["-c", &steps])).exits(0);
        sandbox.wavegrind(&["launch", "--trace", TRACE, "k.toml"]).exits(0);
    };
    record("-g -O0");
    script(
        &sandbox,
        "command 3
         why arg1[5] => the NaN arises here, in `sqrt(level)` & near[2] = -2  (command 3, work-item 2, & k.cl:5) & uploads it from byte 8
         why arg1[7] => i < 7 is false & skips the store at line 8",
    );
    record("-O2");
    script(
        &sandbox,
        "command 3\nwhy arg1[5] => code of `k` that has no line & the NaN arises here & uploads it from byte 8",
    );
}

#[test]
fn a_question_that_has_no_answer_says_so() {
    let mistakes = [
        ("cause 1", "ask `why` first"),
        ("why", "name an element"),
        ("step 3", ""),
        ("why 6 * 7", "reads no variable"),
        ("why in[512]", "out of bounds"),
        ("why l", ""),
        ("cause 1", "no statement makes `get_local_id(0)`"),
        ("cause 9", "link 1 has 1 operands"),
        ("visit 2", "links 1 to 1"),
    ];
    let commands = mistakes.iter().flat_map(|(command, _)| ["--ex", command]);
    let arguments = Vec::from_iter(["debug", "--batch", TRACE].into_iter().chain(commands));
    let outcome = sums("gfx906").wavegrind(&arguments).exits(125);
    mistakes.into_iter().fold(outcome, |outcome, (_, message)| outcome.says(message));
}
