/* launch
global = 4
args.out = { count = 3, expect = 1 }
*/
kernel void overrun(global int *out) {
    out[get_global_id(0)] = 1; // error: out-of-bounds
}
