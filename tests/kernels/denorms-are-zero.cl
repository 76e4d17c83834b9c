// options: -cl-denorms-are-zero
kernel void flushed(global int *failed) {
    float denormal = as_float(64 + (int)get_local_id(0));
    CHECK(as_int(denormal + 0.0f) == 0);
    CHECK(as_int(denormal) != 0);
}
