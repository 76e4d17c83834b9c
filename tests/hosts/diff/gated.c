// Holds a write back behind a user event, which a recording must not wait for.
#define TRAP
#include "case.h"

int main(void) {
    cl_int value = 7, seen = 0;
    setup();
    cl_mem cell = buffer(RW, sizeof seen, &seen);
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueWriteBuffer(queue, cell, CL_FALSE, 0, sizeof value, &value, 1, &gate, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    download(cell, sizeof seen, &seen);
    REQUIRE(seen == value);
    OK(clReleaseEvent(gate));
    return done();
}
