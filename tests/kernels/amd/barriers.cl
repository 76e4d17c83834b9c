// `s_barrier` orders memory only after a fence or a wait, and `wave_barrier` orders a wavefront.
// devices: gfx906 gfx1100

kernel void with_fences(global int *failed) {
    local int shared[100];
    int i = get_local_id(0);
    shared[i] = i;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    CHECK(shared[99 - i] == 99 - i);
    __asm__ volatile("s_waitcnt lgkmcnt(0)" ::: "memory");
    __builtin_amdgcn_s_barrier();
    shared[i] = -i;
    __builtin_amdgcn_wave_barrier();
    CHECK(shared[i ^ 1] == -(i ^ 1));
    if (i % 2) __builtin_amdgcn_wave_barrier();
}

/* launch
kernel = "with_none"
global = 128
local = 128
args.out = { count = 128 }
*/
kernel void with_none(global int *out) {
    local int shared[128];
    int i = get_local_id(0);
    shared[i] = i; // error: data-race
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "global");
    __builtin_amdgcn_s_barrier();
    out[i] = shared[127 - i];
}
