// Changes a buffer with a native kernel, and enqueues a command buffer. A trace can hold neither.
#define TRAP
#include "case.h"

// Older headers lack these.
typedef void *Create(cl_uint, const cl_command_queue *, const void *, cl_int *);
typedef cl_int Finalize(void *), Enqueue(cl_uint, cl_command_queue *, void *, cl_uint, const cl_event *, cl_event *);

static void *extension(const char *name) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    REQUIRE(function);
    return function;
}

static void CL_CALLBACK set_to_42(void *arguments) { **(cl_int **)arguments = 42; }

int main(void) {
    cl_int value = 0;
    setup();
    cl_mem cell = buffer(RW, sizeof value, &value), argument = cell;
    const void *place = &argument;
    OK(clEnqueueNativeKernel(queue, set_to_42, &argument, sizeof argument, 1, &cell, &place, 0, NULL, NULL));
    download(cell, sizeof value, &value);
    REQUIRE(value == 42);

    void *commands = ((Create *)extension("clCreateCommandBufferKHR"))(1, &queue, NULL, NULL);
    OK(((Finalize *)extension("clFinalizeCommandBufferKHR"))(commands));
    OK(((Enqueue *)extension("clEnqueueCommandBufferKHR"))(0, NULL, commands, 0, NULL, NULL));
    download(cell, sizeof value, &value);
    OK(((Finalize *)extension("clReleaseCommandBufferKHR"))(commands));
    return done();
}
