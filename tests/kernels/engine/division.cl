// Division by a constant becomes a multiplication, and by a variable it goes through doubles or is scalar.
#define SAME(T, x, d) { volatile local T *held = (volatile local T *)scratch; held[0] = d; T v = held[0]; \
    CHECK((T)(x) / (T)(d) == (T)(x) / v && (T)(x) % (T)(d) == (T)(x) % v && (T)(x) / v * v + (T)(x) % v == (T)(x)); }
#define ALL(x, d) SAME(int, x, d) SAME(uint, x, d) SAME(long, x, d) SAME(ulong, x, d)

kernel void constants_and_variables_agree(global int *failed) {
    local long slots[100];
    local long *scratch = slots + get_local_id(0);
    ulong x = get_global_id(0) * 0x9e3779b97f4a7c15ul;
    for (int round = 0; round < 8; round++, x = x >> 9 ^ -(x & 1)) {
        ALL(x, 3) ALL(x, 7) ALL(x, 8) ALL(x, 10) ALL(x, 641) ALL(x, 0x7fffffff) ALL(x, -5)
        SAME(long, x, 0x7ffffffffffffffdl) SAME(ulong, x, 0x7ffffffffffffffdl)
    }
    CHECK((INT_MIN + (int)get_local_id(0) / 200) / 3 == -715827882);
    CHECK((UINT_MAX - (uint)get_local_id(0) / 200) / 7 == 613566756);
}

/* launch
kernel = "by_zero"
global = 4
args.in = { values = [0, 5, -5, 7] }
args.out = { count = 8, expect = [2, 0, 6, 5, -6, -5, 8, 7] }
args.zero = 0
*/
kernel void by_zero(global const int *in, global int *out, int zero) {
    int i = get_global_id(0);
    out[2 * i] = in[i] / zero; // error: division-by-zero
    out[2 * i + 1] = in[i] % zero; // error: division-by-zero
}
