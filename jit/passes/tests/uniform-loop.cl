// All lanes leave together, so `x` need not leave as a block argument.
kernel void k(global int *out, int x) {
    while (x > 1) x >>= 1;
    *out = x;
}
