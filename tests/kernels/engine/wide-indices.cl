// Parts of an index that do not fit 32 or 40 bits cancel exactly, or are reported.

/* launch
kernel = "remainder_of_a_wide_sum"
global = 6
args = { out = { count = 18, expect = { fill = [10, 20, 30, 11, 21, 31, 12, 22, 32] } }, seed = 3000000000 }
*/
/* launch
kernel = "remainder_of_a_wide_sum"
global = 6
args = { out = { count = 18, expect = { fill = [11, 21, 31, 12, 22, 32, 10, 20, 30] } }, seed = 274877906944 }
*/
constant int table[3] = {30, 31, 32};
kernel void remainder_of_a_wide_sum(global int *out, ulong seed) {
    local int shared[3];
    int own[3] = {20, 21, 22};
    size_t i = get_local_id(0);
    if (i < 3) shared[i] = 10 + i;
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore3((int3)(shared[(seed + i) % 3], own[(seed + i) % 3], table[(seed + i) % 3]), i, out);
}

kernel void subscripts_that_wrap_and_cancel(global int *failed) {
    local int flat[200];
    uint l = get_local_id(0), top = INT_MAX - 150 + get_local_size(0);
    flat[l] = l, flat[100 + l] = 100 + l;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l > 0) CHECK(flat[(ulong)(l - 1) + (ulong)(l & 1)] == l - 1 + l % 2);
    if (l == 0) CHECK(flat[(ulong)(l - 1) + (ulong)(l & 1) - UINT_MAX] == 0);
    if (l <= 50) CHECK(flat[(long)(int)(l + top) + (long)(l & 1) - top] == l + l % 2);
    if (l > 50) CHECK(flat[(long)(int)(l + top) + (long)(l & 1) - INT_MIN] == l - 51 + l % 2);
}

/* launch
kernel = "wrong_by_a_multiple_of_2_to_the_32"
global = [4, 4]
local = [4, 4]
args = { rows = { values = [0, 1073741824, 0, 0] }, far = -2147483648, wide = 4294967296 }
*/
kernel void wrong_by_a_multiple_of_2_to_the_32(global int *rows, int far, long wide) {
    local int tile[4][4], other[4][4], line[16];
    int x = get_local_id(0), y = get_local_id(1), own[4][4];
    tile[y + far][x] = 1;              // error: out-of-bounds: before the start of `tile`
    other[y + rows[y]][x] = 1;         // error: out-of-bounds: past the end of `other`
    own[rows[y]][x] = 1;               // error: out-of-bounds: past the end of `own`
    line[4 * y + x + wide * x] = 1;    // error: out-of-bounds: past the end of `line`
}

/* launch
kernel = "wrong_by_a_multiple_of_2_to_the_40"
global = 4
local = 4
args = { a = { count = 4, fill = 1 }, b = { count = 4, fill = 2, expect = 2 }, far = 274877906944, out = { count = 4, expect = 0 } }
*/
kernel void wrong_by_a_multiple_of_2_to_the_40(global int *a, global int *b, long far, global int *out) {
    local int shared[4];
    int i = get_global_id(0), sum = 0;
    a[far + i] = 7;                                     // error: out-of-bounds
    sum += b[-far];                                     // error: out-of-bounds
    atomic_inc(a + far);                                // error: out-of-bounds
    for (int k = 0; k < i; k++) sum += a[far + k];      // error: out-of-bounds
    shared[i] = 7;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t copy = async_work_group_copy(a + far, shared, 4, 0); // error: out-of-bounds
    wait_group_events(1, &copy);
    out[i] = sum + ((size_t)(a + far) - (size_t)a != 4 * far);
}

kernel void a_far_pointer_comes_back_from_memory(global int *failed) {
    int l = get_local_id(0);
    global int *kept[2] = {failed - 100000000, failed - 200000000};
    CHECK(kept[l & 1][100000000 << (l & 1)] == 0);
}
