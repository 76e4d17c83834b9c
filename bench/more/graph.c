enum { DEGREE = 8, LEVELS = 9 };
#include "search.h"

static void run(void)
{
    for (int depth = 0; depth < LEVELS; depth++)
        bench_enqueue("level", range1(n, 256), "iibb", depth, DEGREE, neighbours_buf, depths_buf);
}

const struct workload workload = {.setup = make_graph, .run = run, .verify = verify};
