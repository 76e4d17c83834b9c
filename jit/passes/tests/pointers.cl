// options: -cl-std=CL2.0
// A generic access gets its space, and a stored pointer becomes a device address.
kernel void k(global int *in, global int *global *out) {
    *(int *)in = 1;
    *out = in;
}
