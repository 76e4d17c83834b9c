// flags: --threads 4

/* launch
kernel = "plain_counter"
global = 256
local = 64
args.total = { values = [0] }
*/
kernel void plain_counter(global int *total) {
    if (get_local_id(0) == 0) total[0] += 1; // error: data-race: no barrier reaches across groups
}

/* launch
kernel = "cleared_in_the_same_launch"
global = 256
local = 64
args.total = { values = [0] }
*/
kernel void cleared_in_the_same_launch(global int *total) {
    if (get_global_id(0) == 0) total[0] = 0; // error: data-race
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(total); // error: data-race
}

/* launch
kernel = "rows_too_narrow"
global = [64, 64]
local = [16, 16]
args = { width = 63, out = { count = 4096 } }
*/
kernel void rows_too_narrow(int width, global int *out) {
    int x = get_global_id(0), y = get_global_id(1);
    out[y * width + x] = x; // error: data-race: `out[63]`
}

/* launch
kernel = "index_wraps"
global = 512
local = 64
args.out = { count = 512 }
*/
kernel void index_wraps(global int *out) {
    out[(uchar)get_global_id(0)] = get_global_id(0); // error: data-race: "count":256
}

/* launch
kernel = "neighbouring_bytes"
global = 768
local = 256
args.rgb = { count = 768 }
*/
/* launch
kernel = "neighbouring_bytes"
global = 300
local = 100
args.rgb = { count = 300 }
*/
kernel void neighbouring_bytes(global uchar *rgb) {
    rgb[(3 * get_local_id(0) + get_group_id(0)) % get_global_size(0)] = get_global_id(0);
}

/* launch
kernel = "same_values_from_all_threads"
global = 4096
local = 64
args = { n = 65536, out = { count = 65536, expect = { range = { start = 1 } } } }
*/
kernel void same_values_from_all_threads(int n, global int *out) {
    for (int i = get_local_id(0); i < n; i += 64) out[i] = i + 1;
}

/* launch
kernel = "one_texel"
global = 2
local = 1
args.image = { size = [4, 4], format = ["CL_RGBA", "CL_UNSIGNED_INT8"] }
*/
kernel void one_texel(write_only image2d_t image) {
    write_imageui(image, (int2)(0, 0), (uint4)(7));
    write_imageui(image, (int2)(1, 2), (uint4)(get_global_id(0))); // error: data-race: texel (1, 2) of `image`
}
