/* Moves each value to the place that a table gives it. */
__kernel void scatter(int n, __global const int *places, __global const uint *in, __global uint *out)
{
    int i = get_global_id(0);
    if (i < n)
        out[places[i]] = in[i];
}
