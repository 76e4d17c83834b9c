// Hides a constant from the optimiser.
#define V(T, x) (get_global_id(0) == 1000 ? (T)1 : (T)(x))

kernel void to_integers(global int *failed) {
    float4 f = (float4)(-2.5f, -0.5f, 1.5f, 2.7f) * V(float, 1);
    CHECK(all(convert_int4(f) == (int4)(-2, 0, 1, 2)));
    CHECK(all(convert_int4_rte(f) == (int4)(-2, 0, 2, 3)));
    CHECK(all(convert_long4_rtp(f) == (long4)(-2, 0, 2, 3)));
    CHECK(all(convert_char4_rtn(f) == (char4)(-3, -1, 1, 2)));
    CHECK(all(convert_uchar4_sat_rte(f * 100) == (uchar4)(0, 0, 150, 255)));
    CHECK(convert_int_sat(V(float, NAN)) == 0 && convert_int_sat(V(float, 3e9f)) == INT_MAX);
    CHECK(convert_ulong_sat(V(double, -1e30)) == 0 && convert_ulong_sat(V(double, 1e30)) == ULONG_MAX);
    CHECK(convert_char_sat(V(uint, UINT_MAX)) == 127 && convert_ulong_sat(V(char, -1)) == 0);
    CHECK(convert_long_sat(V(ulong, ULONG_MAX)) == LONG_MAX && convert_ushort_sat(V(long, -5)) == 0);
    CHECK(convert_uint(V(char, -1)) == UINT_MAX && convert_short(V(int, 0x18000)) == SHRT_MIN);
}

kernel void to_floats(global int *failed) {
    int4 i = (int4)(0x1000001, -0x1000001, INT_MAX, 5) * V(int, 1);
    CHECK(all(convert_float4(i) == (float4)(0x1p24f, -0x1p24f, 0x1p31f, 5)));
    CHECK(all(convert_float4_rtz(i) == (float4)(0x1p24f, -0x1p24f, 0x1.fffffep30f, 5)));
    CHECK(all(convert_float4_rtp(i) == (float4)(0x1.000002p24f, -0x1p24f, 0x1p31f, 5)));
    CHECK(all(convert_float4_rtn(i) == (float4)(0x1p24f, -0x1.000002p24f, 0x1.fffffep30f, 5)));
    CHECK(convert_double_rtz(V(ulong, ULONG_MAX)) == 0x1.fffffffffffffp63 && convert_float_rtp(V(ulong, ULONG_MAX)) == 0x1p64f);
    CHECK(convert_float_rtz(V(double, 1e300)) == FLT_MAX && convert_float_rtn(V(double, -1e300)) == -INFINITY);
    CHECK(as_uint(convert_float_rtp(V(double, 1e-300))) == 1 && as_uint(convert_float_rtp(V(double, -1e-300))) == 1u << 31);
}

kernel void reinterpretations(global int *failed) {
    CHECK(as_uint(V(float, -2)) == 0xc0000000 && as_double(V(long, 0x3ff0000000000000)) == 1);
    CHECK(all(as_char4(V(int, 0x80030201)) == (char4)(1, 2, 3, -128)));
    CHECK(as_ulong((short4)(V(short, -1), 0, 2, -2)) == 0xfffe00020000ffff);
    CHECK(all(as_int3((long2)(V(long, -2), 7)) == (int3)(-2, -1, 7)));
}

kernel void stored_halves(global int *failed) {
    ushort bits[8] __attribute__((aligned(16)));
    half *halves = (half *)bits;
    float4 f = (float4)(1.0007f, -1.0007f, 1e6f, 1e-9f) * V(float, 1);
    vstore_half4(f, 0, halves);
    vstore_half4_rtz(f, 1, halves);
    CHECK(all(vload8(0, bits) == (ushort8)(0x3c01, 0xbc01, 0x7c00, 0, 0x3c00, 0xbc00, 0x7bff, 0)));
    vstore_half4_rtp(f, 0, halves);
    vstore_half4_rtn(convert_double4(f), 1, halves);
    CHECK(all(vload8(0, bits) == (ushort8)(0x3c01, 0xbc00, 0x7c00, 1, 0x3c00, 0xbc01, 0x7bff, 0)));
    CHECK(all(vload_half3(1, halves) == (float3)(0x1p-24f, 1, -0x1.004p0f)));
    CHECK(all(vloada_half3(1, halves) == (float3)(1, -0x1.004p0f, 65504)));
    vstore_half(V(double, 1 + 0x1p-11 + 0x1p-40), 0, halves);
    CHECK(bits[0] == 0x3c01);
}
