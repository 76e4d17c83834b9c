kernel void undeclared(global int *out) {
    out[0] = missing; // build error: missing
}
