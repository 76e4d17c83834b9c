// A local array loses its shadow once one group has loaded no undefined bit, if all groups use it alike.

/* launch
kernel = "padded"
global = 1024
local = 64
args.out = { count = 1024 }
*/
kernel void padded(global int *out) {
    local int tile[8][9];
    int lid = get_local_id(0);
    tile[lid / 8][lid % 8] = lid;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[lid % 8][lid / 8] + 1;
}

/* launch
kernel = "last_group_stores_less"
global = 1024
local = 64
args.out = { count = 1024 }
args.n = 1020
*/
kernel void last_group_stores_less(global int *out, int n) {
    local int tile[65];
    int lid = get_local_id(0);
    if (get_global_id(0) < n)
        tile[lid] = lid;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (tile[63 - lid] > 70) // error: uninitialized
        out[get_global_id(0)] = 1;
}

/* launch
kernel = "last_group_loads_more"
global = 1024
local = 64
args.out = { count = 1024 }
*/
kernel void last_group_loads_more(global int *out) {
    local int tile[65];
    int lid = get_local_id(0);
    tile[lid] = lid;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (tile[lid + get_group_id(0) / 15] > 70) // error: uninitialized
        out[get_global_id(0)] = 1;
}

/* launch
kernel = "last_group_uses_what_all_load"
global = 1024
local = 64
args.out = { count = 1024 }
*/
kernel void last_group_uses_what_all_load(global int *out) {
    local int tile[65];
    int lid = get_local_id(0);
    tile[lid] = lid;
    barrier(CLK_LOCAL_MEM_FENCE);
    int next = tile[lid + 1];
    if (get_group_id(0) == 15 && next > 70) // error: uninitialized
        out[get_global_id(0)] = 1;
}

/* launch
kernel = "last_group_stores_undefined_bits"
global = 1024
local = 64
args.out = { count = 1024 }
*/
kernel void last_group_stores_undefined_bits(global int *out) {
    local int tile[65];
    int lid = get_local_id(0);
    int value;
    if (get_global_id(0) != 1000)
        value = lid;
    tile[lid] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid != 40 && tile[lid] > 70)
        out[get_global_id(0)] = 2;
    if (tile[63 - lid] > 70) // error: uninitialized
        out[get_global_id(0)] = 1;
}

/* launch
kernel = "last_group_takes_other_turns"
global = 1024
local = 128
args.out = { count = 8 }
*/
kernel void last_group_takes_other_turns(global int *out) {
    local int tile[1];
    volatile local int flag;
    int lid = get_local_id(0);
    int first = get_group_id(0) == 7 ? 64 : 0;
    if (lid == 0)
        flag = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid == 64 - first) {
        while (!flag);
        mem_fence(CLK_LOCAL_MEM_FENCE);
    }
    if (lid == 0)
        tile[0] = 5;
    if (lid == 64 && tile[0] > 3) // error: uninitialized
        out[get_group_id(0)] = 1;
    if (lid == first) {
        mem_fence(CLK_LOCAL_MEM_FENCE);
        flag = 1;
    }
}
