/* launch
kernel = "flags"
global = 256
local = 128
args.given = 1
*/
kernel void flags(uint given) {
    int l = get_local_id(0);
    barrier(l == 5 ? CLK_LOCAL_MEM_FENCE : 0); // error: barrier-divergence: disagree on this barrier's flags
    barrier(l < 64 ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE); // error: barrier-divergence: flags

    // These are not constants, but they are the same throughout a group.
    barrier(given);
    barrier(get_group_id(0) == 0 ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
    barrier(l < 128 ? CLK_LOCAL_MEM_FENCE : 0);
}
