// A test makes the real driver faulty by having it define FAULTY. It then computes the second of each pair.
#ifdef FAULTY
#define PICK(right, wrong) wrong
#else
#define PICK(right, wrong) right
#endif
#define KERNEL(name, type) kernel void name(global const float *in, global type *out, global int *counts)
#define IMAGES(name) kernel void name(read_only image2d_t in, global float4 *out, write_only image2d_t picture)
#define I ((int)get_global_id(0))
#define X in[I]
#define ULPS_OFF(x, n) as_float(as_int(x) + n)

// Maths. This comment names native_sin and half_sin, which must loosen nothing.
KERNEL(sine_is_five, float) { out[I] = PICK(sin(X), 5); }
KERNEL(sine_is_coarse, float) { out[I] = PICK(sin(X), ULPS_OFF(sin(X), 100)); }
KERNEL(sine_beside_a_native_one, float2) { out[I] = (float2)(native_sin(X), PICK(sin(X), ULPS_OFF(sin(X), 100))); }
KERNEL(sine_just_out_of_bounds, float) { out[I] = PICK(sin(X), ULPS_OFF(sin(X), 9)); }
KERNEL(product_is_one_off, float) { out[I] = PICK(X * 3.3f, ULPS_OFF(X * 3.3f, 1)); }
KERNEL(fma_rounds_twice, float) {
    volatile float product = X * 3.3f;
    out[I] = PICK(fma(X, 3.3f, -1), product - 1);
}
KERNEL(double_root_is_one_off, double) { out[I] = as_double(as_long(sqrt((double)X)) + PICK(0, 1)); }
KERNEL(root_of_negative_is_a_number, float) { out[I] = sqrt(PICK(X - 1, fabs(X - 1))); }
KERNEL(zero_loses_its_sign, float) { out[I] = PICK(ceil(-X / 8), 0); }
KERNEL(denormals_are_flushed, float) { out[I] = PICK(X * 1e-39f, 0); }
KERNEL(neither_branch_is_taken, float) { out[I] = PICK(exp(log(X)) > X ? 100 : 0, 50); }

// Conversions
KERNEL(conversion_does_not_saturate, int) { out[I] = PICK(convert_int_sat(X * 1e11f), INT_MIN); }
KERNEL(narrow_conversion_wraps, uchar) { out[I] = PICK(convert_uchar_sat(X * 128), (uchar)(int)(X * 128)); }
KERNEL(conversion_rounds_ties_away, int) { out[I] = PICK(convert_int_rte(I + 0.5f), I + 1); }
KERNEL(half_is_truncated, half) { PICK(vstore_half_rte, vstore_half_rtz)(X, I, out); }
KERNEL(overflow_gives_garbage, int) { out[I] = PICK((int)(X * 1e11f), 12345); }

// Atomics
KERNEL(sum_returns_zero, int) {
    int old = atomic_add(counts, 1 + I % 5);
    out[I] = PICK(old, 0);
}
KERNEL(sum_returns_the_new_value, int) { out[I] = atomic_add(counts, 1 + I % 5) + PICK(0, 1 + I % 5); }
KERNEL(tickets_swap_their_bins, int) {
    int ticket = atomic_inc(counts + I % 2);
    out[I] = PICK(ticket, I == 1 ? 1 : I == 2 ? 0 : I / 2);
}
KERNEL(maximum_is_unsigned, int) { PICK(atomic_max(out, I - 500), atomic_max((global uint *)out, I - 500)); }
KERNEL(exchange_returns_zero, int) {
    int old = atomic_xchg(counts, I + 1);
    out[I] = PICK(old, 0);
}
KERNEL(two_win, int) { if (atomic_cmpxchg(counts, 0, 1) == 0 || PICK(0, I == 700)) out[I] = 1; }
KERNEL(append_stores_garbage, int) {
    int at = atomic_add(counts, 1 + I % 2);
    for (int j = 0; j <= I % 2; j++) out[at + j] = PICK(I, 7);
}
KERNEL(records_are_torn, int2) {
    for (int j = 0; j < 2; j++) out[atomic_inc(counts)] = (int2)(2 * I + j, -(2 * PICK(I, (I ^ 1)) + j));
}
KERNEL(table_loses_a_key, int) {
    for (int at = I * I % 2048; PICK(1, I != 700) && atomic_cmpxchg(out + at, 0, I + 1); at = (at + 1) % 2048) {}
}
KERNEL(table_probes_backwards, int) {
    for (int at = I * I % 2048; atomic_cmpxchg(out + at, 0, I + 1); at = (at + PICK(1, 2047)) % 2048) {}
}
KERNEL(float_sum_loses_a_term, float) {
    global int *sum = (global int *)out;
    for (int old = 0, seen; PICK(1, I != 700); old = seen)
        if ((seen = atomic_cmpxchg(sum, old, as_int(as_float(old) + X))) == old) break;
}

// Images
constant sampler_t linear = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
constant sampler_t nearest = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t bordered = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
#define AT (int2)(I % 32, I / 32)
IMAGES(images_are_not_filtered) { out[I] = read_imagef(in, PICK(linear, nearest), convert_float2(AT) + 0.75f); }
IMAGES(images_have_no_border) { out[I] = read_imagef(in, PICK(bordered, nearest), AT - 1); }
IMAGES(images_are_scaled_by_256) { out[I] = read_imagef(in, nearest, AT) * PICK(1, 255.0f / 256); }
IMAGES(images_are_truncated) { write_imagef(picture, AT, (float4)((I % 255 + PICK(0.8f, 0)) / 255)); }

// Stray stores, and text
KERNEL(fresh_bytes_are_overwritten, int) {
    out[I] = 77;
    PICK(, out[I + 1024] = 77);
}
KERNEL(part_is_overrun, int) { out[I + PICK(0, (I == 1023))] = I == 1023 ? PICK(0, 77) : 1; }
KERNEL(text_is_lost, int) { if (I < PICK(3, 2)) printf("line %d\n", I); }
