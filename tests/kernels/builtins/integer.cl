// Each work-item's operands are different, and some lie at the ends of the range.
ulong operand(uint which, uint bits) {
    ulong x = (get_global_id(0) * 3 + which + 1) * 0x9e3779b97f4a7c15UL;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9UL;
    ulong edge = ((x >> 8 & 1) << (bits - 1)) + (x >> 9 & 3) - 2;
    return x >> 62 == 0 ? edge : x >> (x >> 61 & 1) * 40;
}

#define AGREES_WITH_LONG(T, BITS, LEAST, GREATEST)                                  \
    {                                                                               \
        T a = operand(0, BITS), b = operand(1, BITS), c = operand(2, BITS);         \
        long x = a, y = b, z = c, least = LEAST, greatest = GREATEST;               \
        CHECK(add_sat(a, b) == clamp(x + y, least, greatest));                      \
        CHECK(sub_sat(a, b) == clamp(x - y, least, greatest));                      \
        CHECK(hadd(a, b) == (x + y) >> 1 && rhadd(a, b) == (x + y + 1) >> 1);       \
        CHECK(abs(a) == (x < 0 ? -x : x) && abs_diff(a, b) == (x < y ? y - x : x - y)); \
        CHECK(mul_hi(a, b) == (T)(x * y >> BITS) && mad_hi(a, b, c) == (T)((x * y >> BITS) + z)); \
        CHECK(mad_sat(a, (T)(b >> 1), c) == clamp(x * (y >> 1) + z, least, greatest)); \
        CHECK(min(a, b) == (x < y ? x : y) && max(a, b) == (x < y ? y : x));        \
        ulong bits = x & ((1UL << BITS) - 1), count = y & (BITS - 1);               \
        CHECK(rotate(a, b) == (T)(bits << count | bits >> (BITS - count)));         \
        CHECK(clz(a) == clz(bits) - (64 - BITS) && popcount(a) == popcount(bits));  \
    }

kernel void narrow_types(global int *failed) {
    AGREES_WITH_LONG(char, 8, CHAR_MIN, CHAR_MAX)
    AGREES_WITH_LONG(uchar, 8, 0, UCHAR_MAX)
    AGREES_WITH_LONG(short, 16, SHRT_MIN, SHRT_MAX)
    AGREES_WITH_LONG(ushort, 16, 0, USHRT_MAX)
    AGREES_WITH_LONG(int, 32, INT_MIN, INT_MAX)
    AGREES_WITH_LONG(uint, 32, 0, UINT_MAX)
}

kernel void wide_types(global int *failed) {
    long n = get_global_id(0) + 2;
    CHECK(add_sat(LONG_MAX - 1, n) == LONG_MAX && sub_sat(LONG_MIN + 1, n) == LONG_MIN);
    CHECK(add_sat(ULONG_MAX - 1, (ulong)n) == ULONG_MAX && sub_sat(1UL, (ulong)n) == 0);
    CHECK(mad_sat(LONG_MAX, n, LONG_MIN + 2) == LONG_MAX && mad_sat(LONG_MIN, n, LONG_MAX) == LONG_MIN);
    CHECK(mad_sat(1L << 62, 2L, -n) == LONG_MAX - n + 1 && mad_sat(-n, n, 1L) == 1 - n * n);
    CHECK(mad_sat(ULONG_MAX, 1UL, (ulong)n) == ULONG_MAX && mad_sat((ulong)n, 3UL, 1UL) == 3 * n + 1);
    CHECK(mul_hi(ULONG_MAX, (ulong)n) == n - 1 && mul_hi(-n, n) == -1);
    CHECK(abs_diff(LONG_MIN, n) == (1UL << 63) + n && abs(LONG_MIN) == 1UL << 63);
    CHECK(upsample(-1, (uint)n) == n - (1L << 32) && upsample((char)-2, (uchar)255) == -257);
    CHECK(mad24((int)-n, 1000, 7) == 7 - n * 1000 && mul24((uint)n, 0x10000u) == n << 16);
}

kernel void vectors(global int *failed) {
    int n = get_global_id(0);
    int4 v = (int4)(-n - 1, n, 1000, 3);
    CHECK(all(clamp(v, 0, 500) == (int4)(0, n, 500, 3)));
    CHECK(any(v) && !all(v) && !any(v.yzw));
    CHECK(all(select((int4)1, (int4)2, v) == (int4)(2, 1, 1, 1)) && select(1, 2, n) == (n ? 2 : 1));
    CHECK(bitselect(0xf0f0, 0x0f0f, n) == (0xf0f0 ^ n));
    CHECK(all(shuffle(v, (uint2)(7, 2)) == (int2)(3, 1000)));
    CHECK(all(shuffle2((int2)(0, 1), (int2)(2, 3), (uint4)(n, n + 1, 3, 4)) == (int4)(n & 3, (n + 1) & 3, 3, 0)));
}
