// Hides a constant from the optimiser.
#define V(x) (get_global_id(0) == 1000 ? 1 : (x))
#define SAME(a, b) (as_uint(a) == as_uint(b))
#define NEAR(a, b) (fabs((a) - (b)) <= 1e-6f * fabs(b))

kernel void rounding(global int *failed) {
    CHECK(round(V(2.5f)) == 3 && SAME(round(V(-0x1.fffffep-2f)), -0.0f) && round(V(0x1.000002p23f)) == 0x1.000002p23f);
    CHECK(round(V(-0.5)) == -1 && rint(V(2.5f)) == 2 && floor(V(-0.5f)) == -1 && SAME(ceil(V(-0.5f)), -0.0f));
    float whole;
    CHECK(fract(V(-1e-20f), &whole) == 0x1.fffffep-1f && whole == -1);
    CHECK(SAME(fract(V(-INFINITY), &whole), -0.0f) && whole == -INFINITY && isnan(fract(V(NAN), &whole)));
    CHECK(modf(V(-2.25f), &whole) == -0.25f && whole == -2 && SAME(modf(V(-INFINITY), &whole), -0.0f));
    CHECK(as_uint(nextafter(V(0.0f), -1.0f)) == 0x80000001 && nextafter(V(-1.0), 0.0) == -0x1.fffffffffffffp-1);
    CHECK(nextafter(V(INFINITY), 0.0f) == FLT_MAX && isnan(nextafter(V(1.0f), NAN)));
}

kernel void special_values(global int *failed) {
    CHECK(fmin(V(NAN), 2.0f) == 2 && fmax(V(1.0f), NAN) == 1 && isnan(fdim(V(NAN), 1.0f)) && fdim(V(1.0f), 3.0f) == 0);
    CHECK(maxmag(V(-3.0f), 2.0f) == -3 && minmag(V(-3.0f), 3.0f) == -3 && copysign(V(2.0), -0.0) == -2);
    CHECK(sign(V(NAN)) == 0 && SAME(sign(V(-0.0f)), -0.0f) && sign(V(-7.0f)) == -1 && isnan(nan(5u)));
    float4 v = (float4)(V(NAN), -INFINITY, 1e-40f, -1);
    CHECK(all(isnan(v) == (int4)(-1, 0, 0, 0)) && all(isinf(v) == (int4)(0, -1, 0, 0)));
    CHECK(all(isfinite(v) == (int4)(0, 0, -1, -1)) && all(isnormal(v) == (int4)(0, 0, 0, -1)));
    CHECK(signbit(v.w) == 1 && isunordered(v.x, v.w) == 1 && islessgreater(v.x, v.w) == 0 && isnotequal(v.x, v.x) == 1);
    CHECK(all(isless((double2)(V(1.0), 3), (double2)2) == (long2)(-1, 0)));
}

kernel void library_functions(global int *failed) {
    float x = 0.25f + get_global_id(0) / 16.0f, cosine;
    CHECK(NEAR(exp(log(x)), x) && NEAR(native_exp2(half_log2(x)), x) && NEAR(pow(x, 3.0f), x * x * x));
    CHECK(sincos(x, &cosine) == sin(x) && cosine == cos(x) && NEAR(sin(x), (float)sin((double)x)));
    CHECK(NEAR(rsqrt(x * x), 1 / x) && NEAR(cbrt(pown(-x, 3)), -x) && NEAR(hypot(3 * x, 4 * x), 5 * x));
    int2 exponents;
    CHECK(all(ldexp(frexp((float2)(x, 48), &exponents), exponents) == (float2)(x, 48)) && exponents.y == 6);
    int quotient;
    CHECK(remquo(V(7.0), -2.0, &quotient) == -1 && quotient == -4 && ilogb(V(0.3f)) == -2);
    CHECK(NEAR(degrees(V(M_PI_F)), 180.0f) && mix(V(2.0f), 6.0f, 0.25f) == 3 && step(V(1.0f), 1.0f) == 1);
    CHECK(all(smoothstep(0.0f, 2.0f, (float3)(V(-1.0f), 1, 5)) == (float3)(0, 0.5f, 1)));
}

kernel void geometry(global int *failed) {
    float3 p = (float3)(V(2.0f), -3, 6);
    CHECK(dot(p, p) == 49 && length(p) == 7 && distance(p, -p) == 14 && NEAR(fast_length(p), 7.0f));
    CHECK(length(p * 0x1p120f) == 0x7p120f && length(p * 0x1p-120f) == 0x7p-120f);
    CHECK(length(convert_double3(p) * 0x1p1000) == 0x7p1000 && length(convert_double3(p) * 0x1p-1000) == 0x7p-1000);
    CHECK(NEAR(normalize(p * 0x1p120f).y, -3 / 7.0f) && NEAR(normalize(p * 0x1p-120f).z, 6 / 7.0f));
    CHECK(all(normalize(p * 0) == 0) && all(normalize((float2)(V(-INFINITY), 5)) == (float2)(-1, 0)));
    CHECK(all(cross((float4)(p, 9), (float4)(1, 0, 0, 9)) == (float4)(0, 6, 3, 0)));
}
