// Loads that a wide lane loop makes by itself, in each shape and size, and what must make it give up.
#define FILL(table, type) \
    for (int at = get_local_id(0); at < 2048; at += get_local_size(0)) table[at] = (type)(at % 101); \
    barrier(CLK_LOCAL_MEM_FENCE);
#define IS(value, at) CHECK((value) == (at) % 101)

#define KERNEL_BODY(type) \
    local type table[2048]; \
    FILL(table, type) \
    int l = get_local_id(0), g = get_group_id(0), mixed = l * 37 % 100; \
    type row = table[l + g], next = table[l + g + 1], back = table[500 - l], third = table[3 * l], one = table[g]; \
    type band = table[l >> 4], any = table[mixed], clamped = table[min(l, 70)], far = table[get_local_id(0) * g]; \
    type##2 two = vload2(l, table); \
    type##3 three = vload3(mixed, table); \
    type##4 four = vload4(l, table + 1); \
    type##16 many = vload16(mixed, table); \
    IS(row, l + g); IS(next, l + g + 1); IS(back, 500 - l); IS(third, 3 * l); IS(one, g); \
    IS(band, l >> 4); IS(any, mixed); IS(clamped, min(l, 70)); IS(far, l * g); \
    IS(two.y, 2 * l + 1); IS(three.x, 3 * mixed); IS(three.z, 3 * mixed + 2); \
    IS(four.x, 4 * l + 1); IS(four.y, 4 * l + 2); IS(four.z, 4 * l + 3); IS(four.w, 4 * l + 4); \
    IS(many.s0, 16 * mixed); IS(many.s7, 16 * mixed + 7); IS(many.sf, 16 * mixed + 15);

kernel void of_bytes(global int *failed) { KERNEL_BODY(uchar) }
kernel void of_shorts(global int *failed) { KERNEL_BODY(ushort) }
kernel void of_floats(global int *failed) { KERNEL_BODY(float) }
kernel void of_longs(global int *failed) { KERNEL_BODY(long) }

/* launch
kernel = "faults"
global = 64
args.in = { count = 64, fill = 1 }
args.out = { count = 64 }
*/
kernel void faults(global const int *in, global int *out) {
    local int half_set[128];
    int l = get_local_id(0);
    half_set[l] = l;
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = in[l] + in[l + 1]; // error: out-of-bounds: in[64]
    barrier(CLK_LOCAL_MEM_FENCE);
    sum += in[l * l % 61 - (l == 40) * 99]; // error: out-of-bounds: in[-85]
    barrier(CLK_LOCAL_MEM_FENCE);
    sum += *(global const int *)((global const char *)in + (l == 63 ? 2 : 4 * l)); // error: misaligned-access
    barrier(CLK_LOCAL_MEM_FENCE);
    sum += 100 / (in[l] - (l == 17)); // error: division-by-zero
    barrier(CLK_LOCAL_MEM_FENCE);
    out[l] = sum;
    if (half_set[l + 1] > 5) // error: uninitialized
        out[l] = 0;
}
