#include "harness.h"

static int n;
static int *places;
static uint32_t *in;
static cl_mem places_buf, in_buf, out_buf;

static void setup(void)
{
    n = bench_size(250, 100000, 3000000);
    places = bench_alloc(n * sizeof *places);
    for (int i = 0; i < n; i++) {
        int other = bench_random() % (i + 1);
        places[i] = places[other];
        places[other] = i;
    }
    in = bench_words(n);
    places_buf = bench_input(places, n * sizeof *places);
    in_buf = bench_input(in, n * sizeof *in);
    out_buf = bench_output(n * sizeof *in);
}

static void run(void) { bench_enqueue("scatter", range1(n, 256), "ibbb", n, places_buf, in_buf, out_buf); }

static void verify(void)
{
    const uint32_t *out = bench_read(out_buf);
    for (int i = 0; i < n; i++)
        bench_expect("out", places[i], out[places[i]], in[i], 0);
}

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
