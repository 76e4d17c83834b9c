// Programs whose work may run in several orders. The argument names one.
#include "case.h"
#include <stdatomic.h>
#include <unistd.h>

enum { N = 256 };

static cl_command_queue unordered;
static cl_int result[N];

// Enqueues one work-item that prints a number.
static void say(cl_command_queue on, cl_int word, cl_uint waits, const cl_event *wait_list, cl_event *event) {
    static cl_kernel k;
    size_t one = 1;
    if (!k) k = kernel("say");
    ARGS(k, word);
    REQUIRE(clEnqueueNDRangeKernel(on, k, 1, NULL, &one, &one, waits, wait_list, event) == CL_SUCCESS);
}

static void speak(void) {
    cl_event first;
    say(unordered, 1, 0, NULL, &first);
    say(unordered, 2, 0, NULL, NULL);
    say(unordered, 3, 1, &first, NULL);
    clFlush(unordered);
    say(queue, 4, 0, NULL, NULL);
    say(queue, 5, 0, NULL, NULL);
    cl_int status;
    clGetEventInfo(first, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    say(unordered, 6, 0, NULL, NULL);
    clFinish(unordered);
    clReleaseEvent(first);
}

// Two launches set one buffer, and the second waits for the first if it `is_ordered`.
static void set_twice(int is_ordered, cl_int second) {
    cl_mem data = ramp(RW, N);
    cl_kernel k = kernel("set");
    size_t global = N;
    cl_int first = 7;
    cl_event event;
    ARGS(k, data, first);
    clEnqueueNDRangeKernel(unordered, k, 1, NULL, &global, NULL, 0, NULL, &event);
    ARGS(k, data, second);
    clEnqueueNDRangeKernel(unordered, k, 1, NULL, &global, NULL, is_ordered, is_ordered ? &event : NULL, NULL);
    clFinish(unordered);
    clReleaseEvent(event);
    download(data, sizeof result, result);
}

static void append_and_weigh(void) {
    cl_mem count = ramp(RW, 1), list = ramp(RW, N), weights = ramp(RW, N);
    cl_kernel append = kernel("append"), weigh = kernel("weigh");
    ARGS(append, count, list);
    launch(append, N, 64);
    ARGS(weigh, list, weights);
    launch(weigh, N, 64);
    download(weights, sizeof result, result);
}

static void let_last_win(void) {
    cl_mem winner = ramp(RW, 1);
    cl_kernel k = kernel("last");
    ARGS(k, winner);
    launch(k, N, 64);
    download(winner, sizeof *result, result);
}

static atomic_int is_destroyed;

static void CL_CALLBACK note_destruction(cl_mem mem, void *data) {
    is_destroyed = 1;
}

// Waits for a flushed command with no further call.
static void watch(void) {
    cl_mem data = clCreateBuffer(context, RW, sizeof result, NULL, NULL);
    cl_int zero = 0;
    clSetMemObjectDestructorCallback(data, note_destruction, NULL);
    clEnqueueFillBuffer(queue, data, &zero, sizeof zero, 0, sizeof result, 0, NULL, NULL);
    clReleaseMemObject(data);
    clFlush(queue);
    while (!is_destroyed) usleep(1000);
    say(queue, 1, 0, NULL, NULL);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    setup();
    unordered = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    REQUIRE(unordered);
    if (!strcmp(argv[1], "speak")) speak();
    if (!strcmp(argv[1], "watch")) watch();
    if (!strcmp(argv[1], "ordered")) set_twice(1, 9);
    if (!strcmp(argv[1], "unordered")) set_twice(0, 9);
    if (!strcmp(argv[1], "unrepeatable")) set_twice(1, getpid());
    if (!strcmp(argv[1], "append")) append_and_weigh();
    if (!strcmp(argv[1], "last")) let_last_win();
    clReleaseCommandQueue(unordered);
    return done();
}
