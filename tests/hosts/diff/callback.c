// An event callback calls OpenCL while the main thread waits for a read.
#define TRAP
#include "case.h"
#include <stdatomic.h>
#include <unistd.h>

static atomic_int has_started, has_ended;

static void CL_CALLBACK make_a_buffer(cl_event event, cl_int status, void *data) {
    has_started = 1;
    usleep(200000);
    OK(clReleaseMemObject(clCreateBuffer(context, RW, 4, NULL, NULL)));
    has_ended = 1;
}

int main(void) {
    cl_int value = 7;
    setup();
    cl_mem cell = buffer(RW, sizeof value, &value);
    cl_event gate = clCreateUserEvent(context, NULL), written;
    OK(clEnqueueWriteBuffer(queue, cell, CL_FALSE, 0, sizeof value, &value, 1, &gate, &written));
    OK(clSetEventCallback(written, CL_COMPLETE, make_a_buffer, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFlush(queue));
    while (!has_started) usleep(1000);
    download(cell, sizeof value, &value);
    while (!has_ended) usleep(1000);
    OK(clReleaseEvent(written));
    OK(clReleaseEvent(gate));
    return done();
}
