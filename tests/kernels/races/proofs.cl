// Races that lie just outside what the detector proves safe without looking.

/* launch
kernel = "only_in_a_later_group"
global = 512
local = 128
args = { last = { values = [0, 0, 0, 64] }, out = { count = 512 } }
*/
kernel void only_in_a_later_group(global const int *last, global int *out) {
    local int by_address[128], by_branch[128], by_trips[128];
    int l = get_local_id(0), late = last[get_group_id(0)];
    by_address[l & ~late] = l;                                // error: data-race
    by_branch[l] = l;                                         // error: data-race
    if (get_group_id(0) == 3 && l == 0) by_branch[127] = 0;   // error: data-race
    for (int i = 0; i <= late; i += 64) by_trips[l ^ i] = l;  // error: data-race
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = by_address[0] + by_branch[0] + by_trips[0];
}

/* launch
kernel = "same_values_at_first"
global = 512
local = 128
args.out = { count = 512 }
*/
kernel void same_values_at_first(global int *out) {
    local int tile[64];
    tile[get_local_id(0) % 64] = get_local_id(0) * get_group_id(0); // error: data-race
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[0];
}

/* launch
kernel = "barrier_only_at_first"
global = 512
local = 128
args.out = { count = 512 }
*/
kernel void barrier_only_at_first(global int *out) {
    local int tile[128];
    tile[get_local_id(0)] = 1; // error: data-race
    if (get_group_id(0) < 3) barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) >= 64) out[get_global_id(0)] = tile[get_local_id(0) - 64];
}

/* launch
kernel = "one_round_too_many"
global = 256
local = 64
args = { rounds = 5, out = { count = 1280 } }
*/
kernel void one_round_too_many(int rounds, global int *out) {
    for (int i = 0; i < rounds; i++)
        out[256 * get_group_id(0) + 64 * i + get_local_id(0)] = i; // error: data-race: `out[256]`
}

/* launch
kernel = "counter_after_its_loop"
global = 2
local = 1
args = { rounds = 4, out = { count = 9 } }
*/
kernel void counter_after_its_loop(int rounds, global int *out) {
    int i = 0, start = 4 * get_group_id(0);
    for (; i < rounds; i++) out[start + i] = i; // error: data-race
    out[start + i] = -1;                        // error: data-race
}

/* launch
kernel = "guards_that_let_one_too_many_through"
global = [32, 2]
local = [16, 2]
args = { width = 20, a = { count = 41 }, b = { count = 41 }, c = { count = 52 }, d = { count = 41 }, fine = { count = 40 } }
*/
kernel void guards_that_let_one_too_many_through(int width, global int *a, global int *b, global int *c, global int *d,
                                                 global int *fine) {
    int x = get_global_id(0), at = get_global_id(1) * width + x;
    if (x <= width) a[at] = x;                                                     // error: data-race: `a[20]`
    if (get_global_id(0) < width + 1UL) b[get_global_id(1) * width + x] = x;       // error: data-race: `b[20]`
    if (x < width || x == 31) c[at] = x;                                           // error: data-race: `c[31]`
    if (x - 1 >= width) return;
    d[at] = x;                                                                     // error: data-race: `d[20]`
    if (x < width) fine[at] = x;
}

/* launch
kernel = "swaps_only_in_a_later_group"
global = 256
local = 128
args = { keys = { values = [0, 1] }, out = { count = 256 } }
*/
kernel void swaps_only_in_a_later_group(global const int *keys, global int *out) {
    local int tile[128];
    int l = get_local_id(0);
    tile[l] = keys[get_group_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    int mine = tile[l], other = tile[l ^ 64]; // error: data-race
    if (other != 0) tile[l] = mine + 1;       // error: data-race
    out[get_global_id(0)] = other;
}

/* launch
kernel = "flags_with_two_values"
global = 128
local = 64
args = { level = 1, same = { count = 1 }, two = { count = 1 }, by_group = { count = 1 }, skewed = { count = 131 } }
*/
kernel void flags_with_two_values(int level, global int *same, global int *two, global int *by_group, global char *skewed) {
    *same = level + 1;
    if (get_global_id(0) == 0) *two = level;       // error: data-race
    if (get_global_id(0) == 64) *two = level + 1;  // error: data-race
    *by_group = level + get_group_id(0);           // error: data-race
    global int *word = (global int *)(skewed + get_global_id(0));
    *word = 0x01020304;                            // error: data-race // error: misaligned-access
}
