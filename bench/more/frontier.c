enum { DEGREE = 6, LEVELS = 12 };
#include "search.h"

static cl_mem queue_bufs[2], sizes_buf;

static void setup(void)
{
    make_graph();
    int *sizes = bench_alloc((LEVELS + 1) * sizeof *sizes);
    sizes[0] = 1;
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

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
