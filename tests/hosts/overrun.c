// overrun [ENDING]: overruns a buffer by one element, three times, and then ends as the argument says.
#include "case.h"
#include <signal.h>
#include <unistd.h>

static void overrun_thrice(cl_kernel k) {
    size_t global = 9;
    FOR(i, 3) clEnqueueNDRangeKernel(queue, k, 1, NULL, &global, NULL, 0, NULL, NULL);
    clFinish(queue);
}

int main(int argc, char **argv) {
    const char *ending = argc > 1 ? argv[1] : "0";
    setup();
    cl_mem out = buffer(RW, 8 * sizeof(cl_int), NULL);
    cl_kernel k = kernel("overrun");
    ARGS(k, out);
    overrun_thrice(k);

    if (!strcmp(ending, "kill")) raise(SIGKILL);
    if (!strcmp(ending, "wait")) pause();
    return done() + atoi(ending);
}
