// Each type of element, through each shape of index and mask that has its own way through memory.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define SHAPES 9
#define ELEMENTS 320

/// Shapes below 6 give each of 100 work-items its own element.
int index_of(int shape, int l) {
    switch (shape) {
    case 0: return l;
    case 1: return 2 * l + 1;
    case 2: return ELEMENTS - 3 * (100 - l);
    case 3: return ELEMENTS - 1 - l;
    case 4: return l ^ 5;
    case 5: return l * 37 % 311;
    case 6: return l / 16;
    case 7: return l / 3;
    default: return l * 7 % 20;
    }
}

bool takes_part(int mask, int l) { return mask == 0 || (mask == 1 ? l % 5 != 0 : l % 11 == 3); }

uchar pattern(int byte) { return byte * 13 + byte / 251; }

#define TEST(type, bytes)                                                                                     \
    for (int shape = 0; shape < SHAPES; shape++)                                                              \
        for (int mask = 0; mask < 3; mask++) {                                                                \
            barrier(CLK_LOCAL_MEM_FENCE);                                                                     \
            for (int at = l; at < ELEMENTS * sizeof(type); at += 100) from[at] = pattern(at), to[at] = 0;     \
            barrier(CLK_LOCAL_MEM_FENCE);                                                                     \
            int i = index_of(shape, l), start = i * sizeof(type);                                             \
            if (takes_part(mask, l)) {                                                                        \
                union { type value; uchar raw[sizeof(type)]; } got = {((local type *)from)[i]};               \
                for (int at = 0; at < bytes; at++) CHECK(got.raw[at] == pattern(start + at));                 \
                if (shape < 6) ((local type *)to)[i] = got.value;                                             \
            }                                                                                                 \
            barrier(CLK_LOCAL_MEM_FENCE);                                                                     \
            for (int at = 0; at < bytes && shape < 6; at++)                                                   \
                CHECK(to[start + at] == (takes_part(mask, l) ? pattern(start + at) : 0));                     \
        }

#define PREPARE                                                                                               \
    local uint8 source[ELEMENTS], target[ELEMENTS];                                                           \
    local uchar *from = (local uchar *)source, *to = (local uchar *)target;                                   \
    int l = get_local_id(0);

kernel void bytes(global int *failed) {
    PREPARE
    TEST(uchar, 1)
    TEST(uchar2, 2)
    TEST(uchar4, 4)
    TEST(uchar8, 8)
    TEST(uchar16, 16)
}

kernel void shorts(global int *failed) {
    PREPARE
    TEST(ushort, 2)
    TEST(ushort2, 4)
    TEST(ushort3, 6)
    TEST(ushort16, 32)
}

kernel void words(global int *failed) {
    PREPARE
    TEST(uint, 4)
    TEST(uint2, 8)
    TEST(uint3, 12)
    TEST(uint4, 16)
    TEST(uint8, 32)
}

kernel void longs(global int *failed) {
    PREPARE
    TEST(ulong, 8)
    TEST(ulong2, 16)
    TEST(ulong4, 32)
}
