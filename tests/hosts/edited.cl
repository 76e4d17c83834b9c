kernel void scale(global const int *in, global float *scaled) {
    int i = get_global_id(0);
    scaled[i] = in[i] * 2.0f;
}

kernel void sum(global const float *scaled, global float *sums) {
    int i = get_global_id(0);
    sums[i] = scaled[2 * i] + scaled[2 * i + 1];
}
