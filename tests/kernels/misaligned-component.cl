/* launch
kernel = "misaligned"
global = 64
args.data = { count = 300, fill = 0 }
*/
kernel void misaligned(global int *data) {
    global int4 *own = (global int4 *)(data + 1) + get_global_id(0);
    int last = own->w; // error: misaligned-access: aligned to 16 bytes
    own->yz = last; // error: misaligned-access
}

typedef struct __attribute__((packed)) {
    char tag;
    int4 vector;
} Packed;

kernel void aligned_or_packed(global int *failed) {
    local int4 vectors[100];
    local Packed packed[100];
    size_t i = get_local_id(0);
    vectors[i].wy = (int2)(1, 2);
    packed[i].vector.wy = vectors[i].yw;
    CHECK(packed[i].vector.w == 2 && packed[i].vector.y == 1);
}
