// Each pair differs in one number. The first of each is proved safe, and the second must not be.

/* launch
kernel = "pairs"
global = 256
local = 128
args.a = { count = 4096, fill = 1 }
args.n = 128
*/
kernel void pairs(global int *a, int n) {
    int i = get_global_id(0);
    a[2 * i - (i & (n - 1))] = a[2 * i - (i & (n - 1)) + n];
}

/* launch
kernel = "pairs_that_race"
global = 256
local = 128
args.a = { count = 4096, fill = 1 }
args.n = 128
*/
kernel void pairs_that_race(global int *a, int n) {
    int i = get_global_id(0);
    a[2 * i - (i & (n - 1))] = a[2 * i - (i & (n - 1)) + 2 * n]; // error: data-race
}

/* launch
kernel = "digits"
global = 256
local = 128
args.a = { count = 4096, fill = 1 }
args.n = 64
*/
kernel void digits(global int *a, int n) {
    int i = get_global_id(0);
    a[i % n * 4 + i / n] = i;
}

/* launch
kernel = "digits_that_race"
global = 256
local = 128
args.a = { count = 4096, fill = 1 }
args.n = 64
*/
kernel void digits_that_race(global int *a, int n) {
    int i = get_global_id(0);
    a[i % n * 3 + i / n] = i; // error: data-race
}

/* launch
kernel = "halves"
global = 256
local = 128
args.a = { count = 4096, fill = 1 }
args.n = 256
*/
kernel void halves(global int *a, int n) {
    int i = get_global_id(0);
    a[i] = a[n + i % 7];
}

/* launch
kernel = "halves_that_race"
global = 256
local = 128
args.a = { count = 4096, fill = 1 }
args.n = 255
*/
kernel void halves_that_race(global int *a, int n) {
    int i = get_global_id(0);
    a[i] = a[n + i % 7]; // error: data-race
}

/* launch
kernel = "diagonal"
global = 256
local = 128
args.a = { count = 4096, fill = 1 }
args.n = 1
*/
kernel void diagonal(global int *a, int n) {
    int i = get_global_id(0);
    a[8 * i] = a[8 * (255 - i) + n];
}

/* launch
kernel = "diagonal_that_race"
global = 256
local = 128
args.a = { count = 4096, fill = 1 }
args.n = 8
*/
kernel void diagonal_that_race(global int *a, int n) {
    int i = get_global_id(0);
    a[8 * i] = a[8 * (255 - i) + n]; // error: data-race
}

/* launch
kernel = "clamped"
global = 256
local = 128
args.a = { count = 4096, fill = 1 }
args.n = 255
*/
kernel void clamped(global int *a, int n) {
    int i = get_global_id(0);
    a[min(i, n)] = i;
}

/* launch
kernel = "clamped_that_race"
global = 256
local = 128
args.a = { count = 4096, fill = 1 }
args.n = 127
*/
kernel void clamped_that_race(global int *a, int n) {
    int i = get_global_id(0);
    a[min(i, n)] = i; // error: data-race
}

/* launch
kernel = "columns"
global = 256
local = 128
args.a = { count = 4096, fill = 1 }
args.n = 256
*/
kernel void columns(global int *a, int n) {
    int i = get_global_id(0);
    a[(a[4095] & 7) * n + i] = i;
}

/* launch
kernel = "columns_that_race"
global = 256
local = 128
args.a = { count = 4096, fill = 1 }
args.n = 128
*/
kernel void columns_that_race(global int *a, int n) {
    int i = get_global_id(0);
    a[(a[4095] + i / 128 & 1) * n + i] = i; // error: data-race
}

/* launch
kernel = "scatter"
global = 262144
local = 256
args.a = { count = 262144 }
*/
// Several threads share it, and only its first and its last work-item meet.
kernel void scatter(global int *a) {
    uint i = get_global_id(0);
    a[i % 262143 * 40503 % 262144] = i; // error: data-race
}

/* launch
kernel = "unknown_and_wide"
global = 128
local = 64
args.a = { count = 256, fill = 1 }
args.out = { count = 128 }
args.n = { count = 1, fill = 0 }
*/
// The range of `far` does not fit 64 bits.
kernel void unknown_and_wide(global int *a, global int *out, global ulong *n) {
    size_t i = get_global_id(0), far = n[0] / 2 * 256;
    a[i + far + 1] = 1; // error: data-race
    out[i] = a[i - far];
}

/* launch
kernel = "wraps"
global = 64
args.a = { count = 64 }
args.n = { count = 1, fill = "4132070672510939562" }
*/
// The first work-item's product wraps round to 8.
kernel void wraps(global char *a, global ulong *n) {
    size_t i = get_global_id(0);
    a[(n[0] * (i == 0) >> 1) * 1000 + i] = i; // error: data-race
}

/* launch
kernel = "carries"
global = 128
local = 64
args.out = { count = 128 }
args.a = { count = 256, fill = 0 }
args.far = { values = [274877906944] }
args.address = 281474976710656
*/
// `address` is that of `out`, and the offset carries its pointer into the next allocation.
kernel void carries(global int *out, global int *a, global long *far, ulong address) {
    size_t i = get_global_id(0);
    a[i] = 1; // error: data-race
    out[i] = ((global int *)address)[far[0] + i + 1];
}

/* launch
kernel = "corner"
global = [48, 48]
local = [16, 8]
args.a = { count = 2304, fill = 3 }
args.n = 48
args.k = 21
*/
kernel void corner(global int *a, int n, int k) {
    int i = get_global_id(1), j = get_global_id(0);
    if (i > k && j > k)
        a[i * n + j] -= a[i * n + k] * a[k * n + j];
}

/* launch
kernel = "corner_with_its_column"
global = [48, 48]
local = [16, 8]
args.a = { count = 2304, fill = 3 }
args.n = 48
args.k = 21
*/
kernel void corner_with_its_column(global int *a, int n, int k) {
    int i = get_global_id(1), j = get_global_id(0);
    if (i > k && j >= k)
        a[i * n + j] -= a[i * n + k] * a[k * n + j]; // error: data-race
}

/* launch
kernel = "corner_with_its_row"
global = [48, 48]
local = [16, 8]
args.a = { count = 2304, fill = 3 }
args.n = 48
args.k = 21
*/
kernel void corner_with_its_row(global int *a, int n, int k) {
    int i = get_global_id(1), j = get_global_id(0);
    if (i >= k && j > k)
        a[i * n + j] -= a[i * n + k] * a[k * n + j]; // error: data-race
}

/* launch
kernel = "other_corner"
global = [48, 48]
local = [16, 8]
args.a = { count = 2304, fill = 3 }
args.n = 48
args.k = 21
*/
kernel void other_corner(global int *a, int n, int k) {
    int i = get_global_id(1), j = get_global_id(0);
    if (i < k && j < k)
        a[i * n + j] -= a[i * n + k] * a[k * n + j];
}

/* launch
kernel = "other_corner_with_its_column"
global = [48, 48]
local = [16, 8]
args.a = { count = 2304, fill = 3 }
args.n = 48
args.k = 21
*/
kernel void other_corner_with_its_column(global int *a, int n, int k) {
    int i = get_global_id(1), j = get_global_id(0);
    if (i < k && j <= k)
        a[i * n + j] -= a[i * n + k] * a[k * n + j]; // error: data-race
}
