// Components of very unequal size keep their precision.
kernel void unequal_components(global int *failed) {
    double one = 1 + get_local_id(1);
    float onef = one;
    CHECK(all(normalize(one * (double2)(0x1p580, 0x1.23456789abcdep-440)) == (double2)(1, 0x1.23456789abcdep-1020)));
    CHECK(all(normalize(one * (double2)(0x1.23456789abcp-1030, -0x1p-500)) == (double2)(0x1.23456789abcp-530, -1)));
    CHECK(all(normalize(onef * (float3)(0x1.abcdeep-61f, 0x1p64f, 0)) == (float3)(0x1.abcdeep-125f, 1, 0)));
    CHECK(all(normalize(onef * (float2)(0x1p-149f, 0)) == (float2)(1, 0)));
    CHECK(all(normalize(onef * (float2)(-INFINITY, FLT_MAX)) == (float2)(-1, 0)));
    CHECK(all(isnan(normalize(onef * (float2)(INFINITY, NAN)))) && all(normalize(onef * (float2)(0)) == 0));

    CHECK(length(one * (double3)(0x3p1000, 0x4p1000, 0x1p-1000)) == 0x5p1000);
    CHECK(length(one * (double2)(0x3p-1074, 0x4p-1074)) == 0x5p-1074 && hypot(one * 0x3p-1074, 0x4p-1074) == 0x5p-1074);
    CHECK(distance(onef * (float2)(0x3p120f, 0), (float2)(0x1p-120f, 0x4p120f)) == 0x5p120f);
    CHECK(length(onef * (float2)(0x3p-149f, 0x4p-149f)) == 0x5p-149f && hypot(onef * 0x3p120f, 0x4p120f) == 0x5p120f);
}
