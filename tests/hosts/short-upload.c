// Uploads 100 bytes of a buffer of 100 ints, and then computes from all of them.
#include "case.h"

int main(void) {
    cl_int values[100] = {0};
    setup();
    cl_mem data = buffer(RW, sizeof values, NULL);
    cl_kernel k = kernel("increment");
    ARGS(k, data);
    clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, 100, values, 0, NULL, NULL);
    launch(k, 100, 100);
    download(data, sizeof values, values);
    return done();
}
