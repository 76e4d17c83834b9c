// kernels NAME: runs one kernel over 1024 floats, with a zeroed output and zeroed counters.
#include "case.h"

int main(int argc, char **argv) {
    enum { N = 1024 };
    static cl_float data[N], zeros[N];
    REQUIRE(argc == 2);
    FOR(i, N) data[i] = 0.1f + (i * 37 % N) / 317.0f;
    setup();
    cl_mem in = buffer(RO, sizeof data, data), out = buffer(RW, sizeof zeros, zeros), counts = buffer(RW, 64, zeros);
    cl_kernel k = kernel(argv[1]);
    ARGS(k, in, out, counts);
    launch(k, N, 64);
    download(out, sizeof data, data);
    return done();
}
