// A slot with an access out of its bounds stays in memory, and an unused load stays too, so that checks see them.
kernel void k(global int *in) {
    int a[2];
    a[2] = 0;
    int unused = *in;
}
