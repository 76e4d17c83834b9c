#include "harness.h"

static int nodes;
static int *first_link, *sources;
static float *shares;
static cl_mem first_buf, sources_buf, shares_buf, ranks_buf;

static void setup(void)
{
    nodes = bench_size(30, 16000, 600000);
    first_link = bench_alloc((nodes + 1) * sizeof *first_link);
    for (int node = 0; node < nodes; node++)
        first_link[node + 1] = first_link[node] + bench_random() % 16;
    sources = bench_alloc(first_link[nodes] * sizeof *sources);
    for (int link = 0; link < first_link[nodes]; link++)
        sources[link] = bench_random() % nodes;
    shares = bench_floats(nodes, 0, 1);

    first_buf = bench_input(first_link, (nodes + 1) * sizeof *first_link);
    sources_buf = bench_input(sources, first_link[nodes] * sizeof *sources);
    shares_buf = bench_input(shares, nodes * sizeof *shares);
    ranks_buf = bench_output(nodes * sizeof *shares);
}

static void run(void)
{
    bench_enqueue("step_ranks", range1(nodes, 256), "ibbbb", nodes, first_buf, sources_buf, shares_buf, ranks_buf);
}

static void verify(void)
{
    const float *ranks = bench_read(ranks_buf);
    for (int node = 0; node < nodes; node++) {
        double sum = 0;
        for (int link = first_link[node]; link < first_link[node + 1]; link++)
            sum += shares[sources[link]];
        bench_expect("rank", node, ranks[node], 0.15 + 0.85 * sum, 1e-4);
    }
}

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
