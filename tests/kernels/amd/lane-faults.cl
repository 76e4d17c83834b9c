// Undefined bits and inactive lanes in ROCm's cross-lane built-ins.
// devices: gfx906

/* launch
kernel = "faults"
global = 64
local = 64
args.out = { count = 256, fill = 0 }
*/
kernel void faults(global int *out) {
    int lane = get_local_id(0);
    if (lane < 8) out[lane] = __builtin_amdgcn_readlane(lane, 9); // error: sub-group: reads lane 9, which does not come here
    out[64 + lane] = lane + __builtin_amdgcn_mov_dpp(lane, 0x111, 0xf, 0xf, false); // error: sub-group: lane 0 reads
    out[128 + lane] = __builtin_amdgcn_readlane(lane, lane); // error: sub-group: disagree on the lane to read
    int unset;
    if (lane != 5) unset = lane;
    if (__builtin_amdgcn_ds_swizzle(unset, 0x041f) > 1) printf(""); // error: uninitialized: work-item 4
}

/* launch
kernel = "look_alikes"
global = 64
local = 64
args.out = { count = 64, fill = 0 }
*/
kernel void look_alikes(global int *out) {
    int lane = get_local_id(0);
    int shifted = __builtin_amdgcn_mov_dpp(lane, 0x111, 0xf, 0xf, false);
    if (lane % 16 > 0) out[lane] += shifted;
    if (lane < 8) out[lane] += __builtin_amdgcn_ds_bpermute(4 * 9, lane);
    int unset;
    if (lane == 0) unset = 1;
    out[lane] += __builtin_amdgcn_readfirstlane(unset);
    int sent = __builtin_amdgcn_ds_permute(4 * (lane ^ 1), unset);
    if (lane == 1) out[lane] += sent;
}
