// A short branch becomes a select. `Decide` keeps the check that its condition is defined.
kernel void k(global int *out, int x) {
    if (x < 0) x = -x;
    *out = x;
}
