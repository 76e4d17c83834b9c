// The idioms that hand-over.cl does not show, and a race beside each that it must not hide.

/* launch
kernel = "same_value"
global = 256
local = 128
args = { found = { count = 2, fill = 0 }, out = { count = 256 } }
*/
kernel void same_value(global int *found, global int *out) {
    int i = get_global_id(0);
    found[0] = 1;
    out[i] = found[0];
    found[1] = i == 200 ? 2 : 1; // error: data-race
}

/* launch
kernel = "unused_bytes"
global = 256
local = 128
args = { step = { count = 2, fill = 0 }, out = { count = 256 } }
*/
kernel void unused_bytes(global float2 *step, global float *out) {
    float2 first = step[0], second = step[1];
    out[get_global_id(0)] = first.y + second.x;
    if (get_global_id(0) != 200) return;
    step[0].x = 1; // warning: data-race: the idiom `unused-bytes`
    step[1].x = 1; // error: data-race
}

/* launch
kernel = "flag_in_an_array"
global = 256
local = 256
args = {}
*/
kernel void flag_in_an_array(void) {
    volatile local int tile[129];
    int l = get_local_id(0);
    if (l == 0) tile[128] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (!tile[128]) {}
    tile[l % 128] = l; // error: data-race
}

/* launch
kernel = "missing_acquire"
global = 128
local = 128
args = { out = { count = 1, expect = 42 } }
*/
kernel void missing_acquire(global int *out) {
    local int data, ready;
    if (get_local_id(0) == 0) ready = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 99) {
        data = 42; // warning: data-race: the idiom `missing-acquire`
        mem_fence(CLK_LOCAL_MEM_FENCE);
        atomic_xchg(&ready, 1);
    } else if (get_local_id(0) == 0) {
        while (!atomic_or(&ready, 0)) {}
        *out = data;
    }
}

/* launch
kernel = "no_guess"
global = 256
local = 256
args = { out = { count = 256, fill = 0 }, rounds = 2 }
*/
kernel void no_guess(global uint *out, int rounds) {
    volatile local uint bins[256];
    int l = get_local_id(0);
    for (int round = 0; round < rounds; round++) {
        bins[l] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&bins[255 - l]); // error: data-race
        uint count = bins[l];
        if (count) atomic_add(&out[l], count);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

/* launch
kernel = "bound_is_no_flag"
global = 256
local = 256
args = { out = { count = 256 } }
*/
kernel void bound_is_no_flag(global uint *out) {
    volatile local int count;
    if (get_local_id(0) == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&count); // error: data-race
    for (int i = get_local_id(0); i < count; i += 256) out[i] = 1;
}
