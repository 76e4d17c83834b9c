#define AT(dx, dy) in[(y + dy) * width + x + dx]

/* The strength of the edges in a byte image. The border is black. */
__kernel void sobel(int width, int height, __global const uchar *in, __global uchar *out)
{
    int x = get_global_id(0), y = get_global_id(1), strength = 0;
    if (x >= width || y >= height)
        return;
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1) {
        int across = AT(1, -1) + 2 * AT(1, 0) + AT(1, 1) - AT(-1, -1) - 2 * AT(-1, 0) - AT(-1, 1);
        int down = AT(-1, 1) + 2 * AT(0, 1) + AT(1, 1) - AT(-1, -1) - 2 * AT(0, -1) - AT(1, -1);
        strength = abs(across) + abs(down);
    }
    out[y * width + x] = min(strength, 255);
}
