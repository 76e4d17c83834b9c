// options: -cl-denorms-are-zero
kernel void flushed(global int *failed) {
    float denormal = as_float(64 + (int)get_local_id(0));
    CHECK(as_int(denormal + 0.0f) == 0);
    CHECK(as_int(denormal) != 0);
}

// These find their results by stepping through the bits.
kernel void neighbours(global int *failed) {
    float denormal = as_float(64 + (int)get_local_id(0));
    CHECK(nextafter(denormal, 1.0f) == FLT_MIN && nextafter(-denormal, -1.0f) == -FLT_MIN);
    CHECK(as_uint(nextafter(-FLT_MIN, 0.0f)) == 0x80000000);
    double tiny = 0x1p-130 * (1 + get_local_id(0) % 8);
    CHECK(as_uint(convert_float_rtp(tiny)) == 0 && as_uint(convert_float_rtn(-tiny)) == 0x80000000);
    double nearly_normal = 0x1.fffffc1p-127 + tiny * 0x1p-40;
    CHECK(convert_float_rtp(nearly_normal) == FLT_MIN && convert_float_rtn(-nearly_normal) == -FLT_MIN);
    CHECK(as_uint(convert_float_rtn(nearly_normal)) == 0 && as_uint(nextafter(denormal, 0x1p-130f)) == 0);
    CHECK(nextafter(0.0, 1.0) == 0x1p-1074);
}
