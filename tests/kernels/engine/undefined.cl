/* launch
kernel = "unset_on_one_path"
global = 70
args.out = { count = 70 }
*/
kernel void unset_on_one_path(global int *out) {
    int i = get_global_id(0), x; // error: uninitialized: `x` is declared here
    if (i != 66) x = i;
    if (x > 3) out[i] = 1; // error: uninitialized: work-item 66 branches
}

/* launch
kernel = "late_in_a_loop"
global = 64
args.in = { count = 640 }
args.out = { count = 64 }
*/
kernel void late_in_a_loop(global float *in, global float *out) {
    int i = get_global_id(0), n = get_global_size(0) / 8;
    for (int k = 0; k < n; k++) in[64 * k + i] = k;
    float sum = 0;
    for (int k = 0; k < n + (i == 9); k++) sum += sin(in[64 * k + i]); // error: uninitialized: `in[521]`
    out[i] = sum; // error: uninitialized: work-item 9 stores a value computed
}

/* launch
kernel = "as_an_index"
global = 8
args.out = { count = 8, fill = 0 }
*/
kernel void as_an_index(global int *out) {
    int order[4]; // error: uninitialized: private memory starts undefined
    for (int k = 0; k < 3; k++) order[(k + out[0]) % 4] = k;
    int at = order[get_global_id(0) % 4]; // error: uninitialized: `order[3]`
    int unused = out[at]; // error: uninitialized: as an index or pointer
}

// None of these is a use.
kernel void harmless(global int *failed) {
    local int4 partly[100];
    int l = get_local_id(0), unset;
    partly[l].xy = (int2)(l, 1);
    int4 whole = partly[l] * 2;
    CHECK(whole.x == 2 * l && whole.y == 2);
    CHECK(((unset << 8 | 5) & 0xff) == 5 && (unset | 1) != 0 && unset * (l / 200) == 0);
    CHECK((l < 200 ? 1 : unset) == 1 && select(unset, 3, l < 200) == 3);
}

// Whether a field counts as computed must not depend on what else the kernel has loaded.
/* launch
kernel = "optional_field"
global = 8
args.in = { values = [1, 2, 3, 4, 5, 6, 7, 8] }
args.spare = { count = 8 }
args.out = { count = 8 }
*/
typedef struct { int found, at; } match;
kernel void optional_field(global const int *in, global int2 *spare, global match *out) {
    int i = get_global_id(0);
    int2 ignored = spare[i];
    match m;
    m.found = in[i] & 1;
    if (m.found) m.at = in[i] * 3;
    out[i] = m;
}

/* launch
kernel = "decided_by_the_defined_bits"
global = 70
args = { in = { count = 70 }, out = { count = 70, fill = 0 } }
*/
kernel void decided_by_the_defined_bits(global const uint *in, global int *out) {
    uint i = get_global_id(0), word = in[i]; // error: uninitialized
    if ((word & 15 | 32) < 48 && (int)(word | 0x80000000) < 0 && (ulong)word <= UINT_MAX) out[i] = 1;
    word ^= (word ^ i) & 255;
    if ((word & 255) == i) out[i]++;
    if ((word >> 8 & 15 | 32) < 47) out[i]++;  // error: uninitialized
    if ((int)(word & 0x80000000) < 1 - (int)i) out[i]++; // error: uninitialized
}
