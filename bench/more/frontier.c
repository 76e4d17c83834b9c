#include "harness.h"

enum { DEGREE = 6, LEVELS = 12, UNSEEN = 1000 };
static int n, *neighbours;
static cl_mem neighbours_buf, depths_buf, queue_bufs[2], sizes_buf;

static int *unsearched(void)
{
    int *depths = bench_alloc(n * sizeof *depths);
    for (int i = 1; i < n; i++)
        depths[i] = UNSEEN;
    return depths;
}

static void setup(void)
{
    n = bench_size(256, 1 << 13, 1 << 18);
    neighbours = bench_alloc(n * DEGREE * sizeof *neighbours);
    for (int i = 0; i < n * DEGREE; i++)
        neighbours[i] = bench_random() % n;
    int *sizes = bench_alloc((LEVELS + 1) * sizeof *sizes);
    sizes[0] = 1;
    neighbours_buf = bench_input(neighbours, n * DEGREE * sizeof *neighbours);
    depths_buf = bench_inout(unsearched(), n * sizeof(int));
    queue_bufs[0] = bench_inout(bench_alloc(n * sizeof(int)), n * sizeof(int));
    queue_bufs[1] = bench_scratch(n * sizeof(int));
    sizes_buf = bench_inout(sizes, (LEVELS + 1) * sizeof *sizes);
}

static void run(void)
{
    for (int depth = 0; depth < LEVELS; depth++)
        bench_enqueue("expand", range1(n / 16, 256), "iibbbbbi", depth, DEGREE, neighbours_buf, depths_buf,
                      queue_bufs[depth % 2], queue_bufs[1 - depth % 2], sizes_buf, UNSEEN);
}

static void verify(void)
{
    const int *got = bench_read(depths_buf);
    int *want = unsearched();
    for (int depth = 0; depth < LEVELS; depth++)
        for (int edge = 0; edge < n * DEGREE; edge++)
            if (want[edge / DEGREE] == depth && want[neighbours[edge]] == UNSEEN)
                want[neighbours[edge]] = depth + 1;
    for (int i = 0; i < n; i++)
        bench_expect("depth", i, got[i], want[i], 0);
}

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
