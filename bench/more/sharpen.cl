/* Sharpens an image of packed RGB bytes, with the edges repeated. */
__kernel void sharpen(int width, int height, __global const uchar *in, __global uchar *out)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    int centre = 3 * (y * width + x);
    int left = 3 * (y * width + max(x - 1, 0)), right = 3 * (y * width + min(x + 1, width - 1));
    int up = 3 * (max(y - 1, 0) * width + x), down = 3 * (min(y + 1, height - 1) * width + x);
    for (int channel = 0; channel < 3; channel++) {
        int around = in[left + channel] + in[right + channel] + in[up + channel] + in[down + channel];
        out[centre + channel] = convert_uchar_sat(5 * in[centre + channel] - around);
    }
}
