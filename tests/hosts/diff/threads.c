// Threads add to one buffer through one queue, while a user event that nothing waits for is unset.
// Then a native kernel calls OpenCL on the driver's thread, while the main thread waits for a read.
#define TRAP
#include "case2.h"
#include <pthread.h>
#include <unistd.h>

enum { THREADS = 3, ROUNDS = 20 };
static cl_mem sum;
static cl_kernel kernels[THREADS];

static void *add(void *k) {
    FOR(i, ROUNDS) launch(k, 1, 1);
    return NULL;
}

static void CL_CALLBACK set_an_argument(void *unused) {
    usleep(200000);
    ARGS(kernels[0], sum);
}

int main(int argc, char **argv) {
    pthread_t threads[THREADS];
    cl_int total;
    setup();
    sum = zeros(1);
    cl_event idle = clCreateUserEvent(context, NULL);
    FOR(i, THREADS) {
        kernels[i] = kernel("add_one");
        ARGS(kernels[i], sum);
    }
    FOR(i, THREADS) pthread_create(&threads[i], NULL, add, kernels[i]);
    FOR(i, THREADS) pthread_join(threads[i], NULL);
    if (argc > 1) OK(clEnqueueNativeKernel(queue, set_an_argument, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
    download(sum, sizeof total, &total);
    REQUIRE(total == THREADS * ROUNDS);
    OK(clSetUserEventStatus(idle, CL_COMPLETE));
    OK(clReleaseEvent(idle));
    return done();
}
