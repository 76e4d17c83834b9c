// Transposes a 64x64 matrix with each of three kernels.
#define TRAP
#include "case.h"

enum { N = 64 };

int main(void) {
    static float matrix[N * N], result[N * N];
    FOR(i, N * N) matrix[i] = i;
    setup();
    cl_mem in = buffer(RO, sizeof matrix, matrix);
    const char *names[] = {"conflicting", "padded", "direct"};
    FOR(which, 3) {
        cl_mem out = buffer(WO, sizeof result, NULL);
        cl_kernel k = kernel(names[which]);
        cl_int n = N;
        ARGS(k, in, out, n);
        OK(clEnqueueNDRangeKernel(queue, k, 2, NULL, (size_t[]){N, N / 4}, (size_t[]){32, 8}, 0, NULL, NULL));
        download(out, sizeof result, result);
        FOR(i, N * N) REQUIRE(result[i] == matrix[i % N * N + i / N]);
    }
    puts("transposed");
    return done();
}
