// Two devices of one context, each with its own copy of a buffer. Runs the test that the first argument names.
// Each is a correct program. With a second argument, some leave out what makes them so.
#include "api/api.h"
#include <unistd.h>

enum { N = 1024, HALF = N / 2, BYTES = N * sizeof(cl_int), FREE_MEMORY_AMD = 0x4039 };

static int wrong;
static cl_device_id devices[2];
static cl_command_queue queues[2];
static cl_int result[N];

static const char *const SOURCE =
    "kernel void put(global int *data, int value) { data[get_global_id(0)] = value; }\n"
    "kernel void add(global int *data, int value) { data[get_global_id(0)] += value; }\n"
    "kernel void sign_of(global int *from, global int *to) {\n"
    "    if (from[get_global_id(0)] > 0) to[get_global_id(0)] = 1;\n"
    "}\n"
    "kernel void pass_on(global int *from, global int *to, global int *trouble) {\n"
    "    int value = from[get_global_id(0)];\n"
    "    if (value < 0) *trouble = 1;\n"
    "    to[get_global_id(0)] = value;\n"
    "}\n";

static void set_up_two(void) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL));
    context = clCreateContext(NULL, 2, devices, NULL, NULL, NULL);
    FOR(i, 2) device = devices[i], queues[i] = new_queue();
    queue = queues[0];
    owned.program = from_source(SOURCE);
    OK(clBuildProgram(owned.program, 0, NULL, "", NULL, NULL));
}

// Launches on a device, after an event unless that is NULL.
static void start(int on, cl_kernel k, size_t first, size_t count, cl_event after, cl_event *event) {
    OK(clEnqueueNDRangeKernel(queues[on], k, 1, &first, &count, NULL, after != NULL, after ? &after : NULL, event));
}

// Has each device put its own number, counting from 1, into its half.
static void put_half(int on, cl_mem data, cl_event after, cl_event *event) {
    cl_kernel put = kernel("put");
    cl_int value = on + 1;
    ARGS(put, data, value);
    start(on, put, on * HALF, HALF, after, event);
}

static void finish_both(void) {
    FOR(i, 2) OK(clFinish(queues[i]));
}

static cl_mem zeros(cl_mem_flags flags) {
    static cl_int none[N];
    return buffer(flags, BYTES, none);
}

// With no order, exactly one of the halves is lost.
static void check_halves(void) {
    int kept[2] = {result[0] != 0, result[HALF] != 0};
    FOR(i, N) REQUIRE(result[i] == (kept[i / HALF] ? i / HALF + 1 : 0));
    REQUIRE(kept[0] + kept[1] == (wrong ? 1 : 2));
}

static void download_and_check_halves(cl_mem data) {
    finish_both();
    download(data, BYTES, result);
    check_halves();
}

static void by_event(void) {
    cl_mem data = zeros(RW);
    cl_event first;
    put_half(0, data, NULL, &first);
    put_half(1, data, wrong ? NULL : first, NULL);
    download_and_check_halves(data);
    OK(clReleaseEvent(first));
}

static void by_finish(void) {
    cl_mem data = zeros(RW);
    put_half(0, data, NULL, NULL);
    // That the first has long ended makes no order.
    if (wrong) OK(clFlush(queues[0])), usleep(200000);
    else OK(clFinish(queues[0]));
    put_half(1, data, NULL, NULL);
    download_and_check_halves(data);
}

static void by_polling(void) {
    cl_mem data = zeros(RW);
    cl_event first;
    put_half(0, data, NULL, &first);
    while (event_status(first) != CL_COMPLETE) usleep(100);
    put_half(1, data, NULL, NULL);
    download_and_check_halves(data);
    OK(clReleaseEvent(first));
}

static void CL_CALLBACK open_gate(cl_event event, cl_int reached, void *gate) {
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void by_callback(void) {
    cl_mem data = zeros(RW);
    cl_event first, gate = clCreateUserEvent(context, NULL);
    put_half(1, data, gate, NULL);
    if (wrong) OK(clSetUserEventStatus(gate, CL_COMPLETE));
    put_half(0, data, NULL, &first);
    if (!wrong) OK(clSetEventCallback(first, CL_COMPLETE, open_gate, gate));
    download_and_check_halves(data);
    OK(clReleaseEvent(first));
    OK(clReleaseEvent(gate));
}

static void by_markers(void) {
    cl_mem data = zeros(RW);
    cl_event marker;
    put_half(0, data, NULL, NULL);
    OK(clEnqueueMarkerWithWaitList(queues[0], 0, NULL, &marker));
    if (!wrong) OK(clEnqueueBarrierWithWaitList(queues[1], 1, &marker, NULL));
    put_half(1, data, NULL, NULL);
    download_and_check_halves(data);
    OK(clReleaseEvent(marker));
}

static void uploads(void) {
    static cl_int halves[2][HALF];
    cl_mem data = zeros(RW);
    FOR(on, 2) FOR(i, HALF) halves[on][i] = on + 1;
    FOR(on, 2) OK(clEnqueueWriteBuffer(queues[on], data, !wrong, on * BYTES / 2, BYTES / 2, halves[on], NO_EVENTS));
    download_and_check_halves(data);
}

static void images(void) {
    static cl_int none[N];
    cl_image_format format = {CL_R, CL_SIGNED_INT32};
    cl_mem image = own(clCreateImage2D(context, RW | CL_MEM_COPY_HOST_PTR, &format, HALF, 2, 0, none, NULL));
    FOR(on, 2) {
        OK(clEnqueueFillImage(queues[on], image, (cl_int[4]){on + 1}, XYZ(0, on, 0), XYZ(HALF, 1, 1), NO_EVENTS));
        if (!wrong) OK(clFinish(queues[on]));
    }
    finish_both();
    OK(clEnqueueReadImage(queue, image, CL_TRUE, XYZ(0, 0, 0), XYZ(HALF, 2, 1), 0, 0, result, NO_EVENTS));
    check_halves();
}

static void sub_buffers(void) {
    cl_mem data = zeros(RW);
    cl_kernel put = kernel("put");
    FOR(on, 2) {
        // The wrong first part reaches into the second, though the kernel leaves those bytes alone.
        cl_buffer_region region = {on * BYTES / 2, wrong && on == 0 ? BYTES : BYTES / 2};
        cl_mem part = own(clCreateSubBuffer(data, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL));
        cl_int value = on + 1;
        ARGS(put, part, value);
        start(on, put, 0, HALF, NULL, NULL);
    }
    download_and_check_halves(data);
}

static void back_and_forth(void) {
    cl_mem data = ramp(RW, N);
    cl_kernel add = kernel("add");
    cl_int one = 1;
    ARGS(add, data, one);
    cl_event events[10];
    FOR(i, 10) start(i % 2, add, 0, N, i ? events[i - 1] : NULL, &events[i]);
    OK(clEnqueueReadBuffer(queues[0], data, CL_TRUE, 0, BYTES, result, 1, &events[9], NULL));
    FOR(i, N) REQUIRE(result[i] == i + 10);
    FOR(i, 10) OK(clReleaseEvent(events[i]));
}

// Both read one buffer at once, and both are given a flag that neither sets.
static void two_readers(void) {
    cl_mem from = ramp(RW, N), trouble = zeros(RW), to[2] = {buffer(RW, BYTES, NULL), buffer(RW, BYTES, NULL)};
    cl_kernel pass_on = kernel("pass_on");
    FOR(on, 2) ARGS(pass_on, from, to[on], trouble), start(on, pass_on, 0, N, NULL, NULL);
    finish_both();
    FOR(on, 2) {
        download(to[on], BYTES, result);
        FOR(i, N) REQUIRE(result[i] == i);
    }
}

static void maps(void) {
    cl_mem data = buffer(RW, BYTES, NULL);
    cl_int *mapped = clEnqueueMapBuffer(queues[0], data, CL_TRUE, CL_MAP_WRITE, 0, BYTES, NO_EVENTS, NULL);
    FOR(i, N) mapped[i] = i;
    cl_event unmapped, added;
    OK(clEnqueueUnmapMemObject(queues[0], data, mapped, 0, NULL, &unmapped));
    cl_kernel add = kernel("add");
    cl_int five = 5;
    ARGS(add, data, five);
    start(1, add, 0, N, unmapped, &added);
    mapped = clEnqueueMapBuffer(queues[0], data, CL_TRUE, CL_MAP_READ, 0, BYTES, 1, &added, NULL, NULL);
    FOR(i, N) REQUIRE(mapped[i] == i + 5);
    OK(clEnqueueUnmapMemObject(queues[0], data, mapped, NO_EVENTS));
    OK(clReleaseEvent(unmapped));
    OK(clReleaseEvent(added));
}

// Memory that stays in one place has no copies to lose.
static void in_one_place(void) {
    static _Alignas(4096) cl_int lent[N];
    cl_int *svm = clSVMAlloc(context, RW, BYTES, 0);
    cl_mem all[] = {
        own(clCreateBuffer(context, RW | CL_MEM_USE_HOST_PTR, BYTES, lent, NULL)),
        own(clCreateBuffer(context, RW | CL_MEM_USE_HOST_PTR, BYTES, svm, NULL)),
        zeros(RW | CL_MEM_ALLOC_HOST_PTR),
    };
    FOR(i, 3) {
        FOR(on, 2) put_half(on, all[i], NULL, NULL);
        download_and_check_halves(all[i]);
    }
    clSVMFree(context, svm);
}

static void branch_on_second(cl_mem data) {
    cl_kernel sign_of = kernel("sign_of");
    cl_mem signs = zeros(RW);
    ARGS(sign_of, data, signs);
    start(1, sign_of, 0, wrong ? N : HALF, NULL, NULL);
    finish_both();
}

static void undefined_bits_move(void) {
    cl_mem data = buffer(RW, BYTES, NULL);
    put_half(0, data, NULL, NULL);
    OK(clFinish(queues[0]));
    branch_on_second(data);
}

static void migration(void) {
    cl_mem data = ramp(RW, N);
    cl_mem_migration_flags flags = wrong ? CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED : 0;
    OK(clEnqueueMigrateMemObjects(queues[1], 1, &data, flags, NO_EVENTS));
    branch_on_second(data);
    OK(clEnqueueMigrateMemObjects(queues[0], 1, &data, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
    download(data, BYTES, result);
    FOR(i, N) REQUIRE(result[i] == (wrong ? 0 : i));
}

// Only the sub-buffer's own bytes become undefined.
static void migration_of_a_part(void) {
    cl_mem data = ramp(RW, N);
    cl_buffer_region region = {BYTES / 2, BYTES / 2};
    cl_mem part = own(clCreateSubBuffer(data, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL));
    OK(clEnqueueMigrateMemObjects(queues[1], 1, &part, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, NO_EVENTS));
    branch_on_second(data);
}

static size_t free_kib(int on) {
    size_t kib[2];
    OK(clGetDeviceInfo(devices[on], FREE_MEMORY_AMD, sizeof kib, kib, NULL));
    return kib[0];
}

static void room(void) {
    size_t all = free_kib(0);
    cl_mem data = clCreateBuffer(context, RW, 1024 << 10, NULL, NULL);
    OK(clEnqueueMigrateMemObjects(queues[1], 1, &data, 0, NO_EVENTS));
    finish_both();
    REQUIRE(free_kib(0) == all && free_kib(1) == all - 1024);
    put_half(0, data, NULL, NULL);
    finish_both();
    REQUIRE(free_kib(0) == all - 1024 && free_kib(1) == all - 1024);
    OK(clReleaseMemObject(data));
    REQUIRE(free_kib(0) == all && free_kib(1) == all);
}

#define TEST_ON_TWO(name) \
    if (!strcmp(argv[1], #name)) return set_up_two(), name(), done()

int main(int argc, char **argv) {
    wrong = argc > 2;
    TEST_ON_TWO(by_event);
    TEST_ON_TWO(by_finish);
    TEST_ON_TWO(by_polling);
    TEST_ON_TWO(by_callback);
    TEST_ON_TWO(by_markers);
    TEST_ON_TWO(uploads);
    TEST_ON_TWO(images);
    TEST_ON_TWO(sub_buffers);
    TEST_ON_TWO(back_and_forth);
    TEST_ON_TWO(two_readers);
    TEST_ON_TWO(maps);
    TEST_ON_TWO(in_one_place);
    TEST_ON_TWO(undefined_bits_move);
    TEST_ON_TWO(migration);
    TEST_ON_TWO(migration_of_a_part);
    TEST_ON_TWO(room);
    return 2;
}
