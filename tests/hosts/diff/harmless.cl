// With SHUFFLED, the real driver's work-items take each other's work, as another order of them would.
#ifdef SHUFFLED
#define GROUP ((int)get_group_id(0) * 5 % 16)
#define I (GROUP * 64 + ((int)get_local_id(0) * 27 + 9) % 64)
#define INTERLEAVED(turn) (turn * 29 % 2048)
#define FUSED(plain, fused) fused
#else
#define FUSED(plain, fused) plain
#define INTERLEAVED(turn) turn
#define I ((int)get_global_id(0))
#endif
#define KERNEL(name, type) kernel void name(global const float *in, global type *out, global int *counts)
#define IMAGES(name) kernel void name(read_only image2d_t in, global float4 *out, write_only image2d_t picture)
#define X in[I]
#define WAVE native_sin

KERNEL(rounding_of_functions, float4) { out[I] = (float4)(tan(X) * exp(X), WAVE(X), tgamma(X), rsqrt(X) + cbrt(X)); }
KERNEL(rounding_of_a_difference, float) { out[I] = fmax(0, erf(X) + erfc(X) - 1) + fabs(exp(log(X)) - X); }
// The real driver is made to fuse the second product, as a compiler may across statements.
KERNEL(rounding_of_two_products, float) {
    float y = in[1023 - I], first = X * y, second = y * y;
    out[I] = FUSED(first - second, fma(-y, y, first));
}
KERNEL(rounding_at_a_threshold, int) { out[I] = pow(cbrt(X), 3) > X ? 100 : 0; }
KERNEL(rounding_of_a_long_sum, float) {
    float sum = 0;
    for (int j = 0; j < 200; j++) sum += sinh(in[j]) * cos(X * j);
    out[I] = sum;
}
IMAGES(images_filtered) {
    const sampler_t linear = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
    out[I] = read_imagef(in, linear, (float2)(I * 0.0137f, I * 0.0071f));
    write_imagef(picture, (int2)(I % 32, I / 32), out[I]);
}

KERNEL(order_of_tickets, int) { out[I] = atomic_sub(counts + I % 3, 1 + I % 5); }
KERNEL(order_of_a_ring, int) { out[I] = atomic_inc(counts) * 77 % 1000; }
KERNEL(order_of_appended_sines, float2) { if (X > 1) out[atomic_inc(counts)] = (float2)(I % 2, tgamma(X)); }
KERNEL(order_of_uneven_records, int) {
    int length = 1 + I % 3, at = atomic_add(counts, length + 1);
    out[at] = length;
    for (int j = 1; j <= length; j++) out[at + j] = 10 + I;
}
KERNEL(order_of_two_lists, int) { out[I % 2 ? atomic_inc(counts) : 4095 - atomic_inc(counts + 1)] = I; }
KERNEL(order_of_several_appends, int2) {
    for (int j = 0; j < 2; j++) out[atomic_inc(counts)] = (int2)(2 * I + j, -I);
}
KERNEL(order_of_a_full_list, int) {
    int at = atomic_inc(counts);
    if (at < 100) out[at] = I + 1;
}
// The real driver takes the work-items' turns in another order, as no order of whole work-items does.
KERNEL(order_of_interleaved_sines, float2) {
    for (int j = 0; j < 2; j++) {
        int turn = atomic_inc(counts);
        out[INTERLEAVED(turn)] = (float2)(2 * I + j, tgamma(X + j));
    }
}
KERNEL(order_of_groups, int) {
    local int count, start;
    if (get_local_id(0) == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int at = X > 1 ? atomic_inc(&count) : -1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) start = atomic_add(counts, count);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (at >= 0) out[start + at] = I;
}
KERNEL(order_of_a_linked_list, int) { out[I] = atomic_xchg(counts + I % 7, I + 1); }
KERNEL(order_of_a_hash_table, int) {
    for (int at = I * I % 2048, step = 1; atomic_cmpxchg(out + at, 0, I + 1); at = (at + step++) % 2048) {}
}
KERNEL(order_of_claims, int) {
    for (int j = 1; j <= 3; j++)
        if (atomic_cmpxchg(counts + I * j % 500, 0, 1) == 0) out[I * j % 500] = I + 1;
}
KERNEL(order_of_the_last_writer, int) { atomic_xchg(out + I % 5, I); }
KERNEL(order_of_a_float_sum, float) {
    global int *sum = (global int *)out + I % 4;
    for (int old = 0, seen; (seen = atomic_cmpxchg(sum, old, as_int(as_float(old) + X - 1.7f))) != old;) old = seen;
}
KERNEL(fresh_winner, int) { if (atomic_cmpxchg(counts, 0, 1) == 0) out[I] = I + 1; }

KERNEL(choice_of_overflow, int4) { out[I] = (int4)((int)(X * 1e10f), (uint)(-X * 100), (char)(X * 100), (short)(X * 1e10f)); }
KERNEL(choice_of_narrow_overflow, uchar4) { out[I] = convert_uchar4((float4)(X, -X, X * 1e9f, 2 * X) * 100); }
KERNEL(choice_of_addresses, ulong) { out[I] = (ulong)(in + I); }

KERNEL(same_text, int) { if (I % 300 == 0) printf("%d has %.2f\n", I, X); }
