#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) check(#call, call)
#define SIZES(x, y, z) ((const size_t[]){x, y, z})

cl_device_id device;
cl_context context;
cl_command_queue queue;
cl_int code;
size_t wrong;

void check(const char *what, cl_int result) {
    if (result == CL_SUCCESS) return;
    printf("error %d from %s\n", result, what);
    exit(2);
}

/* Whether a name has some text in it, in any case. */
int has(const char *name, const char *text) {
    size_t length = 0;
    while (text[length] && tolower((unsigned char)name[length]) == tolower((unsigned char)text[length])) length++;
    return !text[length] || (*name && has(name + 1, text));
}

/* The first device whose name or platform's name has this text in it; without a text, the first GPU, or else any. */
void start(const char *wanted) {
    cl_platform_id platforms[16];
    cl_uint platform_count = 0;
    clGetPlatformIDs(16, platforms, &platform_count);
    for (int pass = 0; pass < 2 && !device; pass++)
        for (cl_uint p = 0; p < platform_count && p < 16 && !device; p++) {
            cl_device_id devices[16];
            cl_uint count = 0;
            clGetDeviceIDs(platforms[p], pass ? CL_DEVICE_TYPE_ALL : CL_DEVICE_TYPE_GPU, 16, devices, &count);
            for (cl_uint d = 0; d < count && d < 16 && !device; d++) {
                char platform[256] = "", name[256] = "";
                clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof platform, platform, NULL);
                clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL);
                if (wanted && !has(platform, wanted) && !has(name, wanted)) continue;
                printf("running on %s (%s)\n", name, platform);
                device = devices[d];
            }
        }
    check("the search for a device", device ? CL_SUCCESS : CL_DEVICE_NOT_FOUND);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check("clCreateContext", code);
    queue = clCreateCommandQueue(context, device, 0, &code);
    check("clCreateCommandQueue", code);
}

/* A copy of some bytes that starts this far into a page. */
unsigned char *placed(const unsigned char *bytes, size_t size, size_t page_offset) {
    unsigned char *block = malloc(size + 2 * 4096);
    check("malloc", block ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY);
    return memcpy(block + (-(uintptr_t)block & 4095) + page_offset, bytes, size);
}

void check_build(cl_program program, cl_int result) {
    static char log[1 << 16];
    if (result != CL_SUCCESS && !clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL))
        puts(log);
    check("the build", result);
}

/* The bits that are set in `undefined` may have any value. */
void compare(const char *what, const unsigned char *got, const unsigned char *expected, const unsigned char *undefined,
             size_t size) {
    for (size_t at = 0; at < size; at++)
        if ((got[at] ^ expected[at]) & ~(undefined ? undefined[at] : 0) && wrong++ < 16)
            printf("byte %zu of %s is 0x%02x, not 0x%02x\n", at, what, got[at], expected[at]);
}

int finish(void) {
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));
    if (wrong) printf("%zu bytes are not as expected\n", wrong);
    else puts("all bytes are as expected");
    return wrong != 0;
}
