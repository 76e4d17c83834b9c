// Lanes leave at different times, so `i` leaves as a block argument. It is split into its start and a uniform counter.
kernel void k(global int *out) {
    int i = get_local_id(0);
    while (out[i]) i += 64;
    *out = i;
}
