// `volatile` and a fence are no barrier.
/* launch
global = 128
local = 128
args.data = { count = 128, fill = 0 }
args.out = { count = 128 }
*/
kernel void reversed(volatile global int *data, global int *out) {
    int i = get_global_id(0);
    data[i] = i + 1; // error: data-race
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    out[i] = data[127 - i];
}
