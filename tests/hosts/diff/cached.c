// Runs a kernel from the binary in the file `cache`. If there is no such file, it first builds the source and saves one.
#define TRAP
#include "case2.h"

static unsigned char binary[1 << 22];

static void save(void) {
    size_t size;
    cl_program program = build();
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    REQUIRE(size <= sizeof binary);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(void *), &(void *){binary}, NULL));
    OK(clReleaseProgram(program));
    FILE *file = fopen("cache", "w");
    REQUIRE(file && fwrite(binary, size, 1, file) && !fclose(file));
}

int main(void) {
    cl_int values[64];
    setup();
    FILE *file = fopen("cache", "r");
    if (!file) save(), file = fopen("cache", "r");
    size_t size = fread(binary, 1, sizeof binary, file);
    fclose(file);
    owned.program = clCreateProgramWithBinary(context, 1, &device, &size, &(const unsigned char *){binary}, NULL, NULL);
    OK(clBuildProgram(owned.program, 1, &device, NULL, NULL, NULL));
    cl_mem data = ramp(RW, 64);
    cl_kernel k = kernel("triple");
    ARGS(k, data);
    launch(k, 64, 64);
    download(data, sizeof values, values);
    return done();
}
