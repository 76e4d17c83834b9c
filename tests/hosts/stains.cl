kernel void twice(global const int *in, global int *out) {
    out[get_global_id(0)] = 2 * in[get_global_id(0)];
}

kernel void plus_one(global const int *in, global int *out) {
    out[get_global_id(0)] = in[get_global_id(0)] + 1;
}

kernel void count_positive(global const int *in, global int *out) {
    if (in[get_global_id(0)] > 0) atomic_inc(out);
}

kernel void add(global const int *never, global const int *in, global int *out) {
    out[get_global_id(0)] = never[get_global_id(0)] + in[get_global_id(0)];
}
