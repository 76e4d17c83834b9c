// Transposes a square matrix a 32x32 tile at a time, in groups of 32x8.

kernel void conflicting(global const float *in, global float *out, int n) {
    local float tile[32][32];
    int x = get_local_id(0), left = 32 * get_group_id(0), top = 32 * get_group_id(1);
    for (int y = get_local_id(1); y < 32; y += 8)
        tile[y][x] = in[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int y = get_local_id(1); y < 32; y += 8)
        out[(left + y) * n + top + x] = tile[x][y];
}

kernel void padded(global const float *in, global float *out, int n) {
    local float tile[32][33];
    int x = get_local_id(0), left = 32 * get_group_id(0), top = 32 * get_group_id(1);
    for (int y = get_local_id(1); y < 32; y += 8)
        tile[y][x] = in[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int y = get_local_id(1); y < 32; y += 8)
        out[(left + y) * n + top + x] = tile[x][y];
}

kernel void direct(global const float *in, global float *out, int n) {
    int x = get_global_id(0), top = 32 * get_group_id(1);
    for (int y = top + get_local_id(1); y < top + 32; y += 8) {
        float value = in[y * n + x];
        if (x % 4 == 0)
            value += 0.0f;
        out[x * n + y] = value;
    }
}
