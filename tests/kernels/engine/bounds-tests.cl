// A comparison of the local id with a bound is answered for a whole wavefront, unless it ends or wraps inside one.

#define COMPARE(type, start, bound)                                                                \
    CHECK(((type)l + (type)start < (type)bound) == ((type)hidden + (type)start < (type)bound));    \
    CHECK(((type)l + (type)start <= (type)bound) == ((type)hidden + (type)start <= (type)bound));  \
    CHECK(((type)l + (type)start > (type)bound) == ((type)hidden + (type)start > (type)bound));    \
    CHECK(((type)l + (type)start >= (type)bound) == ((type)hidden + (type)start >= (type)bound));

constant long edges[] = {0, 1, 30, 64, 99, 100, -1, -30, -64, -200, INT_MAX, INT_MAX - 70, INT_MIN, INT_MIN + 20,
                         UINT_MAX - 5, LONG_MAX, LONG_MAX - 70, LONG_MIN, LONG_MIN + 20};
#define EDGES (sizeof edges / sizeof *edges)

kernel void at_every_edge(global int *failed) {
    size_t l = get_local_id(0), hidden = l * 3 / 3;
    for (int i = 0; i < EDGES * EDGES; i++) {
        long start = edges[i / EDGES], bound = edges[i % EDGES];
        COMPARE(int, start, bound)
        COMPARE(uint, start, bound)
        COMPARE(long, start, bound)
        COMPARE(ulong, start, bound)
    }
}
