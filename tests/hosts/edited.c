// Scales some numbers, and reads the sums of their pairs.
#include "case.h"

int main(void) {
    enum { COUNT = 128 };
    float results[COUNT / 2];
    setup();
    cl_mem in = ramp(RW, COUNT);
    cl_mem scaled = buffer(RW, COUNT * sizeof(float), NULL);
    cl_mem sums = buffer(RW, sizeof results, NULL);
    cl_kernel scale = kernel("scale");
    cl_kernel sum = kernel("sum");
    ARGS(scale, in, scaled);
    ARGS(sum, scaled, sums);
    launch(scale, COUNT, 64);
    launch(sum, COUNT / 2, 64);
    download(sums, sizeof results, results);
    return done();
}
