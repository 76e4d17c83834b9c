// Uses a GPU and a CPU in one context, as samples do. It needs `--device tahiti,cpu`.
#include "api/api.h"

static const char *SOURCE =
    "kernel void k(global int *a) {\n"
    "#ifdef __CPU__\n"
    "    a[get_global_id(0)] += 1000 * sizeof(size_t);\n"
    "#else\n"
    "    a[get_global_id(0)] += sizeof(size_t);\n"
    "#endif\n"
    "}\n";

static cl_device_id only_device(cl_device_type type) {
    cl_platform_id platform;
    cl_device_id found;
    cl_uint count;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, type, 1, &found, &count));
    REQUIRE(count == 1);
    return found;
}

static cl_ulong number(cl_device_id of, cl_device_info name) {
    cl_ulong value = 0;
    OK(clGetDeviceInfo(of, name, sizeof value, &value, NULL));
    return value;
}

int main(void) {
    cl_device_id gpu = only_device(CL_DEVICE_TYPE_GPU);
    cl_device_id cpu = only_device(CL_DEVICE_TYPE_CPU);
    REQUIRE(only_device(CL_DEVICE_TYPE_DEFAULT) == gpu);
    REQUIRE(number(gpu, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_GPU && number(cpu, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU);
    REQUIRE(!number(gpu, CL_DEVICE_HOST_UNIFIED_MEMORY) && number(cpu, CL_DEVICE_HOST_UNIFIED_MEMORY));
    REQUIRE(number(cpu, CL_DEVICE_LOCAL_MEM_TYPE) == CL_GLOBAL);

    context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU, NULL, NULL, &status);
    cl_kernel k = kernel_of(SOURCE, "");
    cl_mem values = ramp(RW, 1024);
    ARGS(k, values);
    device = gpu;
    queue = new_queue();
    launch(k, 1024, 256);
    OK(clFinish(queue));
    device = cpu;
    queue = new_queue();
    launch(k, 1024, 1024);
    cl_int result[1024];
    download(values, sizeof result, result);
    FOR(i, 1024) REQUIRE(result[i] == i + 8004);
    return done();
}
