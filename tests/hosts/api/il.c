// Programs from SPIR-V. The modules are files of the working directory.
#include "api.h"

static char module[1 << 16];
static size_t length;

static cl_program from_file(const char *name) {
    FILE *file = fopen(name, "rb");
    REQUIRE(file);
    length = fread(module, 1, sizeof module, file);
    fclose(file);
    cl_program program = clCreateProgramWithIL(context, module, length, &status);
    OK(status);
    return program;
}

// What the kernel `k` of a built program stores.
static cl_long result(cl_program program) {
    cl_long value;
    cl_kernel k = clCreateKernel(program, "k", &status);
    OK(status);
    cl_mem out = clCreateBuffer(context, RW, sizeof value, NULL, &status);
    OK(clSetKernelArg(k, 0, sizeof out, &out));
    OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, XYZ(1, 1, 1), NULL, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof value, &value, NO_EVENTS));
    OK(clReleaseMemObject(out));
    OK(clReleaseKernel(k));
    return value;
}

static cl_long built_result(cl_program program) {
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return result(program);
}

static void constants(void) {
    cl_program program = owned.program = from_file("il.spv");
    REQUIRE(built_result(program) == 7);
    OK(clSetProgramSpecializationConstant(program, 3, 2, &(cl_short){-9}));
    REQUIRE(result(program) == 7 && built_result(program) == -9);
    OK(clSetProgramSpecializationConstant(program, 1, 1, &(cl_uchar){2}));
    OK(clSetProgramSpecializationConstant(program, 2, 8, &(cl_long){0x123456789}));
    REQUIRE(built_result(program) == 0x123456789);
}

static void queries(void) {
    static char answer[sizeof module];
    size_t size;
    OK(clGetDeviceInfo(device, CL_DEVICE_IL_VERSION, sizeof answer, answer, NULL));
    REQUIRE(!strcmp(answer, "SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2 SPIR-V_1.3 SPIR-V_1.4"));
    OK(clGetDeviceInfo(device, CL_DEVICE_ILS_WITH_VERSION, 0, NULL, &size));
    REQUIRE(size == 5 * sizeof(cl_name_version));
    cl_program program = owned.program = from_file("il.spv");
    OK(clSetProgramSpecializationConstant(program, 3, 2, &(cl_short){1}));
    OK(clGetProgramInfo(program, CL_PROGRAM_IL, sizeof answer, answer, &size));
    REQUIRE(size == length && !memcmp(answer, module, length));
    OK(clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof answer, answer, &size));
    REQUIRE(size == 1 && !answer[0]);
}

// A compiled object keeps its constants through a binary and a link.
static void binaries(void) {
    static unsigned char bytes[sizeof module];
    size_t size;
    cl_program program = owned.program = from_file("il.spv");
    OK(clSetProgramSpecializationConstant(program, 3, 2, &(cl_short){11}));
    OK(clCompileProgram(program, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(void *), &(void *){bytes}, NULL));
    cl_program loaded = clCreateProgramWithBinary(context, 1, &device, &size, &(const unsigned char *){bytes}, NULL, &status);
    OK(status);
    cl_program linked = clLinkProgram(context, 0, NULL, NULL, 1, &loaded, NULL, NULL, &status);
    OK(status);
    REQUIRE(result(linked) == 11);
    OK(clReleaseProgram(linked));
    OK(clReleaseProgram(loaded));
}

static void refusals(void) {
    cl_program program = owned.program = from_file("il.spv");
    REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL(context, NULL, 0, &status));
    REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL(context, "kernel void k() {}  ", 20, &status));
    REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL(context, module, 24, &status));
    FAILS(CL_INVALID_SPEC_ID, clSetProgramSpecializationConstant(program, 4, 4, &status));
    FAILS(CL_INVALID_VALUE, clSetProgramSpecializationConstant(program, 3, 4, &status));
    FAILS(CL_INVALID_VALUE, clSetProgramSpecializationConstant(program, 3, 2, NULL));
    cl_program as_text = clCreateProgramWithSource(context, 1, &(const char *){module}, &length, &status);
    FAILS(CL_INVALID_PROGRAM, clSetProgramSpecializationConstant(as_text, 3, 2, &status));
    FAILS(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(as_text, 0, NULL, NULL, NULL, NULL));
    OK(clReleaseProgram(as_text));
}

static void unsupported(void) { REFUSED(CL_INVALID_OPERATION, clCreateProgramWithIL(context, module, 20, &status)); }

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    TEST(constants);
    TEST(queries);
    TEST(binaries);
    TEST(refusals);
    TEST(unsupported);
    return 3;
}
