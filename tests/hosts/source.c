// source FILE: builds the file, runs its `k(global int *p, int x)` once with x = 1, and prints p[0].
// If a call fails, it prints the build log and the code instead. All this happens on a thread with a 64 KiB stack.
#include "case.h"
#include <pthread.h>

static char text[8 << 20], build_log[1 << 16];

static cl_int launch_once(cl_program program, cl_int *result) {
    cl_int x = 1;
    cl_mem p = buffer(RW, sizeof *result, result);
    cl_kernel k = owned.kernel[owned.kernels++] = clCreateKernel(program, "k", NULL);
    ARGS(k, p, x);
    cl_int code = clEnqueueNDRangeKernel(queue, k, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
    return code ? code : clEnqueueReadBuffer(queue, p, CL_TRUE, 0, sizeof *result, result, 0, NULL, NULL);
}

static void *work(void *path) {
    FILE *file = fopen(path, "r");
    REQUIRE(file);
    size_t length = fread(text, 1, sizeof text, file);
    REQUIRE(length < sizeof text && !fclose(file));

    setup();
    owned.program = clCreateProgramWithSource(context, 1, &(const char *){text}, &length, NULL);
    cl_int result = 0, code = clBuildProgram(owned.program, 0, NULL, "-I \"my headers\"", NULL, NULL);
    if (!code) code = launch_once(owned.program, &result);
    clGetProgramBuildInfo(owned.program, device, CL_PROGRAM_BUILD_LOG, sizeof build_log, build_log, NULL);
    printf(code ? "%sfailed with %d\n" : "%s%d\n", build_log, code ? code : result);
    done();
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    pthread_attr_t small;
    REQUIRE(argc == 2 && !pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 64 << 10));
    REQUIRE(!pthread_create(&thread, &small, work, argv[1]));
    return pthread_join(thread, NULL);
}
