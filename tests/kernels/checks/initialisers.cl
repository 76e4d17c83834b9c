constant int lowest = -INFINITY; // warning: overflow: `lowest` starts with
constant uchar levels[] = {0.0f, 127.5f, 1 + (uchar)256.0f}; // warning: overflow: `levels` starts with
constant int unused = 1e20f;
constant int hash = 65599 * 65599;

/* launch
kernel = "tables"
global = 1
args.out = { count = 1, fill = 0 }
*/
kernel void tables(global int *out) {
    *out = lowest ^ levels[get_global_id(0)] ^ hash;
}
