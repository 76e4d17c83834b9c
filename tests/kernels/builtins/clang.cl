kernel void bits(global int *failed) {
    uint one = 1 + (get_global_id(0) == 1000);
    CHECK(__builtin_clz(one) == 31 && __builtin_clzl(one) == 63 && __builtin_ctz(one << 5) == 5);
    CHECK(__builtin_ffs(one - 1) == 0 && __builtin_parity(one * 7) == 1 && __builtin_popcountl(-(long)one) == 64);
    CHECK(__builtin_bswap32(one * 0x01020304) == 0x04030201 && __builtin_bswap64(one) == 1UL << 56);
    CHECK(__builtin_bitreverse8(one * 3) == 0xc0 && __builtin_rotateright16(one, 1) == 0x8000);
    CHECK(__builtin_expect(one, 0) == 1 && __builtin_fabsf(-2.0f * one) == 2 && __builtin_isinf(__builtin_inff()));
}

kernel void overflow(global int *failed) {
    int one = 1 + (get_global_id(0) == 1000), i;
    uchar byte;
    ulong u;
    long l;
    CHECK(__builtin_add_overflow(INT_MAX, one, &i) && i == INT_MIN && !__builtin_sadd_overflow(-one, -1, &i) && i == -2);
    CHECK(__builtin_sub_overflow(one, 2u, &byte) && byte == 255 && !__builtin_mul_overflow(-15, -17 * one, &byte));
    CHECK(__builtin_mul_overflow(ULONG_MAX, ULONG_MAX * one, &l) && __builtin_mul_overflow(LONG_MIN, -one, &l));
    CHECK(!__builtin_mul_overflow(LONG_MIN, -one, &u) && u == 1UL << 63 && !__builtin_add_overflow(ULONG_MAX, -one, &u));
}

kernel void bytes(global int *failed) {
    uchar text[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    size_t count = get_global_id(0) % 4 + 2;
    __builtin_memmove(text + 1, text, count);
    CHECK(text[1] == 1 && text[count] == count && text[count + 1] == count + 2);
    __builtin_memset(text, 9, count);
    CHECK(text[count - 1] == 9 && text[count] == count);
    float from = count;
    uint to[2];
    __builtin_memset(to, 0xab, sizeof to);
    __builtin_memcpy(to, &from, sizeof from);
    CHECK(to[0] == as_uint(from) && to[1] == 0xabababab);
}
