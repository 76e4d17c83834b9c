#pragma OPENCL EXTENSION cl_khr_fp16 : enable
// Hides a constant from the optimiser.
#define V(x) ((half)(get_global_id(0) == 1000 ? 1.0f : (x)))

kernel void half_functions(global int *failed) {
    CHECK(fabs(V(-2)) == 2 && copysign(V(2), V(-1)) == -2 && sqrt(V(9)) == 3 && exp2(V(-3)) == 0.125f);
    CHECK(as_ushort(nextafter(V(1), V(2))) == 0x3c01 && as_ushort(nextafter(V(0), V(-1))) == 0x8001);
    CHECK(as_ushort(fma(V(1.5f), V(0x1.00cp0f), V(0x1p-24f))) == 0x3e05);
    CHECK(isnormal(V(0x1p-14f)) && !isnormal(V(0x1p-15f)) && isinf(V(70000)) && isnan(nan((ushort)1)));
    half whole;
    CHECK(as_ushort(fract(V(-0x1p-20f), &whole)) == 0x3bff && whole == -1);
    CHECK(length((half2)(V(300), 400)) == 500 && all(isless((half2)(V(1), 3), (half2)2) == (short2)(-1, 0)));
    CHECK(convert_half_rtp(2049) == 2050 && convert_half_rtz(100000) == 65504 && convert_char_sat(V(300)) == 127);
}
