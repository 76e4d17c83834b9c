#include "harness.h"

static int width, height;
static const unsigned char *in;
static cl_mem in_buf, out_buf;

static void setup(void)
{
    width = bench_size(20, 200, 1920);
    height = bench_size(10, 100, 1080);
    in = (const unsigned char *)bench_words(width * height);
    in_buf = bench_input(in, 3 * width * height);
    out_buf = bench_output(3 * width * height);
}

static void run(void) { bench_enqueue("sharpen", range2(width, height, 32, 8), "iibb", width, height, in_buf, out_buf); }

static int clamp(int value, int most) { return value < 0 ? 0 : value > most ? most : value; }

static int at(int x, int y, int channel)
{
    return in[3 * (clamp(y, height - 1) * width + clamp(x, width - 1)) + channel];
}

static void verify(void)
{
    const unsigned char *out = bench_read(out_buf);
    for (int i = 0; i < 3 * width * height; i++) {
        int x = i / 3 % width, y = i / 3 / width, channel = i % 3;
        int around = at(x - 1, y, channel) + at(x + 1, y, channel) + at(x, y - 1, channel) + at(x, y + 1, channel);
        bench_expect("byte", i, out[i], clamp(5 * at(x, y, channel) - around, 255), 0);
    }
}

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
