// Arithmetic stays arithmetic when it is compiled to shifts and masks.
/* launch
kernel = "scaled"
global = 4
args.in = { count = 4 }
args.out = { count = 20 }
*/
kernel void scaled(global const uint *in, global uint *out) {
    uint i = get_global_id(0);
    out[i] = 2 * in[i]; // error: uninitialized: computed from undefined bits
    out[i + 4] = in[i] / 4; // error: uninitialized: computed from undefined bits
    out[i + 8] = in[i] % 8; // warning: uninitialized: stores an undefined value
    out[i + 12] = ((global const uchar *)in)[i]; // warning: uninitialized: stores an undefined value
}

// What was computed stays so on its way through local memory.
/* launch
kernel = "staged"
global = 4
args.out = { count = 8 }
*/
kernel void staged(global float4 *out) {
    local float4 sums[4];
    int l = get_local_id(0);
    sums[l] += l;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[l] = sums[3 - l]; // error: uninitialized: computed from undefined bits
    event_t event = async_work_group_copy(out + 4, sums, 4, 0); // error: uninitialized: this copy stores
    wait_group_events(1, &event);
}

/* launch
kernel = "never_cleared"
global = 4
args.bitmap = { count = 1 }
args.pairs = { count = 8 }
args.out = { count = 4 }
*/
kernel void never_cleared(global uint *bitmap, global int2 *pairs, global uint *out) {
    uint i = get_global_id(0), flags;
    out[i] = flags | 1u << i; // warning: uninitialized: `flags` is declared here
    atomic_or(bitmap, 1u << i); // warning: uninitialized: which was never written
    pairs[i] = pairs[i + 4]; // warning: uninitialized: stores an undefined value
}

// Setting some fields of a word is no use of the others.
/* launch
kernel = "fields"
global = 4
args.words = { count = 4 }
args.out = { count = 4 }
*/
kernel void fields(global uint *words, global uint *out) {
    uint i = get_global_id(0);
    words[i] &= ~1u;
    words[i] = (words[i] & ~(15u << 4 * i)) | 3u << 4 * i;
    uchar4 pixel;
    pixel.xyz = (uchar3)(i);
    out[i] = as_uint(pixel);
}

/* launch
kernel = "texels"
global = 4
args.colour = { size = [4, 2], format = ["CL_RGBA", "CL_FLOAT"] }
args.grey = { size = [4, 2], format = ["CL_R", "CL_FLOAT"] }
*/
kernel void texels(write_only image2d_t colour, write_only image2d_t grey) {
    int x = get_global_id(0);
    float4 texel; // error: uninitialized: `texel` is declared here
    texel.x = x;
    write_imagef(colour, (int2)(x, 0), texel);
    write_imagef(grey, (int2)(x, 0), texel + 1);
    write_imagef(colour, (int2)(x, 1), texel + 1); // error: uninitialized: as a texel
    write_imageui(grey, (int2)(x, 1), (uint4)(x)); // warning: access-mode: its format gives floats
}

/* launch
kernel = "printed"
global = 1
args.in = { count = 1 }
*/
// prints: got
kernel void printed(global const int *in) {
    printf("got%.0d\n", in[0] & 0); // Masked, so silent.
    printf("", in[0]); // error: uninitialized: an argument of printf
}
