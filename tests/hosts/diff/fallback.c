// Goes on without its kernel, which does not build.
#include "case.h"

int main(void) {
    const char *source = "kernel void k(void) { no such thing }";
    cl_int value = 7;
    setup();
    owned.program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    REQUIRE(clBuildProgram(owned.program, 1, &device, "", NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
    download(buffer(RW, sizeof value, &value), sizeof value, &value);
    return done();
}
