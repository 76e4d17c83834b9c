// Two devices each write their own part of one new buffer, and the second finishes while the first still runs.
#define TRAP
#include "case.h"
#include <malloc.h>

enum { SLOW_ITEMS = 64, BLOCKS = 1000, BLOCK_BYTES = 4000 };

static cl_mem part(cl_mem whole, size_t origin, size_t size) {
    return own(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){origin, size}, NULL));
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    size_t size = atol(argv[1]), slow_size = SLOW_ITEMS * sizeof(cl_int);
    // So that this thread is given whatever the driver's threads free.
    mallopt(M_ARENA_MAX, 1);
    cl_platform_id platform;
    cl_device_id devices[2];
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL));
    context = clCreateContext(NULL, 2, devices, NULL, NULL, NULL);
    cl_command_queue queues[2];
    FOR(i, 2) device = devices[i], queues[i] = new_queue();
    const char *source = "kernel void k(global int *a, int rounds) {"
                         "    for (int r = 0; r <= rounds; r++) a[get_global_id(0)] = r;"
                         "}";
    owned.program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(owned.program, 0, NULL, "", NULL, NULL));
    cl_kernel k = kernel("k");
    cl_mem whole = buffer(RW, size, NULL);
    cl_mem slow = part(whole, 0, slow_size), quick = part(whole, slow_size, size - slow_size);

    cl_int rounds = 3000000, none = 0;
    cl_event running;
    size_t items = SLOW_ITEMS;
    ARGS(k, slow, rounds);
    OK(clEnqueueNDRangeKernel(queues[0], k, 1, NULL, &items, &items, 0, NULL, &running));
    OK(clFlush(queues[0]));
    cl_int status = CL_QUEUED;
    while (status > CL_RUNNING) OK(clGetEventInfo(running, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &status, NULL));
    queue = queues[1];
    ARGS(k, quick, none);
    // Again and again, as the slow launch must have begun to write.
    FOR(i, 20) launch(k, (size - slow_size) / sizeof(cl_int), SLOW_ITEMS), OK(clFinish(queue));

    static char *blocks[BLOCKS];
    FOR(i, BLOCKS) blocks[i] = calloc(1, BLOCK_BYTES);
    OK(clFinish(queues[0]));
    FOR(i, BLOCKS) FOR(j, BLOCK_BYTES) REQUIRE(blocks[i][j] == 0);
    cl_int *result = malloc(size);
    download(whole, size, result);
    FOR(i, size / sizeof *result) REQUIRE(result[i] == (i < SLOW_ITEMS ? rounds : 0));
    OK(clReleaseEvent(running));
    return done();
}
