// A float that does not fit its integer type, and factors of more than 24 bits.

/* launch
kernel = "casts"
global = 4
args.in = { values = [0.5, 3e9, -1.0, 256.0] }
args.out = { count = 32 }
*/
kernel void casts(global const float *in, global long *out) {
    size_t i = get_global_id(0);
    float x = in[i];
    out += 8 * i;
    out[0] = (int)x; // error: overflow: converts 3000000000.0 to `int`
    out[1] = (uint)x; // error: overflow: converts -1.0 to `uint`
    out[2] = convert_uchar(fmin(fabs(x), 256.0f)); // error: overflow: converts 256.0 to `uchar`
    out[3] = convert_char_rtp(x * 0 + 127.5f); // error: overflow: converts 128.0 to `char`
    out[4] = x * NAN; // error: overflow
    int least = -INFINITY; // error: overflow
    out[5] = least;
    out[6] = 1 + (short)1e6; // error: overflow
    out[7] = (int)(half)(x * 1e6f); // error: overflow
}

/* launch
kernel = "factors"
global = 4
args.out = { count = 16 }
*/
kernel void factors(global int *out) {
    int i = get_global_id(0);
    out += 4 * i;
    out[0] = mul24(i + (1 << 23) - 3, 2); // error: overflow: multiplies 8388608 by 2
    out[1] = mad24(3, -(1 << 23) - i, 1); // error: overflow: -8388609 is outside
    out[2] = mul24((uint)i - 1, 2u); // error: overflow: 4294967295 is outside
    if (i == 3) out[3] = mul24((int2)(1, i << 23), (int2)1).y; // error: overflow
}

kernel void the_ends_of_each_range_fit(global int *failed) {
    float one = get_work_dim();
    CHECK((int)(-2147483648.0f * one) == INT_MIN && (int)(2147483520.0f * one) == 2147483520);
    CHECK((int)(-2147483648.9 * one) == INT_MIN && (int)(2147483647.9 * one) == INT_MAX);
    CHECK((uint)(-0.99f * one) == 0 && (uchar)(255.9f * one) == 255 && (char)(-128.9f * one) == -128);
    CHECK((long)(-0x1p63f * one) == LONG_MIN && (bool)(1e30f * one));
    CHECK(convert_int_sat(one / 0) == INT_MAX && convert_uchar_sat_rte(-5 * one) == 0);
    int unit = one;
    CHECK(mul24(-(unit << 23), 1) == -(1 << 23) && mad24((uint)unit * 0xffffff, 1u, 1u << 30) == 0x40ffffff);
}

kernel void discarded_results_do_no_harm(global int *failed) {
    float2 x = (float2)(get_local_id(0), get_local_id(0) % 2 ? NAN : 1e20f);
    CHECK(convert_int2(x).x == get_local_id(0));
    CHECK((x.y < 1e9f ? (int)(x.y + 1) : 7) == 7);
    short2 chosen = select((short2)7, convert_short2(x + 2), convert_short2(x < 1e4f));
    CHECK(chosen.x == get_local_id(0) + 2 && chosen.y == 7);
}

kernel void results_that_a_later_test_discards_do_no_harm(global int *failed) {
    local float tile[100];
    int i = get_local_id(0);
    float x = i % 2 ? 1e20f : i;
    int whole = (int)x + 1;
    int sentinel = i % 2 ? INT_MAX : i;
    int index = mad24(sentinel, 1000, 1) - 999 * i - 1;
    if (i % 2 == 0) tile[index] = whole;
    if (i % 2 == 0) CHECK(tile[i] == i + 1);
    uchar unset = tile[i] - 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[i] = unset;
}
