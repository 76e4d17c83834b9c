// Invalid calls, dead handles and leaks.
#include "api.h"

static void misaligned(void) {
    cl_buffer_region region = {8, 16};
    REFUSED(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer(ramp(RW, 256), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
}

// Nine faults.
static void invalid(void) {
    cl_mem memory = ramp(CL_MEM_HOST_READ_ONLY, 16);
    cl_int host[17];
    FAILS(CL_INVALID_VALUE, clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof host, host, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, clEnqueueReadBuffer(queue, memory, CL_TRUE, -1, 2, host, NO_EVENTS));
    FAILS(CL_INVALID_OPERATION, clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, 4, host, NO_EVENTS));
    FAILS(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer(queue, memory, memory, 0, 4, 8, NO_EVENTS));
    FAILS(CL_INVALID_MEM_OBJECT, clEnqueueCopyBuffer(queue, memory, (cl_mem)1, 0, 0, 8, NO_EVENTS));
    FAILS(CL_INVALID_MEM_OBJECT, clRetainMemObject((cl_mem)queue));
    REFUSED(CL_INVALID_OPERATION, clCreatePipe(context, 0, 4, 4, NULL, &status));
    FAILS(CL_INVALID_MEM_OBJECT, clGetPipeInfo(memory, CL_PIPE_PACKET_SIZE, 4, host, NULL));
    FAILS(CL_INVALID_SAMPLER, clSetKernelArg(kernel_of("kernel void k(sampler_t s) {}", ""), 0, sizeof(cl_sampler), NULL));
}

static void default_platform(void) {
    cl_device_id first;
    OK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 1, &first, NULL));
    REQUIRE(first == device);
}

static void probing(void) {
    cl_ulong value;
    FAILS(CL_INVALID_VALUE, clGetDeviceInfo(device, 0x7777, sizeof value, &value, NULL));
    FAILS(CL_INVALID_VALUE, clGetDeviceInfo(device, CL_DEVICE_NAME, 1, &value, NULL));
    REFUSED(CL_DEVICE_NOT_FOUND, clCreateContextFromType(NULL, CL_DEVICE_TYPE_CPU, NULL, NULL, &status));
    const unsigned char *stale = (const unsigned char *)"stale";
    REFUSED(CL_INVALID_BINARY, clCreateProgramWithBinary(context, 1, &device, &(size_t){5}, &stale, NULL, &status));
    owned.program = from_source("kernel void k(");
    FAILS(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(owned.program, 0, NULL, "", NULL, NULL));
    FAILS(CL_INVALID_BUILD_OPTIONS, clBuildProgram(owned.program, 0, NULL, "-cl-nv-verbose", NULL, NULL));
    // A program that then gives up has not been checked.
    OK(clReleaseProgram(owned.program));
    owned.program = NULL;
    launch(kernel_of("kernel void k(void) {}", ""), 1, 1);
}

// Two faults. New objects must not take the dead one's handle.
static void dead(void) {
    cl_mem memory = clCreateBuffer(context, RW, 4, NULL, NULL);
    OK(clReleaseMemObject(memory));
    FOR(i, 1000) OK(clReleaseMemObject(clCreateBuffer(context, RW, 4, NULL, NULL)));
    buffer(RW, 4, NULL);
    FAILS(CL_INVALID_MEM_OBJECT, clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, 4, &status, NO_EVENTS));
    FAILS(CL_INVALID_MEM_OBJECT, clReleaseMemObject(memory));
}

static cl_mem released_late;

__attribute__((destructor)) static void release_late(void) {
    if (released_late) OK(clReleaseMemObject(released_late));
}

// Only the events leak.
static void leaks(void) {
    released_late = clCreateBuffer(context, RW, 4, NULL, NULL);
    FOR(i, 5) REQUIRE(clCreateUserEvent(context, NULL));
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    TEST(misaligned);
    TEST(invalid);
    TEST(default_platform);
    TEST(probing);
    TEST(dead);
    TEST(leaks);
    return 3;
}
