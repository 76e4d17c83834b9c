kernel void k(global const float2 *in, global int *out) {
    float2 x = *in;
    int2 whole = convert_int2(x);
    *out = select(whole, (int2)0, isnan(x)).x;
}
