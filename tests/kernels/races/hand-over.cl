// The ways in which OpenCL 1.2 code passes data between groups and wavefronts. None is an error.
// flags: --threads 4

/* launch
kernel = "last_block"
global = 8192
local = 128
args = { partial = { count = 64 }, done = { values = [0], expect = 0 }, total = { values = [0], expect = 8192 } }
*/
kernel void last_block(global int *partial, global int *done, global int *total) {
    local int is_last;
    int l = get_local_id(0), groups = get_num_groups(0);
    if (l == 0) {
        partial[get_group_id(0)] = get_local_size(0);
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        is_last = atomic_inc(done) == groups - 1; // warning: data-race: the idiom `missing-acquire`
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_last && l >= 64) atomic_add(total, partial[l - 64]);
    if (is_last && l == 100) *done = 0;
}

/* launch
kernel = "last_block_after_a_barrier"
global = 4096
local = 128
args = { data = { count = 4096 }, done = { values = [0] }, total = { values = [0], expect = 4096 } }
*/
kernel void last_block_after_a_barrier(global int *data, global int *done, global int *total) {
    local int ticket;
    data[get_global_id(0)] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE); // warning: portability: the idiom `group-fence`
    if (get_local_id(0) == 0) ticket = atomic_inc(done);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (ticket == get_num_groups(0) - 1)
        for (int i = get_local_id(0); i < get_global_size(0); i += 128) atomic_add(total, data[i]);
}

/* launch
kernel = "spin_lock"
global = 1024
local = 128
args = { lock = { values = [0] }, total = { values = [0], expect = 1024 } }
*/
kernel void spin_lock(global int *lock, global int *total) {
    for (bool done = false; !done;) {
        if (atomic_cmpxchg(lock, 0, 1) == 0) {
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            *total += 1;
            mem_fence(CLK_GLOBAL_MEM_FENCE); // warning: portability
            atomic_xchg(lock, 0);
            done = true;
        }
    }
}

/* launch
kernel = "unlocked_by_a_store"
global = 1024
local = 64
args = { lock = { values = [0] }, total = { values = [0], expect = 16 } }
*/
kernel void unlocked_by_a_store(global int *lock, global int *total) {
    if (get_local_id(0) != 0) return;
    while (atomic_xchg(lock, 1)) {}
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    *total += 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE); // warning: portability
    *lock = 0;
}

/* launch
kernel = "look_back"
global = 4096
local = 64
args.ready = { count = 64, fill = 0 }
args.sums = { count = 64 }
args.out = { count = 64, expect = { range = { start = 1 } } }
*/
kernel void look_back(volatile global int *ready, global int *sums, global int *out) {
    int g = get_group_id(0);
    if (get_local_id(0) != 0) return;
    while (g > 0 && !ready[g - 1]) {}
    read_mem_fence(CLK_GLOBAL_MEM_FENCE);
    sums[g] = g > 0 ? sums[g - 1] + 1 : 1;
    write_mem_fence(CLK_GLOBAL_MEM_FENCE); // warning: portability
    ready[g] = 1;
    out[g] = sums[0] + sums[g / 2] + g - g / 2 - 1;
}

/* launch
kernel = "float_sum"
global = 1024
local = 128
args = { total = { values = [0], expect = 1024 }, most = { values = [0], expect = 1023 } }
*/
kernel void float_sum(global float *total, global int *most) {
    union { float f; uint u; } old, new;
    do {
        old.f = *total;
        new.f = old.f + 1.0f;
    } while (atomic_cmpxchg((volatile global uint *)total, old.u, new.u) != old.u);
    if (*most < get_global_id(0)) atomic_max(most, get_global_id(0));
}

kernel void flag_between_wavefronts(global int *failed) {
    local int data;
    volatile local int ready;
    if (get_local_id(0) == 0) ready = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 99) {
        data = 42;
        mem_fence(CLK_LOCAL_MEM_FENCE);
        ready = 1;
    } else if (get_local_id(0) == 0) {
        while (!ready) {}
        mem_fence(CLK_LOCAL_MEM_FENCE);
        CHECK(data == 42);
    }
}

/* launch
kernel = "fences_beside_local_barriers"
global = 1024
local = 256
args = { data = { count = 1024 }, done = { values = [0] }, sums = { count = 256, expect = 4 } }
*/
kernel void fences_beside_local_barriers(global int *data, global int *done, global int *sums) {
    local int is_last;
    int l = get_local_id(0);
    data[get_global_id(0)] = 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE); // warning: portability
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l == 0) {
        is_last = atomic_inc(done) == 3;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_last) sums[l] = data[l] + data[256 + l] + data[512 + l] + data[768 + l];
}
