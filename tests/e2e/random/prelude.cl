// What every generated kernel and function starts and ends with.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#define LOCAL_ID (uint)(get_local_id(0) + get_local_size(0) * get_local_id(1))
#define GROUP_ITEMS (uint)(get_local_size(0) * get_local_size(1))
#define GROUP_ID (uint)(get_group_id(0) + get_num_groups(0) * get_group_id(1))
#define ITEM (uint)(get_global_id(0) + get_global_size(0) * get_global_id(1))
#define ITEMS (get_global_size(0) * get_global_size(1))

// It has padding, which is never initialised in `records`.
typedef struct {
    uchar tag;
    long wide;
    ushort parts[4];
    struct { short low; uchar bytes[3]; } inner;
    uint2 pair;
} record;

constant ushort primes[12] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 65521};
constant record constant_records[3] = {{1, -2, {3, 4}}, {5, 1L << 40, {6}, {-7, {8, 9, 10}}}, {.inner.low = 11}};

record stirred(record r, uint by) {
    r.parts[by & 3] ^= by;
    r.pair = r.pair.yx + r.tag;
    return r;
}

// `same` equals `wide`, which the compiler cannot know.
#define KERNEL_PARAMETERS \
    global uint *out, global record *records, global uint *offers, const global uint *in, const global uint *other, \
    uint n, ulong wide, ulong same
#define FUNCTION_PARAMETERS \
    uint x, uint n, uint *result, ulong wide, ulong same, global uint *out, global uint *mine, global record *stored, \
    const global uint *in, const global uint *other, local uint *own, local uint (*table)[8], uint loaded_id, \
    size_t place
#define FUNCTION_ARGUMENTS wide, same, out, mine, stored, in, other, own, table, loaded_id, place

// `out` has 10 words for each work-item, and then a total. The first 6 of each lie together at `mine`, and end with the
// hash. The rest are four columns of 1, 2, 4 and 8 bytes, in which each has the element numbered `place`.
#define COLUMN(T) ((global T *)((global uchar *)out + (24 + 16 - 2 * sizeof(T)) * ITEMS))[place]
#define STORE_HASH mine[4] = h, mine[5] = h >> 32

// `mine`, `stored` and `own` belong to one work-item. Nothing writes `table` once it is filled. `in[0]` is 1.
#define KERNEL_START \
    local uint shared[256], slots[512], table[8][8]; \
    fill(table, in); \
    global uint *mine = out + 6 * ITEM; \
    global record *stored = records + ITEM; \
    stored->tag = n; stored->wide = wide; stored->inner.low = ITEM; stored->pair = (uint2)(n, ITEM); \
    for (int at = 0; at < 4; at++) stored->parts[at] = stored->inner.bytes[at % 3] = at; \
    local uint *own = slots + 2 * LOCAL_ID; \
    own[0] = n; own[1] = ITEM; \
    uint loaded_id = in[0] * LOCAL_ID
#define KERNEL_END \
    MIX(own[0]); MIX(own[1]); MIX_RECORD(*stored); STORE_HASH; atomic_add(out + 10 * ITEMS, ui)

// `x` differs between work-items and `n` does not. `u0`, `u1`, `uw` and `agreed` start uniform, and may not stay so.
// The counters of loops are `k0` to `k3`, jumps backwards use up `fuel`, and `h` is a hash of what has been computed.
#define VARIABLES \
    char c = x; uchar uc = x >> 3; short s = x * 77; ushort us = x >> 1; \
    int i = x - 40; uint ui = x * 2654435761u; long l = -(long)x; ulong ul = x * 0x9E3779B97F4A7C15UL; \
    uint u0 = n, u1 = n >> 2; ulong uw = wide; bool flag = x & 4, agreed = n & 4; \
    float f = x & 63; double d = n & 15; \
    uint a[8] = {1, x, 3, n}, b[8] = {x, 7}, *p = a; short grid[3][5] = {{1, 2}, {x}}; \
    record r = {1, x, {2, 3}}, rs[2] = {{x, -5}, {.parts = {n, 9}}}, *q = &r; \
    union { ulong whole; uint halves[2]; uchar bytes[8]; } pun = {ul}; \
    const global uint *g = in; local uint *row = table[0]; \
    uint k0 = 0, k1 = 0, k2 = 0, k3 = 0, fuel = 6; ulong h = 0

// A change to any one value changes the hash.
#define MIX(e) h += (h << 5) + (ulong)(e)
#define MIX_SCALARS \
    MIX(c); MIX(uc); MIX(s); MIX(us); MIX(i); MIX(ui); MIX(l); MIX(ul); MIX(u0); MIX(u1); MIX(uw); \
    MIX((int)(f * 8)); MIX((int)(d * 8)); MIX(k0 + 8 * k1 + 64 * k2 + 512 * k3 + 4096 * flag + 8192 * agreed)
#define MIX_RECORD(r) \
    MIX((r).wide); MIX((r).tag + 3 * (r).inner.low + 5 * (r).pair.x + 7 * (r).pair.y); \
    for (int at = 0; at < 4; at++) MIX((r).parts[at] + 3 * (r).inner.bytes[at % 3])
#define MIX_MEMORY \
    MIX(pun.whole); MIX(p[1] + 3 * g[1] + 5 * row[1] + 7 * q->tag); MIX_RECORD(r); \
    for (int which = 0; which < 2 * in[0]; which++) { MIX_RECORD(rs[which]); } \
    for (int at = 0; at < 15 * in[0]; at++) MIX(grid[at / 5][at % 5]); \
    for (int at = 0; at < 8; at++) MIX(a[at] + 3 * b[at])

// Floats stay small multiples of an eighth, so that no result is a denormal, an infinity or a NaN.
#define TAME(T, e) clamp(floor((e) * (T)8) * (T)0.125f, (T)-1000, (T)1000)

// The references do without barriers: clang's code runs one work-item after another, and PoCL crashes on barriers amid
// such control flow.
#ifdef REFERENCE

void fill(local uint (*table)[8], const global uint *in) {
    for (uint at = 0; at < 64; at++) table[at / 8][at % 8] = in[at + 7];
}

// The kernel is launched again and again, and each launch gets one more turn right from the last one's offers.
uint exchange(local uint *shared, volatile global uint *offers, uint turn, uint value, uint from) {
    offers += (3 * GROUP_ID + turn) * GROUP_ITEMS;
    offers[LOCAL_ID] = value;
    return offers[from % GROUP_ITEMS];
}

#else

void fill(local uint (*table)[8], const global uint *in) {
    for (uint at = LOCAL_ID; at < 64; at += GROUP_ITEMS) table[at / 8][at % 8] = in[at + 7];
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Each work-item offers a value and takes another's.
uint exchange(local uint *shared, volatile global uint *offers, uint turn, uint value, uint from) {
    shared[LOCAL_ID] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = shared[from % GROUP_ITEMS];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

#endif
