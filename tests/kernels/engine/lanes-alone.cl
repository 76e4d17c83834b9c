// Loops that only load are finished a lane at a time. Nothing may show it.

constant int numbers[] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3};
constant uchar4 pixels[] = {(uchar4)(1, 2, 3, 250), (uchar4)(5, 6, 7, 251)};
constant double halves[] = {0.5, 1.5};

kernel void each_exit_passes_its_values(global int *failed) {
    int l = get_local_id(0), sum = 0, k, way = 0;
    bool saw_nine = false;
    for (k = numbers[l % 16]; k < l; k++) {
        int next = numbers[k % 16];
        saw_nine |= next == 9;
        if (sum > 200) { way = 1; goto done; }
        if (next == 2 && l % 7 == 0) return;
        sum += next << (l & 1);
    }
    way = 2;
done:;
    // A private array keeps this second loop in lockstep.
    int copy[16], again = 0, j = numbers[l % 16];
    bool nine_again = false;
    for (int i = 0; i < 16; i++) copy[i] = numbers[i];
    for (; j < l && (nine_again |= copy[j % 16] == 9, again <= 200); j++) again += copy[j % 16] << (l & 1);
    CHECK(sum == again && k == j && saw_nine == nine_again && way == (j < l ? 1 : 2));
}

kernel void each_type_loads(global int *failed) {
    int count = 2 * get_local_id(0), bright = 0;
    double total = 0;
    for (int k = 0; k < count; k++) {
        uchar4 pixel = pixels[k & 1];
        bright += pixel.x + pixel.w;
        total += halves[k & 1];
    }
    CHECK(bright == count / 2 * 507 && total == count);
}

kernel void each_kind_of_address_loads(global int *failed) {
    int l = get_local_id(0), backwards = 0, wide = 0, walked = 0, expected = 0;
    constant int *middle = numbers + 8 + get_group_id(0);
    for (int k = -(l % 9); k < 7; k++) backwards += middle[k];
    for (long k = -(l % 9); k < 7; k++) wide += middle[k];
    for (constant int *at = middle - l % 9; at < middle + 7; at++) walked += *at;
    for (int k = -8; k < 7; k++) expected += k >= -(l % 9) ? middle[k] : 0;
    CHECK(backwards == expected && wide == expected && walked == expected);
}

kernel void longer_than_a_slice(global int *failed) {
    int count = get_local_id(0) % 50 == 7 ? 32000 : 16, sum = 0;
    for (int k = 0; k < count; k++) sum += numbers[k & 15];
    CHECK(sum == count / 16 * 80);
}

/* launch
kernel = "faults_are_still_found"
global = 4
local = 4
args = { starts = { values = [0, 1, 3, 6, 9] }, in = { values = [1, 1, 1, 1, 0, 1, 1, 1] }, out = { count = 12 } }
*/
kernel void faults_are_still_found(global const int *starts, global const int *in, global int *out) {
    int l = get_local_id(0), a = 0, b = 0, c = 0;
    for (int k = starts[l]; k < starts[l + 1]; k++) a += in[k];          // error: out-of-bounds: in[8]
    for (int k = starts[l]; k < starts[l + 1]; k++) b += 6 / in[k % 8];  // error: division-by-zero
    for (int k = starts[l]; k < starts[l + 1]; k++)
        c += *(global const int *)((global const char *)in + k / 8);     // error: misaligned-access
    for (int k = starts[l + 1]; k >= starts[l]; k--) c += (in + 1)[k % 8 - 2]; // error: out-of-bounds: in[-1]
    vstore3((int3)(a, b, c), l, out);
}

/* launch
kernel = "watched_memory_is_still_watched"
global = 2
local = 1
args = { ends = { values = [1, 2] }, shared = { values = [1, 2] }, out = { count = 2 } }
*/
kernel void watched_memory_is_still_watched(global const int *ends, global int *shared, global int *out) {
    local int unset[2];
    int g = get_global_id(0), sum = 0;
    for (int k = 0; k < ends[g]; k++) sum += shared[k];  // error: data-race
    shared[g] = sum + 1;                                 // error: data-race
    for (int k = 0; k < ends[g]; k++) sum += unset[k];   // error: uninitialized
    out[g] = sum;                                        // error: uninitialized
}
