// What every generated kernel and function starts and ends with.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#define LOCAL_ID (uint)(get_local_id(0) + get_local_size(0) * get_local_id(1))
#define GROUP_ITEMS (uint)(get_local_size(0) * get_local_size(1))
#define GROUP_ID (uint)(get_group_id(0) + get_num_groups(0) * get_group_id(1))
#define ITEM (uint)(get_global_id(0) + get_global_size(0) * get_global_id(1))

// Floats stay small multiples of an eighth, so that no result is a denormal, an infinity or a NaN.
#define TAME(T, e) clamp(floor((e) * (T)8) * (T)0.125f, (T)-1000, (T)1000)

// `x` differs between work-items and `n` does not. The `u` variables start uniform, and may or may not stay so.
#define VARIABLES \
    char c = x; uchar uc = x >> 3; short s = x * 77; ushort us = x >> 1; \
    int i = x - 40; uint ui = x * 2654435761u; long l = -(long)x; ulong ul = x * 0x9E3779B97F4A7C15UL; \
    uint u0 = n, u1 = n >> 2; float f = x & 63; double d = n & 15; \
    uint4 v = (uint4)(x, n, 3, x + n); uchar8 w = (uchar8)(x); \
    uint a[8] = {1, x, 3, n}, b[8] = {x, 7}, *p = a; \
    struct { uchar tag; long wide; ushort parts[4]; } r = {1, x, {2, 3}}; \
    const global uint *g = in; \
    uint k0 = 0, k1 = 0, k2 = 0, k3 = 0, fuel = 6

#define MIX(e) h = (h ^ (ulong)(e)) * 0x100000001B3UL, h ^= h >> 29
#define DIGEST(result) do { \
    ulong h = 0; \
    MIX(c); MIX(uc); MIX(s); MIX(us); MIX(i); MIX(ui); MIX(l); MIX(ul); MIX(u0); MIX(u1); \
    MIX((int)(f * 8)); MIX((int)(d * 8)); MIX(as_ulong(v.lo)); MIX(as_ulong(v.hi)); MIX(as_ulong(w)); \
    MIX(r.tag); MIX(r.wide); MIX(p[1]); MIX(g[1]); MIX(k0 + 8 * k1 + 64 * k2 + 512 * k3); \
    for (int at = 0; at < 8; at++) MIX(a[at] + 3 * b[at] + r.parts[at & 3]); \
    result = h; \
} while (0)

// Each work-item offers a value and takes another's. PoCL crashes on barriers amid such control flow, so the reference
// has none: it is launched again and again, and each launch gets one more turn right from the last one's offers.
uint exchange(local uint *shared, volatile global uint *offers, uint turn, uint value, uint from) {
#ifdef REFERENCE
    offers += (3 * GROUP_ID + turn) * GROUP_ITEMS;
    offers[LOCAL_ID] = value;
    return offers[from % GROUP_ITEMS];
#else
    shared[LOCAL_ID] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = shared[from % GROUP_ITEMS];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
#endif
}
