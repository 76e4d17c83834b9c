// The order of commands, events, threads and forks.
#include "api.h"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static cl_event fill(cl_command_queue q, cl_mem memory, cl_int value, cl_event after) {
    cl_event event;
    OK(clEnqueueFillBuffer(q, memory, &value, 4, 0, 4, !!after, after ? &after : NULL, &event));
    return event;
}

static cl_int first(cl_mem memory) {
    cl_int value;
    download(memory, sizeof value, &value);
    return value;
}

static void record_status(cl_event event, cl_int reached, void *seen) {
    REQUIRE(event_status(event) == reached);
    *(cl_int *)seen = reached;
}

static void user_events(void) {
    cl_mem cell = ramp(RW, 1);
    cl_int outcomes[] = {-1234, CL_COMPLETE};
    FOR(i, 2) {
        cl_int seen = 1;
        cl_event gate = clCreateUserEvent(context, NULL), filled = fill(queue, cell, 8, gate);
        OK(clSetEventCallback(filled, CL_COMPLETE, record_status, &seen));
        OK(clFlush(queue));
        REQUIRE(event_status(filled) == CL_QUEUED);
        OK(clReleaseEvent(filled));
        OK(clSetUserEventStatus(gate, outcomes[i]));
        OK(clReleaseEvent(gate));
        REQUIRE(first(cell) == (i ? 8 : 0));
        while (*(volatile cl_int *)&seen == 1) usleep(100);
        REQUIRE(seen == (i ? CL_COMPLETE : CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    }
}

static void out_of_order(void) {
    cl_command_queue q = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE, NULL);
    cl_mem a = ramp(RW, 1), b = ramp(RW, 1);
    cl_event gate = clCreateUserEvent(context, NULL), held = fill(q, a, 1, gate), overtaking = fill(q, b, 2, NULL);
    OK(clEnqueueBarrierWithWaitList(q, NO_EVENTS));
    cl_event last = fill(q, a, 3, NULL);
    OK(clWaitForEvents(1, &overtaking));
    REQUIRE(event_status(held) == CL_QUEUED && event_status(last) == CL_QUEUED);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(q));
    REQUIRE(first(a) == 3 && first(b) == 2);
    cl_ulong times[4];
    FOR(i, 4) OK(clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_QUEUED + i, 8, &times[i], NULL));
    REQUIRE(times[0] < times[1] && times[1] <= times[2] && times[2] <= times[3]);
    FOR(i, 4) OK(clReleaseEvent(((cl_event[]){gate, held, overtaking, last})[i]));
    OK(clReleaseCommandQueue(q));
}

// Nothing flushes the queue or waits for it.
static void progress(void) {
    cl_int seen = 1;
    cl_event filled = fill(queue, ramp(RW, 1), 8, NULL);
    OK(clSetEventCallback(filled, CL_COMPLETE, record_status, &seen));
    while (*(volatile cl_int *)&seen != CL_COMPLETE) usleep(100);
    OK(clReleaseEvent(filled));
}

static void *churn(void *own_queue) {
    FOR(i, 500) {
        cl_mem cell = clCreateBuffer(context, RW, 4, NULL, NULL);
        cl_event filled = fill(own_queue, cell, i, NULL);
        cl_int value;
        OK(clEnqueueReadBuffer(queue, cell, CL_TRUE, 0, 4, &value, 1, &filled, NULL));
        REQUIRE(value == i);
        OK(clReleaseEvent(filled));
        OK(clReleaseMemObject(cell));
    }
    return NULL;
}

static void threads(void) {
    pthread_t workers[4];
    FOR(i, 4) REQUIRE(!pthread_create(&workers[i], NULL, churn, new_queue()));
    FOR(i, 4) REQUIRE(!pthread_join(workers[i], NULL));
}

// The child needs a worker of its own, and must not report its parent's objects as leaks.
static void forks(void) {
    cl_mem cell = ramp(RW, 1);
    FOR(i, 100) OK(clReleaseEvent(fill(queue, cell, i, NULL)));
    OK(clFlush(queue));
    pid_t child = fork();
    if (!child) {
        cl_event filled = fill(queue, cell, -1, NULL);
        while (event_status(filled) != CL_COMPLETE) usleep(100);
        OK(clReleaseEvent(filled));
        exit(first(cell) != -1);
    }
    int ending;
    REQUIRE(waitpid(child, &ending, 0) == child && ending == 0 && first(cell) == 99);
}

static void two_cards(void) {
    cl_platform_id platform;
    cl_device_id cards[2];
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 2, cards, NULL));
    cl_context both = clCreateContext(NULL, 2, cards, NULL, NULL, NULL);
    cl_command_queue queues[2];
    FOR(i, 2) queues[i] = clCreateCommandQueue(both, cards[i], 0, NULL);
    cl_mem cell = clCreateBuffer(both, RW, 4, NULL, NULL);
    cl_event filled = fill(queues[0], cell, 6, NULL);
    cl_int value;
    OK(clEnqueueReadBuffer(queues[1], cell, CL_TRUE, 0, 4, &value, 1, &filled, NULL));
    REQUIRE(value == 6);
    OK(clReleaseEvent(filled));
    OK(clReleaseMemObject(cell));
    FOR(i, 2) OK(clReleaseCommandQueue(queues[i]));
    OK(clReleaseContext(both));
}

static void never_set(void) {
    cl_int value = 5;
    cl_mem cell = ramp(RW, 1);
    cl_event gate = clCreateUserEvent(context, NULL);
    FAILS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
          clEnqueueReadBuffer(queue, cell, CL_TRUE, 0, sizeof value, &value, 1, &gate, NULL));
    REQUIRE(value == 5 && first(cell) == 0);
    OK(clReleaseEvent(gate));
}

static void *set_later(void *event) {
    usleep(700000);
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    return NULL;
}

static void set_late(void) {
    pthread_t thread;
    cl_event gate = clCreateUserEvent(context, NULL);
    REQUIRE(!pthread_create(&thread, NULL, set_later, gate));
    OK(clWaitForEvents(1, &gate));
    REQUIRE(!pthread_join(thread, NULL));
    OK(clReleaseEvent(gate));
}

static void never_unmapped(void) {
    REQUIRE(clEnqueueMapBuffer(queue, ramp(RW, 1), CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS, NULL));
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    TEST(user_events);
    TEST(out_of_order);
    TEST(progress);
    TEST(threads);
    TEST(forks);
    TEST(two_cards);
    TEST(never_set);
    TEST(set_late);
    TEST(never_unmapped);
    return 3;
}
