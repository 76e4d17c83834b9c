// pipeline SOURCE KERNEL...: runs each kernel over 256 floats and a scratch buffer, and reads the floats back.
#include "case.h"

int main(int argc, char **argv) {
    enum { N = 256 };
    cl_float data[N];
    FOR(i, N) data[i] = 0.1f * i;
    setup();
    owned.program = clCreateProgramWithSource(context, 1, (const char **)&argv[1], NULL, NULL);
    REQUIRE(clBuildProgram(owned.program, 1, &device, NULL, NULL, NULL) == CL_SUCCESS);
    cl_mem values = buffer(RW, sizeof data, data), scratch = buffer(RW, argc * sizeof data, NULL);
    FOR(i, argc - 2) {
        cl_kernel k = kernel(argv[i + 2]);
        ARGS(k, values, scratch);
        launch(k, N, 64);
    }
    download(values, sizeof data, data);
    return done();
}
