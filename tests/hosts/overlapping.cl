kernel void shift(global const int *restrict in, global int *out, int from) {
    out[get_global_id(0)] = in[get_global_id(0) + from];
}

kernel void add(global const int *restrict a, global const int *restrict b, global int *restrict out) {
    out[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)];
}

kernel void brighten(read_only image2d_t in, write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), 0);
    write_imagef(out, at, read_imagef(in, at) + 1);
}

kernel void fetch(global int *in, global int *alias) {
    local int tile[64];
    event_t event = async_work_group_copy(tile, in, 64, 0);
    alias[get_global_id(0)] = 1;
    wait_group_events(1, &event);
}
