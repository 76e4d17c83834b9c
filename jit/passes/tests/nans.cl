// A computed float is made canonical where it is stored, and a copied one is not.
kernel void k(global float *out, float x) {
    *out = x;
    *out = x + 1;
}
