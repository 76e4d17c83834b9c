// devices: gfx906

/* launch
global = 128
local = 128
args = { in = { count = 128, fill = 1 }, out = { count = 1, expect = 128 } }
*/
kernel void total(global const int *in, global int *out) {
    volatile local int part[128];
    int l = get_local_id(0);
    part[l] = in[l];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 64) part[l] += part[l + 64]; // error: wave-dependence: breaks with 32
    for (int span = 32; span > 0; span /= 2)
        if (l < span) part[l] += part[l + span]; // error: wave-dependence
    if (l == 0) *out = part[0];
}
