// Unified shared memory: what it does, what it refuses, and mistakes that must be findings.
#include "api.h"
#include <CL/cl_ext.h>

static cl_platform_id platform_of_device(void) {
    cl_platform_id own;
    OK(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof own, &own, NULL));
    return own;
}

#define USM(name) \
    ((__typeof__(&cl##name##INTEL))clGetExtensionFunctionAddressForPlatform(platform_of_device(), "cl" #name "INTEL"))
#define COUNT 64
#define BYTES (COUNT * sizeof(int))

static const char *ADD = "kernel void k(global const int *in, global int *out) {\n"
                         "    out[get_global_id(0)] = in[get_global_id(0)] + 1;\n}";
static const char *ADD_IN_STRUCT = "typedef struct { global int *in, *out; } Pair;\n"
                                   "kernel void k(Pair p) { p.out[get_global_id(0)] = p.in[get_global_id(0)] + 1; }";

static int *on_device(size_t size) { return USM(DeviceMemAlloc)(context, device, NULL, size, 0, &status); }
static int *on_host(size_t size) { return USM(HostMemAlloc)(context, NULL, size, 0, &status); }
static int *in_both(size_t size) { return USM(SharedMemAlloc)(context, device, NULL, size, 0, &status); }
static void discard(void *block) { OK(USM(MemBlockingFree)(context, block)); }
static cl_int copy(void *to, void *from, size_t size) { return USM(EnqueueMemcpy)(queue, CL_TRUE, to, from, size, NO_EVENTS); }
static void fill(int *block, int value) { OK(USM(EnqueueMemFill)(queue, block, &value, 4, BYTES, NO_EVENTS)); }
static void start(cl_kernel k) { OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, XYZ(COUNT, 1, 1), NULL, NO_EVENTS)); }

static void add(cl_kernel k, int *in, int *out) {
    OK(USM(SetKernelArgMemPointer)(k, 0, in));
    OK(USM(SetKernelArgMemPointer)(k, 1, out));
    start(k);
}

static void permit_all(cl_kernel k) {
    for (cl_uint name = CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL; name < CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL; name++)
        OK(clSetKernelExecInfo(k, name, sizeof(cl_bool), &(cl_bool){CL_TRUE}));
}

static cl_ulong ask(void *pointer, cl_uint name) {
    cl_ulong answer = 0;
    OK(USM(GetMemAllocInfo)(context, pointer, name, sizeof answer, &answer, NULL));
    return answer;
}

static void commands(void) {
    int *card = on_device(BYTES), *host = on_host(BYTES), *shared = in_both(BYTES), plain[COUNT];
    cl_kernel k = kernel_of(ADD, NULL);
    fill(card, 4);
    OK(USM(EnqueueMemset)(queue, card, 1, 4, NO_EVENTS));
    add(k, card, shared);
    OK(USM(EnqueueMigrateMem)(queue, shared, BYTES, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
    OK(USM(EnqueueMemAdvise)(queue, shared, BYTES, 0, NO_EVENTS));
    OK(clFinish(queue));
    REQUIRE(shared[0] == 0x01010102 && shared[1] == 5);
    shared[2] = 40;
    add(k, shared, host);
    OK(copy(card, host, BYTES));
    OK(copy(plain, card, BYTES));
    REQUIRE(host[2] == 41 && !memcmp(plain, host, BYTES));
    add(k, card, host);
    // It waits for the launch.
    discard(card);
    REQUIRE(host[2] == 42);
    discard(host);
    OK(USM(MemFree)(context, shared));
    OK(USM(MemFree)(context, NULL));
}

static void with_buffers(void) {
    int *card = on_device(BYTES), plain[COUNT];
    cl_mem object = clCreateBuffer(context, RW, BYTES, NULL, &status);
    fill(card, 6);
    OK(clEnqueueWriteBuffer(queue, object, CL_FALSE, 0, BYTES, card, NO_EVENTS));
    fill(card, 7);
    OK(clEnqueueReadBuffer(queue, object, CL_FALSE, 0, 4, card + 1, NO_EVENTS));
    OK(copy(plain, card, BYTES));
    REQUIRE(plain[0] == 7 && plain[1] == 6 && plain[2] == 7);
    OK(clReleaseMemObject(object));
    discard(card);
}

// A pointer may lie outside its block, or in none, as long as the kernel stays inside.
static void odd_pointers(void) {
    int *shared = in_both(BYTES), plain;
    cl_kernel k = kernel_of("kernel void k(global int *unused, global int *from_one) {\n"
                            "    from_one[get_global_id(0) + 1] = unused ? 8 : *unused;\n}", NULL);
    add(k, &plain, shared - 1);
    OK(clFinish(queue));
    REQUIRE(shared[0] == 8 && shared[COUNT - 1] == 8);
    discard(shared);
}

static void through_struct(int permits, int is_early) {
    int *pair[] = {on_device(BYTES), in_both(BYTES)}, *others[50];
    for (int i = 0; i < 50; i++) others[i] = on_device(4);
    cl_kernel k = kernel_of(ADD_IN_STRUCT, "-cl-std=CL2.0");
    if (permits) permit_all(k);
    else OK(clSetKernelExecInfo(k, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, sizeof(void *), &pair[1]));
    fill(pair[0], 2);
    OK(clSetKernelArg(k, 0, sizeof pair, pair));
    start(k);
    if (is_early) pair[1][5] = 7;
    OK(clFinish(queue));
    REQUIRE(pair[1][COUNT - 1] == 3);
    for (int i = 0; i < 50; i++) discard(others[i]);
    discard(pair[0]), discard(pair[1]);
}

static void indirect(void) { through_struct(1, 0); }
static void undeclared(void) { through_struct(0, 0); }
static void member_changed_early(void) { through_struct(1, 1); }

static void queries(void) {
    cl_mem_properties_intel placed[] = {CL_MEM_ALLOC_FLAGS_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL, 0};
    int *card = on_device(BYTES), *host = on_host(8), *shared = USM(SharedMemAlloc)(context, NULL, placed, 8, 128, NULL);
    REQUIRE(ask(card + 9, CL_MEM_ALLOC_TYPE_INTEL) == CL_MEM_TYPE_DEVICE_INTEL);
    REQUIRE(ask(card + 9, CL_MEM_ALLOC_BASE_PTR_INTEL) == (size_t)card && ask(card, CL_MEM_ALLOC_SIZE_INTEL) == BYTES);
    REQUIRE(ask(card, CL_MEM_ALLOC_DEVICE_INTEL) == (size_t)device && !ask(shared, CL_MEM_ALLOC_DEVICE_INTEL));
    REQUIRE(ask(host, CL_MEM_ALLOC_TYPE_INTEL) == CL_MEM_TYPE_HOST_INTEL);
    REQUIRE(ask(shared, CL_MEM_ALLOC_TYPE_INTEL) == CL_MEM_TYPE_SHARED_INTEL);
    REQUIRE(ask(shared, CL_MEM_ALLOC_FLAGS_INTEL) == placed[1]);
    REQUIRE(ask(card + COUNT, CL_MEM_ALLOC_TYPE_INTEL) == CL_MEM_TYPE_UNKNOWN_INTEL && !ask(&status, CL_MEM_ALLOC_SIZE_INTEL));
    discard(card), discard(host), discard(shared);
    REQUIRE(ask(card, CL_MEM_ALLOC_TYPE_INTEL) == CL_MEM_TYPE_UNKNOWN_INTEL);
}

static void refusals(void) {
    cl_mem_properties_intel placed[] = {CL_MEM_ALLOC_FLAGS_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL, 0};
    int plain[4];
    REFUSED(CL_INVALID_BUFFER_SIZE, on_device(0));
    REFUSED(CL_INVALID_BUFFER_SIZE, on_host((size_t)1 << 50));
    REFUSED(CL_INVALID_DEVICE, USM(DeviceMemAlloc)(context, NULL, NULL, 8, 0, &status));
    REFUSED(CL_INVALID_VALUE, USM(HostMemAlloc)(context, NULL, 8, 3, &status));
    REFUSED(CL_INVALID_PROPERTY, USM(HostMemAlloc)(context, placed, 8, 0, &status));
    int *card = on_device(BYTES);
    FAILS(CL_INVALID_VALUE, USM(MemFree)(context, card + 1));
    FAILS(CL_MEM_COPY_OVERLAP, copy(card + 1, card, 8));
    FAILS(CL_INVALID_VALUE, USM(EnqueueMemFill)(queue, card, plain, 3, 6, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, USM(EnqueueMemset)(queue, plain, 0, 4, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, card, 4, NO_EVENTS));
    discard(card);
}

// The other extension that SYCL's runtime asks for.
static void sub_group_size(void) {
    size_t sizes[2], bytes;
    OK(clGetDeviceInfo(device, CL_DEVICE_SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes, &bytes));
    REQUIRE(bytes == sizeof *sizes && sizes[0] == 64);
    cl_kernel k = kernel_of("__attribute__((intel_reqd_sub_group_size(64))) kernel void k() {}\n"
                            "#ifdef cl_intel_required_subgroup_size\n#error\n#endif", NULL);
    OK(clGetKernelSubGroupInfo(k, device, CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, 0, NULL, bytes, &sizes[1], NULL));
    REQUIRE(sizes[1] == 64);
}

static void unsupported(void) { REFUSED(CL_INVALID_OPERATION, on_device(8)); }
static void leak(void) { REQUIRE(on_device(8)); }

static void overrun(void) {
    int *card = on_device(BYTES), plain[COUNT] = {0};
    FAILS(CL_INVALID_VALUE, copy(card + 1, plain, BYTES));
    discard(card);
}

static void undefined(void) {
    int *card = on_device(BYTES), *shared = in_both(BYTES);
    add(kernel_of(ADD, NULL), card, shared);
    discard(card), discard(shared);
}

static void host_touches_device(void) {
    volatile int *card = on_device(BYTES);
    card[3] = 1;
    discard((int *)card);
}

static void host_touches_freed(void) {
    volatile int *shared = in_both(BYTES);
    shared[3] = 1;
    discard((int *)shared);
    REQUIRE(shared[3] == 0);
}

static void command_on_freed(void) {
    int *card = on_device(BYTES), plain[COUNT];
    discard(card);
    FAILS(CL_INVALID_VALUE, copy(plain, card, BYTES));
    FAILS(CL_INVALID_VALUE, USM(MemFree)(context, card));
}

static void kernel_on_freed(void) {
    int *card = on_device(BYTES), *shared = in_both(BYTES);
    discard(card);
    add(kernel_of(ADD, NULL), shared, card);
    discard(shared);
}

static void kernel_on_plain(void) {
    int *shared = in_both(BYTES), plain[COUNT] = {0};
    add(kernel_of(ADD, NULL), shared, plain);
    discard(shared);
    REQUIRE(plain[0] == 0);
}

static void freed_early(void) {
    int *card = on_device(BYTES);
    fill(card, 1);
    OK(USM(MemFree)(context, card));
    OK(clFinish(queue));
}

static void changed_early(void) {
    int *shared = in_both(BYTES), *card = on_device(BYTES);
    add(kernel_of(ADD, NULL), shared, card);
    shared[5] = 1;
    discard(card), discard(shared);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    TEST(commands);
    TEST(with_buffers);
    TEST(odd_pointers);
    TEST(indirect);
    TEST(undeclared);
    TEST(queries);
    TEST(refusals);
    TEST(sub_group_size);
    TEST(unsupported);
    TEST(leak);
    TEST(overrun);
    TEST(undefined);
    TEST(host_touches_device);
    TEST(host_touches_freed);
    TEST(command_on_freed);
    TEST(kernel_on_freed);
    TEST(kernel_on_plain);
    TEST(freed_early);
    TEST(changed_early);
    TEST(member_changed_early);
    return 3;
}
