// Mappings that are filled in part, SVM blocks, and objects on the program's own memory.
#include "twins.h"

static cl_int *map(cl_mem memory, cl_map_flags flags, size_t offset, size_t size) {
    return clEnqueueMapBuffer(queue, memory, CL_TRUE, flags, offset, size, NO_EVENTS, NULL);
}

static void unmap(cl_mem memory, void *view) {
    OK(clEnqueueUnmapMemObject(queue, memory, view, NO_EVENTS));
}

static void use(cl_mem data, int count) {
    static cl_int result[4 * N];
    launch(increment(data), count, 64);
    download(data, 4 * count, result);
}

static void short_mapping(void) {
    cl_mem data = buffer(RW, 256, NULL);
    cl_int *view = map(data, CL_MAP_WRITE, 0, 256);
    memset(view, 0, wrong ? 64 : 256);
    unmap(data, view);
    use(data, 64);
}

static void one_short(void) {
    cl_mem data = buffer(RW | CL_MEM_ALLOC_HOST_PTR, 4 * BYTES, NULL);
    cl_int *view = map(data, CL_MAP_WRITE_INVALIDATE_REGION, 0, 4 * BYTES);
    FOR(i, 4 * N - wrong) view[i] = i;
    unmap(data, view);
    use(data, 4 * N);
}

// CL_MAP_WRITE keeps what the buffer has.
static void invalidated(void) {
    cl_mem data = ramp(RW, 64);
    cl_int *view = map(data, wrong ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_WRITE, 0, 256);
    view[3] = 0;
    unmap(data, view);
    use(data, 64);
}

// The size of the mapping counts elements.
static void beyond_a_mapping(void) {
    cl_mem data = ramp(RW, 128);
    cl_int *view = map(data, CL_MAP_WRITE, 0, wrong ? 64 : 256);
    FOR(i, 64) view[i] = -1;
    OK(clEnqueueFillBuffer(queue, data, &(cl_int){1}, 4, 256, 256, NO_EVENTS));
    unmap(data, view);
}

// Some of the lone bytes are the ones that the mapping started with.
static void lone_bytes(void) {
    struct { cl_float weight; cl_uchar kind; } *view;
    static cl_int kinds[N];
    cl_mem data = buffer(RO, N * sizeof *view, NULL), out = buffer(WO, BYTES, NULL);
    view = (void *)map(data, CL_MAP_WRITE, 0, N * sizeof *view);
    FOR(i, wrong ? N / 2 : N) view[i].weight = i, view[i].kind = 0xa0;
    unmap(data, view);
    cl_kernel k = kernel_of("kernel void k(global uchar8 *data, global int *out) {"
                            "    out[get_global_id(0)] = data[get_global_id(0)].s4 + 1; }", "");
    ARGS(k, data, out);
    launch(k, N, 64);
    download(out, BYTES, kinds);
    FOR(i, N) REQUIRE(wrong || kinds[i] == 0xa1);
}

static void filled_in_turns(void) {
    cl_mem data = buffer(RW, 512, NULL);
    cl_int *low = map(data, CL_MAP_WRITE, 0, 256), *high = map(data, CL_MAP_WRITE_INVALIDATE_REGION, 256, 256);
    memset(low, 1, 128);
    unmap(data, low);
    low = map(data, CL_MAP_WRITE, 0, 256);
    memset(low + 32, 1, 128);
    start_read(ramp(RW, 64), 256, high, NULL);
    unmap(data, high);
    unmap(data, low);
    use(data, 128);
}

static cl_int *block(cl_svm_mem_flags flags) {
    return clSVMAlloc(context, RW | flags, BYTES, 0);
}

static void freed_under_a_kernel(void) {
    cl_int *data = block(0), *other = block(0);
    cl_kernel k = kernel_of("kernel void k(global int *data) { data[get_global_id(0)] = 1; }", "");
    OK(clSetKernelArgSVMPointer(k, 0, data + 64));
    launch(k, 64, 64);
    clSVMFree(context, other);
    let_run();
    clSVMFree(context, data);
}

static void freed_after_a_needless_unmap(void) {
    cl_int *data = block(CL_MEM_SVM_FINE_GRAIN_BUFFER);
    OK(clEnqueueSVMUnmap(queue, data, NO_EVENTS));
    finish_if_right();
    clSVMFree(context, data);
}

static void freed_by_a_command(void) {
    void *data = block(0);
    OK(clEnqueueSVMMemFill(queue, data, &(cl_int){1}, 4, BYTES, NO_EVENTS));
    OK(clEnqueueSVMFree(wrong ? new_queue() : queue, 1, &data, NULL, NULL, NO_EVENTS));
}

// A second list replaces the first. A block that the kernel never reaches need not be on it.
static void listed_in_two_calls(void) {
    cl_int **table = (cl_int **)block(CL_MEM_SVM_FINE_GRAIN_BUFFER), *unused = block(0);
    table[0] = block(0), table[1] = block(0) + 5;
    cl_kernel k = kernel_of("typedef struct { global int *to[2]; } Table;\n"
                            "kernel void k(global Table *table) { *table->to[get_global_id(0)] = 1; }", "-cl-std=CL2.0");
    OK(clSetKernelArgSVMPointer(k, 0, table));
    OK(clSetKernelExecInfo(k, CL_KERNEL_EXEC_INFO_SVM_PTRS, 2 * sizeof *table, table));
    if (wrong) OK(clSetKernelExecInfo(k, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof *table, table + 1));
    launch(k, 2, 2);
    clSVMFree(context, unused);
}

static cl_int array[N];

static cl_mem on_array(int first, int count) {
    return own(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4 * count, array + first, NULL));
}

static void copy(cl_mem from, cl_mem to) {
    cl_kernel k = kernel_of("kernel void k(global int *from, global int *to) { to[get_global_id(0)] = from[0]; }", "");
    ARGS(k, from, to);
    launch(k, 1, 1);
}

static void overlapping_parts(void) {
    copy(on_array(0, 64 + wrong), on_array(64, 64));
}

static void only_read(void) {
    cl_mem first = on_array(0, 64), second = on_array(0, 64), other = ramp(RW, 64);
    OK(clEnqueueCopyBuffer(queue, first, other, 0, 0, 256, NO_EVENTS));
    OK(clEnqueueCopyBuffer(queue, wrong ? other : second, wrong ? second : other, 0, 0, 256, NO_EVENTS));
}

static void one_after_the_other(void) {
    cl_int result[64];
    cl_mem old = on_array(0, 64);
    launch(increment(old), 64, 64);
    download(old, 256, array);
    download(on_array(0, 64), 256, result);
    if (wrong) OK(clEnqueueWriteBuffer(queue, old, CL_TRUE, 0, 256, result, NO_EVENTS));
}

// Their rows lie between each other's.
static void tiles(void) {
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 4, .image_row_pitch = 256};
    cl_mem images[2];
    FOR(i, 2) images[i] = own(clCreateImage(context, CL_MEM_USE_HOST_PTR, &(cl_image_format){CL_R, CL_FLOAT}, &shape,
                                            array + i * (16 - wrong), NULL));
    OK(clEnqueueCopyImage(queue, images[0], images[1], XYZ(0, 0, 0), XYZ(0, 0, 0), XYZ(16, 4, 1), NO_EVENTS));
}

int main(int argc, char **argv) {
    wrong = argc > 2;
    TEST(short_mapping);
    TEST(one_short);
    TEST(invalidated);
    TEST(lone_bytes);
    TEST(beyond_a_mapping);
    TEST(filled_in_turns);
    TEST(freed_under_a_kernel);
    TEST(freed_after_a_needless_unmap);
    TEST(freed_by_a_command);
    TEST(listed_in_two_calls);
    TEST(overlapping_parts);
    TEST(only_read);
    TEST(one_after_the_other);
    TEST(tiles);
    return 3;
}
