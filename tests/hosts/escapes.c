// escapes STEP...: takes the steps in order. Most are ways in which a program keeps its kernel from being checked.
#include "case.h"
#include <sys/wait.h>
#include <unistd.h>

static cl_int host[64];

static void run_kernel(cl_uint waits, const cl_event *events) {
    cl_mem data = ramp(RW, 64);
    cl_kernel k = kernel("twice");
    ARGS(k, data);
    REQUIRE(clEnqueueNDRangeKernel(queue, k, 1, NULL, &(size_t){64}, NULL, waits, events, NULL) == CL_SUCCESS);
}

static void fail_to_build(const char *source, const char *options) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    REQUIRE(clBuildProgram(program, 1, &device, options, NULL, NULL) != CL_SUCCESS);
    clReleaseProgram(program);
}

static void ask_for_a_cpu(void) {
    cl_platform_id platform;
    cl_device_id cpu;
    clGetPlatformIDs(1, &platform, NULL);
    REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &cpu, NULL) == CL_DEVICE_NOT_FOUND);
}

// Leaves the queue blocked, with a launch in it.
static cl_event hold_a_launch(int after_a_write) {
    cl_event gate = clCreateUserEvent(context, NULL);
    if (after_a_write) clEnqueueWriteBuffer(queue, ramp(RW, 64), CL_FALSE, 0, sizeof host, host, 1, &gate, NULL);
    run_kernel(1, &gate);
    return gate;
}

static void delegate(const char *program) {
    if (!fork()) execl(program, program, "launch", NULL);
    wait(NULL);
}

static cl_event gate;

// It runs within `exit`, before the driver's own handler.
static void open_gate(void) { clSetUserEventStatus(gate, CL_COMPLETE); }

int main(int argc, char **argv) {
    setup();
    for (char **step = argv + 1; *step; step++) {
        if (!strcmp(*step, "launch")) run_kernel(0, NULL);
        if (!strcmp(*step, "no-build")) fail_to_build("kernel void k(void) { absent = 1; }", "");
        if (!strcmp(*step, "bad-option")) fail_to_build("kernel void k(void) {}", "-no-such-option");
        if (!strcmp(*step, "cpu")) ask_for_a_cpu();
        if (!strcmp(*step, "hold")) gate = hold_a_launch(0);
        if (!strcmp(*step, "cancel")) clSetUserEventStatus(gate, -1), clReleaseEvent(gate), clFinish(queue);
        if (!strcmp(*step, "exit")) exit(0);
        if (!strcmp(*step, "_exit")) _exit(0);
        if (!strcmp(*step, "linger")) sleep(1);
        if (!strcmp(*step, "fork") && fork()) return wait(NULL), done();
        if (!strcmp(*step, "delegate")) delegate(argv[0]);
        if (!strcmp(*step, "hold-until-exit")) gate = hold_a_launch(1), atexit(open_gate);
    }
    return done();
}
