/* launch
kernel = "no_fence"
global = 256
local = 64
args = { partial = { count = 4, fill = 0 }, done = { values = [0] }, out = { count = 1 } }
*/
kernel void no_fence(global int *partial, global int *done, global int *out) {
    if (get_local_id(0) != 0) return;
    partial[get_group_id(0)] = 1; // error: data-race: mem_fence(CLK_GLOBAL_MEM_FENCE)
    mem_fence(CLK_LOCAL_MEM_FENCE);
    if (atomic_inc(done) == 3) *out = partial[0] + partial[3];
}

/* launch
kernel = "store_after_the_flag"
global = 2
local = 1
args = { data = { count = 2, fill = 0 }, flag = { values = [0] }, out = { count = 1 } }
*/
kernel void store_after_the_flag(global int *data, global int *flag, global int *out) {
    if (get_group_id(0) == 0) {
        data[0] = 1;
        mem_fence(CLK_GLOBAL_MEM_FENCE); // warning: portability
        atomic_xchg(flag, 1);
        data[1] = 2; // error: data-race: `data[1]`
    } else {
        while (!atomic_or(flag, 0)) {}
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        *out = data[0] + data[1];
    }
}

/* launch
kernel = "different_locks"
global = 2
local = 1
args = { locks = { count = 2, fill = 0 }, total = { values = [0] } }
*/
kernel void different_locks(global int *locks, global int *total) {
    while (atomic_xchg(&locks[get_group_id(0)], 1)) {}
    *total += 1; // error: data-race
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(&locks[get_group_id(0)], 0);
}
