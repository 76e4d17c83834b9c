// Narrow arithmetic is done in 32 bits, and the check of a divisor becomes a comparison.
kernel void k(global uchar *out, uchar x, int divisor) {
    *out = clz(x) / divisor;
}
