// A cycle with two entries gets one header. That shows under `unroll`, the first pass that needs reducible loops.
kernel void k(volatile global int *flag) {
    if (*flag) goto second;
first:
    *flag = 1;
second:
    if (*flag) goto first;
}
