// The group's start is drawn out of the index and of the comparison.
kernel void k(global int *out, ulong count) {
    size_t i = get_global_id(0);
    if (i < count) out[i] = 0;
}
