#include "harness.h"
#include <stdlib.h>
#include <string.h>

enum { DIGITS = 16, GROUP = 256, RUN = 32 };
static int n;
static uint32_t *sorted;
static cl_mem key_bufs[2], counts_buf;

static int ascending(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

static void setup(void)
{
    n = GROUP * RUN * bench_size(1, 2, 64);
    uint32_t *keys = bench_words(n);
    key_bufs[0] = bench_inout(keys, n * sizeof *keys);
    key_bufs[1] = bench_scratch(n * sizeof *keys);
    counts_buf = bench_scratch(n / RUN * DIGITS * sizeof *keys);
    sorted = memcpy(bench_alloc(n * sizeof *keys), keys, n * sizeof *keys);
    qsort(sorted, n, sizeof *sorted, ascending);
}

static void run(void)
{
    for (int pass = 0; pass < 8; pass++) {
        cl_mem from = key_bufs[pass % 2], to = key_bufs[1 - pass % 2];
        bench_enqueue("count", range1(n / RUN, GROUP), "ibb", 4 * pass, from, counts_buf);
        bench_enqueue("offsets", range1(GROUP, GROUP), "ib", n / RUN * DIGITS / GROUP, counts_buf);
        bench_enqueue("move", range1(n / RUN, GROUP), "ibbb", 4 * pass, from, counts_buf, to);
    }
}

static void verify(void)
{
    const uint32_t *keys = bench_read(key_bufs[0]);
    for (int i = 0; i < n; i++)
        bench_expect("key", i, keys[i], sorted[i], 0);
}

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
