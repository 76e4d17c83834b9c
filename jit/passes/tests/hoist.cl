// Both sides compute the product, which is the same in every group. One copy of it ends in the prologue.
kernel void k(global int *out, int x) {
    if (*out) *out = x * x;
    else *out = -(x * x);
}
