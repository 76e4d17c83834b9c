// flags: --loop-budget 20000
// Nearly all the iterations are the inner loop's, but the fault is the outer one's.
/* launch
global = 2
args.out = { count = 2 }
args.n = 1000
*/
kernel void narrow_counter(global uint *out, int n) {
    uint hash = 0;
    for (uchar row = 0; row < n; row++) // error: hang
        for (int k = 0; k < n; k++) hash = 31 * hash + k;
    out[get_global_id(0)] = hash;
}
