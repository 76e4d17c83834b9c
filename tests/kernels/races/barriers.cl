/* launch
kernel = "no_barrier"
global = 256
local = 128
args.out = { count = 256 }
*/
kernel void no_barrier(global int *out) {
    local int tile[2][64];
    int l = get_local_id(0);
    tile[l / 64][l % 64] = l; // error: data-race: work-item 0 writes `tile[0][0]` and work-item 64 reads it
    barrier(0);
    out[get_global_id(0)] = tile[1 - l / 64][l % 64]; // error: data-race: CLK_LOCAL_MEM_FENCE
}

/* launch
kernel = "wrong_flag"
global = 128
local = 128
args = { scratch = { count = 128 }, out = { count = 128 } }
*/
kernel void wrong_flag(global int *scratch, global int *out) {
    int l = get_local_id(0);
    scratch[l] = l;               // error: data-race: "count":128
    barrier(CLK_LOCAL_MEM_FENCE); // error: data-race: add CLK_GLOBAL_MEM_FENCE
    out[l] = scratch[l ^ 64];
}

/* launch
kernel = "one_barrier_in_a_loop"
global = 128
local = 128
args = { rounds = 3, out = { count = 128 } }
*/
kernel void one_barrier_in_a_loop(int rounds, global int *out) {
    local int tile[128];
    int l = get_local_id(0), sum = 0;
    for (int round = 0; round < rounds; round++) {
        tile[l] = round + l; // error: data-race: put barrier(CLK_LOCAL_MEM_FENCE) between
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[127 - l];
    }
    out[l] = sum;
}

/* launch
kernel = "total_read_early"
global = 128
local = 128
args.out = { count = 129 }
*/
kernel void total_read_early(global int *out) {
    local int count;
    if (get_local_id(0) == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[1 + atomic_inc(&count)] = 1; // error: data-race: updates `count`
    if (get_local_id(0) == 0) out[0] = count;
}

kernel void two_buffers_need_one_barrier(global int *failed) {
    local int tile[2][100];
    int l = get_local_id(0);
    for (int round = 0; round < get_num_groups(0) + 3; round++) {
        tile[round & 1][l] = round + l;
        barrier(CLK_LOCAL_MEM_FENCE);
        CHECK(tile[round & 1][99 - l] == round + 99 - l);
    }
}

kernel void fence_then_barrier(global int *failed) {
    local int tile[100];
    int l = get_local_id(0);
    tile[l] = l;
    mem_fence(CLK_LOCAL_MEM_FENCE);
    barrier(0);
    CHECK(tile[99 - l] == 99 - l);
}

kernel void everyone_stores_the_same_and_reads_it(global int *failed) {
    local int shared;
    shared = get_group_id(0) + 5;
    CHECK(shared == get_group_id(0) + 5);
}
