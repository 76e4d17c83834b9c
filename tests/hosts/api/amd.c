// What AMD's drivers have besides OpenCL, and what they lack of it.
#include "api.h"
#include <CL/cl_ext.h>

enum { USE_PERSISTENT_MEM = 1 << 6, MAX_REAL_TIME_UNITS = 0x404E, QUEUE_REAL_TIME_UNITS = 0x404F };

static void queries(void) {
    size_t one, two[2], size;
    OK(clGetDeviceInfo(device, CL_DEVICE_GLOBAL_FREE_MEMORY_AMD, sizeof one, &one, &size));
    REQUIRE(size == sizeof one);
    OK(clGetDeviceInfo(device, CL_DEVICE_GLOBAL_FREE_MEMORY_AMD, sizeof two, two, &size));
    REQUIRE(size == sizeof two && two[0] == one && two[1] <= one);

    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    void *function = clGetExtensionFunctionAddress("clEnqueueWaitSignalAMD");
    REQUIRE(function && function == clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueWaitSignalAMD"));
}

static void real_time_queue(void) {
    cl_uint units;
    OK(clGetDeviceInfo(device, MAX_REAL_TIME_UNITS, sizeof units, &units, NULL));
    cl_queue_properties properties[] = {QUEUE_REAL_TIME_UNITS, units, 0};
    OK(clReleaseCommandQueue(clCreateCommandQueueWithProperties(context, device, properties, NULL)));
    properties[1]++;
    REFUSED(CL_INVALID_VALUE, clCreateCommandQueueWithProperties(context, device, properties, &status));
}

static void persistent_memory(void) {
    cl_mem mem = ramp(RW | USE_PERSISTENT_MEM, 4);
    cl_int *mapped = clEnqueueMapBuffer(queue, mem, CL_TRUE, CL_MAP_READ, 0, 16, NO_EVENTS, NULL);
    REQUIRE(mapped[3] == 3);
    OK(clEnqueueUnmapMemObject(queue, mem, mapped, NO_EVENTS));
    REFUSED(CL_INVALID_VALUE, clCreateBuffer(context, USE_PERSISTENT_MEM | CL_MEM_ALLOC_HOST_PTR, 4, NULL, &status));
}

static void new_function(void) { own(clCreateBufferWithProperties(context, NULL, RW, 4, NULL, NULL)); }

// Builds an empty kernel with each line of the file `options`, and prints the codes. There, `|` stands for a line break.
static void options(void) {
    FILE *file = fopen("options", "r");
    for (char line[400]; fscanf(file, " %399[^\n]", line) == 1;) {
        for (char *bar; (bar = strchr(line, '|'));) *bar = '\n';
        cl_program program = from_source("kernel void k() {}");
        printf("%d ", clBuildProgram(program, 0, NULL, line, NULL, NULL));
        OK(clReleaseProgram(program));
    }
    fclose(file);
}

static void link_options(void) {
    owned.program = from_source("kernel void k() {}");
    OK(clCompileProgram(owned.program, 0, NULL, "", 0, NULL, NULL, NULL, NULL));
    const char *options[] = {"-cl-finite-math-only ", "-create-library -enable-link-options", "-cl-mad-enable"};
    FOR(i, 3) OK(clReleaseProgram(clLinkProgram(context, 0, NULL, options[i], 1, &owned.program, NULL, NULL, NULL)));
}

int main(int argc, char **argv) {
    TEST(queries);
    TEST(real_time_queue);
    TEST(persistent_memory);
    TEST(new_function);
    TEST(options);
    TEST(link_options);
    return 2;
}
