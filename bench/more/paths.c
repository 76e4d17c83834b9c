#include "harness.h"

static int nodes;
static uint32_t *lengths;
static cl_mem lengths_buf;

static void setup(void)
{
    nodes = bench_size(6, 48, 256);
    lengths = bench_alloc(nodes * nodes * sizeof *lengths);
    for (int i = 0; i < nodes * nodes; i++)
        lengths[i] = i % (nodes + 1) == 0 ? 0 : 1 + bench_random() % 1000;
    lengths_buf = bench_inout(lengths, nodes * nodes * sizeof *lengths);
}

static void run(void)
{
    for (int via = 0; via < nodes; via++)
        bench_enqueue("relax", range2(nodes, nodes, 16, 16), "iib", nodes, via, lengths_buf);
}

static void verify(void)
{
    const uint32_t *got = bench_read(lengths_buf);
    uint32_t *want = bench_alloc(nodes * nodes * sizeof *want);
    for (int i = 0; i < nodes * nodes; i++)
        want[i] = lengths[i];
    for (int via = 0; via < nodes; via++)
        for (int i = 0; i < nodes * nodes; i++) {
            uint32_t detour = want[i / nodes * nodes + via] + want[via * nodes + i % nodes];
            if (detour < want[i])
                want[i] = detour;
        }
    for (int i = 0; i < nodes * nodes; i++)
        bench_expect("length", i, got[i], want[i], 0);
}

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
