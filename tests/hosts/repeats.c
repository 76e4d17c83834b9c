// Launches each of three kernels eight times.
#include "case.h"

int main(void) {
    setup();
    const char *names[] = {"add", "stride", "drain"};
    FOR(number, 3) {
        cl_kernel k = kernel(names[number]);
        cl_mem values = ramp(RW, 128);
        FOR(round, 8) {
            cl_int step = number == 0 ? round : number == 1 ? round % 2 : 0;
            ARGS(k, values, step);
            launch(k, 64, 64);
        }
        // The next buffer's command then has the same number in each run.
        OK(clFinish(queue));
    }
    return done();
}
