// options: -cl-std=CL2.0

/* launch
kernel = "fenced"
global = 128
local = 128
args.image = { size = [128, 2], format = ["CL_R", "CL_SIGNED_INT32"], fill = 0 }
*/
kernel void fenced(read_write image2d_t image) {
    int l = get_local_id(0);
    write_imagei(image, (int2)(l, 0), l);
    atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
    int4 own = read_imagei(image, (int2)(l, 0));
    work_group_barrier(CLK_IMAGE_MEM_FENCE);
    write_imagei(image, (int2)(l, 1), own + read_imagei(image, (int2)(127 - l, 0)));
}

/* launch
kernel = "own_write"
global = 128
local = 128
args.image = { size = [128, 2], format = ["CL_R", "CL_SIGNED_INT32"], fill = 0 }
*/
kernel void own_write(read_write image2d_t image) {
    int l = get_local_id(0);
    write_imagei(image, (int2)(l, 0), l); // error: data-race: own-image-write
    if (l % 32 == 0) atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
    write_imagei(image, (int2)(l, 1), read_imagei(image, (int2)(l, 0)));
}

/* launch
kernel = "barrier_for_buffers"
global = 128
local = 128
args.image = { size = [128, 2], format = ["CL_R", "CL_SIGNED_INT32"], fill = 0 }
*/
kernel void barrier_for_buffers(read_write image2d_t image) {
    int l = get_local_id(0);
    write_imagei(image, (int2)(l, 0), l); // error: data-race: this has no CLK_IMAGE_MEM_FENCE
    work_group_barrier(CLK_GLOBAL_MEM_FENCE);
    write_imagei(image, (int2)(l, 1), read_imagei(image, (int2)(127 - l, 0)));
}
