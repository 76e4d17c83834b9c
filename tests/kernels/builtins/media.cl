kernel void media_operations(global int *failed) {
    uint n = get_global_id(0), a = 0x01ff8003 + (n == 1000), b = 0x0200ff01;
    ulong joined = upsample(a, b);
    CHECK(amd_bitalign(a, b, n) == (uint)(joined >> n % 32) && amd_bytealign(a, b, n) == (uint)(joined >> n % 4 * 8));
    CHECK(amd_bitalign(a, a, 7u) == rotate(a, 25u) && amd_bitalign(a, b, 32u) == b && amd_bitalign(a, b, 8u) == 0x030200ff);
    CHECK(amd_pack((float4)(n, -4, 300, 7)) == (0x07ff0000 | n) && amd_unpack1(a) == 128);
    CHECK(amd_lerp(a, b, 0x01000100u) == 0x027fc002);
    CHECK(amd_sad(a, b, n) == 385 + n && amd_sadhi(a, b, n) == (385 << 16) + n && amd_msad(a, b, n) == 130 + n);
    CHECK(amd_sad4((uint4)a, (uint4)b, n) == 1540 + n && amd_sadw(a, b, 0u) == 0x7eff && amd_sadd(a, b, 1u) == b - a + 1);
    CHECK(amd_qsad(0x0007060504030201UL, 0x04030201u, 0x0001000000000002UL) == 0x000d000800040002UL);
    CHECK(amd_bfm(4u, n) == 15u << n % 32 && amd_bfe(a, 12u, 8u) == 0xf8 && amd_bfe((int)a, 12u, 8u) == -8);
    CHECK(amd_bfe(a, n, 0u) == 0 && amd_bfe(-16, 28u, 9u) == -1);
    CHECK(amd_median3(n, 50u, 150u) == clamp(n, 50u, 150u) && amd_min3(-1, 2, 3) == -1 && amd_max3(1.f, 5.f, 2.f) == 5);
}
