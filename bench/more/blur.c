#include "harness.h"

static int width, height;
static const uint8_t *in;
static cl_mem in_buf, out_buf;

static void setup(void)
{
    width = bench_size(36, 180, 1920);
    height = bench_size(20, 100, 1080);
    in = (const uint8_t *)bench_words(width * height / 4);
    in_buf = bench_input(in, width * height);
    out_buf = bench_output(width * height);
}

static void run(void) { bench_enqueue("blur", range2(width, height, 16, 16), "iibb", width, height, in_buf, out_buf); }

static int inside(int at, int size) { return at < 0 ? 0 : at < size ? at : size - 1; }

static void verify(void)
{
    const uint8_t *out = bench_read(out_buf);
    for (int i = 0; i < width * height; i++) {
        int sum = 0;
        for (int tap = 0; tap < 9; tap++)
            sum += in[inside(i / width + tap / 3 - 1, height) * width + inside(i % width + tap % 3 - 1, width)];
        bench_expect("pixel", i, out[i], (sum + 4) / 9, 0);
    }
}

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
