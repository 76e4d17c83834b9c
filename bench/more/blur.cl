/* A 3 x 3 box filter on bytes, with the edges repeated. */
__kernel void blur(int width, int height, __global const uchar *in, __global uchar *out)
{
    int x = get_global_id(0), y = get_global_id(1), sum = 0;
    if (x >= width || y >= height)
        return;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += in[mad24(clamp(y + dy, 0, height - 1), width, clamp(x + dx, 0, width - 1))];
    out[mad24(y, width, x)] = convert_uchar_sat((sum + 4) / 9);
}
