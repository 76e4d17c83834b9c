// Each group sums its part of the input as a tree in local memory.
kernel void reduce(global const int *in, global int *sums, local int *partial) {
    size_t i = get_local_id(0);
    partial[i] = in[get_global_id(0)];
    for (size_t stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < stride)
            partial[i] += partial[i + stride];
    }
    if (i == 0)
        sums[get_group_id(0)] = partial[0];
}
