// flags: --strict

/* launch
kernel = "integers"
global = 4
args.out = { count = 32 }
*/
kernel void integers(global long *out) {
    int i = get_global_id(0);
    out += 8 * i;
    out[0] = INT_MAX - 2 + i; // warning: overflow: 2147483645 + 3
    out[1] = INT_MIN - i; // warning: overflow
    out[2] = i * 1000000000; // warning: overflow: it needs 3000000000
    out[3] = (long)i * LONG_MAX; // warning: overflow: `long`
    int least = i == 1 ? INT_MIN : 0;
    out[4] = -least; // warning: overflow
    out[5] = least / (i - 2 | 1); // warning: overflow: / -1
    out[6] = 15 << 16 * i; // warning: overflow: by 32
    out[7] = 1 << 40; // warning: overflow: taken as 8
}

/* launch
kernel = "nans"
global = 2
args.out = { count = 8 }
*/
kernel void nans(global float *out) {
    float x = get_global_id(0);
    out += 4 * get_global_id(0);
    out[0] = x / x; // warning: invalid-value: 0.0 / 0.0
    float root = native_sqrt(x - 1); // warning: invalid-value: native_sqrt(-1.0)
    out[1] = log(root + 1) / 2;
    out[2] = pow((float2)(1, x - 1), 0.5f).y; // warning: invalid-value: pow(-1.0, 0.5)
    out[3] = exp(x * 100) / exp(x * 101); // warning: invalid-value: inf / inf
}

void clear_halves(ushort *halves) {
    halves[get_local_id(0) % 8] = 0; // warning: aliasing: `words` is accessed as a 16-bit integer
}

/* launch
kernel = "puns"
global = 2
args.out = { count = 2, fill = 1.0 }
*/
kernel void puns(global float *out) {
    size_t i = get_global_id(0);
    uint words[4] = {1, 2, 3, 4};
    clear_halves((ushort *)words);
    float x = out[i];
    uint *bits = (uint *)&x;
    *bits += words[0]; // warning: aliasing: `x`
    ((global int *)out)[i] = x; // warning: aliasing: `out`
}

kernel void what_is_meant_is_quiet(global int *failed) {
    uint i = get_local_id(0);
    uint turn = i % 32;
    CHECK((i << turn | i >> (32 - turn)) == rotate(i, turn));
    CHECK((1 << (i & 31)) != 0 && i - 1 + 1 == i && (1 << 31) < 0);
    int below = -(int)i;
    CHECK(INT_MAX + below > 0 && INT_MIN - below < 0 && below * 20000000 <= 0);
    float2 x = (float2)(i, -1.0f - i);
    CHECK(select((float2)0, sqrt(x), x >= 0).y == 0 && isnan(sqrt(x.x + NAN)) && isinf(1 / (x.x - i)));

    union { uint words[2]; ushort halves[4]; } both = {{0, 0}};
    both.halves[i % 2] = 1;
    uint word = 0;
    ((uchar *)&word)[i % 4] = 1;
    float4 vector = 1;
    ((float *)&vector)[i % 4] = 2;
    CHECK(both.words[0] != 0 && word != 0 && dot(vector, 1) == 5);
}
