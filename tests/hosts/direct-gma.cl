kernel void count(global int *out) {
    out[get_global_id(0)] = get_global_id(0);
}
