#include "harness.h"
#include <stdlib.h>

static int width, height;
static uint8_t *in;
static cl_mem in_buf, out_buf;

static void setup(void)
{
    width = bench_size(15, 250, 3000);
    height = bench_size(15, 200, 2000);
    in = bench_alloc(width * height);
    for (int i = 0; i < width * height; i++)
        in[i] = bench_random() % 64;
    in_buf = bench_input(in, width * height);
    out_buf = bench_output(width * height);
}

static void run(void) { bench_enqueue("sobel", range2(width, height, 16, 16), "iibb", width, height, in_buf, out_buf); }

static int strength(int x, int y)
{
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1)
        return 0;
    int across = 0, down = 0;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) {
            across += dx * (2 - abs(dy)) * in[(y + dy) * width + x + dx];
            down += dy * (2 - abs(dx)) * in[(y + dy) * width + x + dx];
        }
    }
    return abs(across) + abs(down);
}

static void verify(void)
{
    const uint8_t *out = bench_read(out_buf);
    for (int i = 0; i < width * height; i++)
        bench_expect("out", i, out[i], fmin(strength(i % width, i / width), 255), 0);
}

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
