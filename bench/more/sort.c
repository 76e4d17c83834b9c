#include "harness.h"
#include <stdlib.h>
#include <string.h>

static int n;
static uint32_t *sorted;
static cl_mem keys_buf;

static int ascending(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

static void setup(void)
{
    n = bench_size(512, 1 << 12, 1 << 17);
    uint32_t *keys = bench_words(n);
    keys_buf = bench_inout(keys, n * sizeof *keys);
    sorted = memcpy(bench_alloc(n * sizeof *keys), keys, n * sizeof *keys);
    qsort(sorted, n, sizeof *sorted, ascending);
}

static void run(void)
{
    for (int block = 2; block <= n; block *= 2)
        for (int distance = block / 2; distance > 0; distance /= 2)
            bench_enqueue("pass", range1(n / 2, 256), "iib", block, distance, keys_buf);
}

static void verify(void)
{
    const uint32_t *keys = bench_read(keys_buf);
    for (int i = 0; i < n; i++)
        bench_expect("key", i, keys[i], sorted[i], 0);
}

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
