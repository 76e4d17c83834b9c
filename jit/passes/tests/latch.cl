// A loop that ends in a branch gets a latch that only jumps.
kernel void k(volatile global int *flag) {
    do {} while (*flag);
}
