// A barrier counts wavefronts, and those that have ended count as arrived: an early return does not hang.

/* launch
global = 256
local = 256
args.out = { count = 1, expect = [69] }
*/
kernel void early_return(global int *out) {
    local int shared;
    int i = get_local_id(0);
    if (i >= 70) return;
    if (i == 69) shared = i;
    barrier(CLK_LOCAL_MEM_FENCE); // error: barrier-divergence: only 70 of the 256
    if (i == 0) *out = shared;
}
