/* The host side of both breadth-first searches, from node 0 of a random graph. The includer defines DEGREE and LEVELS. */
#include "harness.h"

enum { UNSEEN = 1000 };
static int n, *neighbours;
static cl_mem neighbours_buf, depths_buf;

static int *unsearched(void)
{
    int *depths = bench_alloc(n * sizeof *depths);
    for (int i = 1; i < n; i++)
        depths[i] = UNSEEN;
    return depths;
}

static void make_graph(void)
{
    n = bench_size(256, 1 << 13, 1 << 18);
    neighbours = bench_alloc(n * DEGREE * sizeof *neighbours);
    for (int i = 0; i < n * DEGREE; i++)
        neighbours[i] = bench_random() % n;
    neighbours_buf = bench_input(neighbours, n * DEGREE * sizeof *neighbours);
    depths_buf = bench_inout(unsearched(), n * sizeof(int));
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
