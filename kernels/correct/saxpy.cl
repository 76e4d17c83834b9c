// y = a x + y. The global size is rounded up to whole groups, so the last work-items have nothing to do.
kernel void saxpy(float a, global const float *x, global float *y, uint n) {
    size_t i = get_global_id(0);
    if (i < n)
        y[i] += a * x[i];
}
