// options: -cl-denorms-are-zero
// The operands and the result of arithmetic are flushed.
kernel void k(global float *out, float x) {
    *out = x * x;
}
