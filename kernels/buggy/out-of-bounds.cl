// The global size is rounded up to whole groups, and nothing stops the extra work-items.
kernel void scale(global float *values, float factor) {
    size_t i = get_global_id(0);
    values[i] = factor * i;
}
