// A computed NaN has the canonical bits on every path, and a copied one keeps its own.
// devices: gfx906 gfx1100 tonga
// options: -cl-std=CL2.0
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define IS_CANONICAL(x) (as_uint(x) == 0x7fc00000)
constant uint nans[] = {0x7fffffff, 0xffffffff, 0x7f800001, 0xffc00002};

#define ALL_ARITHMETIC(a, b, zero)                                                                       \
    CHECK(IS_CANONICAL(zero * INFINITY) && IS_CANONICAL(zero / zero) && IS_CANONICAL(sqrt(zero - 1)));   \
    CHECK(IS_CANONICAL(a + b) && IS_CANONICAL(b - a) && IS_CANONICAL(a * 1.0f) && IS_CANONICAL(a / b));  \
    CHECK(IS_CANONICAL(fma(a, b, 1.0f)) && IS_CANONICAL(1.0f - a * b) && IS_CANONICAL(floor(b)));        \
    CHECK(IS_CANONICAL(fmin(a, b)) && IS_CANONICAL(fmax(a, b)) && IS_CANONICAL((float)(double)b));       \
    CHECK(IS_CANONICAL(sin(b)) && IS_CANONICAL(log(zero - 1)) && IS_CANONICAL(fmod(a, b)));              \
    CHECK(IS_CANONICAL(fabs(a + b)) && as_uint(-(a + b)) == 0xffc00000 && as_ushort((half)b) == 0x7e00); \
    CHECK(as_ulong((double)zero * INFINITY) == 0x7ff8000000000000 && as_ulong((double)b) == 0x7ff8000000000000)

kernel void written_as_constants(global int *failed) {
    ALL_ARITHMETIC(as_float(0x7f800001), as_float(0xffc00002), 0.0f);
}

kernel void folded(global int *failed) {
    float a = as_float(0x7f800001), b = as_float(0xffc00002), zero = 0;
    ALL_ARITHMETIC(a, b, zero);
}

kernel void uniform(global int *failed) {
    float a = as_float(nans[get_group_id(0)]), b = as_float(nans[get_group_id(0) + 2]), zero = get_group_id(1);
    ALL_ARITHMETIC(a, b, zero);
}

kernel void varying(global int *failed) {
    int l = get_local_id(0);
    float a = as_float(nans[l % 4]), b = as_float(nans[l / 4 % 4]), zero = get_local_id(1);
    ALL_ARITHMETIC(a, b, zero);
    CHECK(IS_CANONICAL(work_group_reduce_add(a)) && IS_CANONICAL(sub_group_reduce_add(a)));
}

kernel void copies_keep_their_bits(global int *failed) {
    local float shared[100];
    int l = get_local_id(0);
    uint bits = nans[l % 4];
    float x = as_float(bits);
    shared[l] = l & 4 ? x : x + 1;
    CHECK(as_uint(shared[l]) == (l & 4 ? bits : 0x7fc00000));
    float joined = x;
    if (l & 8) joined += shared[l];
    CHECK(as_uint(joined) == (l & 8 ? 0x7fc00000 : bits));
    CHECK(as_uint(-x) == (bits ^ 0x80000000) && as_uint(fabs(x)) == (bits & 0x7fffffff));
    CHECK(as_uint(((float4)(as_float(0x7f800001))).w) == 0x7f800001);
    CHECK(as_uint(work_group_broadcast(x, 2)) == nans[2]);
    CHECK(as_ushort(work_group_broadcast(as_half((ushort)(0xfc01 + l)), 2)) == 0xfc03);
}

// Some lanes never enter the loop, and the last few finish it alone.
kernel void a_loop_may_or_may_not_compute(global int *failed) {
    int l = get_local_id(0), count = l % 16 == 0 ? 40 : l % 3;
    float sum = as_float(nans[l % 4]), previous = sum;
    for (int k = 0; k < count; k++) previous = sum, sum += as_float(nans[(k + l + 1) % 4]);
    CHECK(as_uint(sum) == (count > 0 ? 0x7fc00000 : nans[l % 4]));
    CHECK(as_uint(previous) == (count > 1 ? 0x7fc00000 : nans[l % 4]));
    double wide = as_double(0xfff0000000000001 + l);
    for (int k = 0; k < get_group_id(0); k++) wide *= 2;
    CHECK(as_ulong(wide) == (get_group_id(0) ? 0x7ff8000000000000 : 0xfff0000000000001 + l));
}
