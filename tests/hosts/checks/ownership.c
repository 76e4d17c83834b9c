// Memory that a command owns, and each way of learning that the command has ended.
#include "twins.h"
#include <semaphore.h>

static void early_read(void) {
    static cl_int result[N];
    start_read(ramp(RW, N), BYTES, result, NULL);
    finish_if_right();
    sink = result[N / 2];
    OK(clFinish(queue));
    REQUIRE(result[N - 1] == N - 1);
}

static void dies_of_it(void) {
    cl_int *result = pages(BYTES);
    start_read(ramp(RW, N), BYTES, result, NULL);
    if (!wrong) OK(clFinish(queue));
    sink = result[1];
    if (wrong) _exit(1);
    free(result);
}

static void reused_source(void) {
    cl_int staging[8] = {0};
    start_write(ramp(RW, 8), sizeof staging, staging);
    finish_if_right();
    staging[3] = 1;
    OK(clFinish(queue));
}

static void large_source(void) {
    enum { SIZE = 8 << 20 };
    cl_int *staging = pages(SIZE);
    start_write(buffer(RW, SIZE, NULL), SIZE, staging);
    finish_if_right();
    staging[SIZE / 4 - 1] = 1;
    OK(clFinish(queue));
    free(staging);
}

static void freed(void) {
    cl_int *staging = calloc(N, 4), result[2];
    cl_mem data = ramp(RW, N);
    start_write(data, BYTES, staging);
    finish_if_right();
    free(staging);
    download(data, sizeof result, result);
    REQUIRE(result[1] == 0);
}

static void unmapped(void) {
    cl_int *result = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueReadBuffer(queue, ramp(RW, N), CL_FALSE, 0, BYTES, result, 1, &gate, NULL));
    if (wrong) munmap(result + N / 2, PAGE);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    OK(clReleaseEvent(gate));
}

// The gaps between rows stay the host's.
static void rectangle(void) {
    char block[4][64] = {{0}};
    OK(clEnqueueWriteBufferRect(queue, ramp(RW, N), CL_FALSE, XYZ(0, 0, 0), XYZ(0, 0, 0), XYZ(16, 4, 1), 0, 0, 64, 0, block, NO_EVENTS));
    block[2][16 - wrong] = 1;
    OK(clFinish(queue));
}

static void lent(void) {
    cl_int *block = pages(BYTES);
    launch(increment(own(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, block, NULL))), N, 64);
    if (!wrong) OK(clFinish(queue));
    sink = block[0];
    OK(clFinish(queue));
    free(block);
}

static void svm(void) {
    cl_int *block = clSVMAlloc(context, RW, BYTES, 0), one = 1;
    OK(clEnqueueSVMMemFill(queue, block, &one, 4, BYTES, NO_EVENTS));
    if (wrong) sink = block[N / 2];
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, block, BYTES, NO_EVENTS));
    REQUIRE(block[N / 2] == 1);
    OK(clEnqueueSVMUnmap(queue, block, NO_EVENTS));
    OK(clFinish(queue));
    clSVMFree(context, block);
}

// The host has seen only the first of two reads end.
static void double_buffer(void) {
    cl_int *halves = pages(2 * BYTES);
    cl_mem data = ramp(RW, N);
    cl_event first;
    start_read(data, BYTES, halves, &first);
    start_read(data, BYTES, halves + N, NULL);
    OK(clWaitForEvents(1, &first));
    sink = halves[wrong ? N : N - 1];
    OK(clFinish(queue));
    OK(clReleaseEvent(first));
    free(halves);
}

// The read runs while the host waits for a later command, which need not come after it.
static void waited_for_too_little(void) {
    cl_int *result = pages(BYTES), other;
    cl_command_queue second = new_queue();
    cl_mem data = ramp(RW, N);
    start_read(data, BYTES, result, NULL);
    OK(clEnqueueReadBuffer(wrong ? second : queue, data, CL_TRUE, 0, 4, &other, NO_EVENTS));
    sink = result[N / 2];
    OK(clFinish(queue));
    free(result);
}

// The rest have no wrong twin.

// One array is the source, the destination and the source again, and the queue orders it all.
static void round_trip(void) {
    cl_int *values = pages(BYTES);
    cl_mem data = ramp(RW, N);
    cl_kernel k = increment(data);
    FOR(round, 20) {
        start_write(data, BYTES, values);
        launch(k, N, 64);
        start_read(data, BYTES, values, NULL);
    }
    OK(clFinish(queue));
    FOR(i, N) REQUIRE(values[i] == 20);
    free(values);
}

static void filled_behind_a_gate(void) {
    cl_int value = 0, result;
    cl_mem data = ramp(RW, 1);
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueWriteBuffer(queue, data, CL_FALSE, 0, 4, &value, 1, &gate, NULL));
    value = 7;
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    download(data, 4, &result);
    REQUIRE(result == 7);
    OK(clReleaseEvent(gate));
}

static void post(cl_event event, cl_int reached, void *semaphore) {
    sem_post(semaphore);
}

static void *await(void *event) {
    OK(clWaitForEvents(1, event));
    return NULL;
}

static void ways_to_wait(void) {
    cl_int *result = pages(BYTES), other;
    cl_mem data = ramp(RW, N);
    cl_command_queue second = new_queue();
    FILE *file = tmpfile();
    sem_t called;
    sem_init(&called, 0, 0);
    FOR(way, 6) {
        cl_event read, marker;
        pthread_t thread;
        start_read(data, BYTES, result, &read);
        if (way == 0) while (event_status(read) != CL_COMPLETE) usleep(100);
        if (way == 1) OK(clSetEventCallback(read, CL_COMPLETE, post, &called)), sem_wait(&called);
        if (way == 2) pthread_create(&thread, NULL, await, &read), pthread_join(thread, NULL);
        if (way == 3) download(data, 4, &other);
        if (way == 4) OK(clEnqueueMarker(queue, &marker)), await(&marker), OK(clReleaseEvent(marker));
        if (way == 5) OK(clEnqueueBarrierWithWaitList(second, 1, &read, NULL)), OK(clFinish(second));
        REQUIRE(write(fileno(file), result, BYTES) == BYTES && result[N - 1] == N - 1);
        memset(result, 0, BYTES);
        OK(clReleaseEvent(read));
    }
    fclose(file);
    free(result);
}

// The host may read a kernel's input, and touch fine-grained memory that the kernel does not.
static void shared_with_a_kernel(void) {
    cl_int *input = pages(BYTES), *output = clSVMAlloc(context, RW | CL_MEM_SVM_FINE_GRAIN_BUFFER, 2 * BYTES, 0);
    cl_mem lent = own(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, input, NULL));
    cl_kernel k = kernel_of("kernel void k(global int *a, global int *b) { b[get_global_id(0)] = a[get_global_id(0)]; }", "");
    ARGS(k, lent);
    OK(clSetKernelArgSVMPointer(k, 1, output));
    launch(k, N, 64);
    FOR(i, N) output[N + i] = input[i];
    OK(clFinish(queue));
    clSVMFree(context, output);
    free(input);
}

int main(int argc, char **argv) {
    wrong = argc > 2;
    TEST(early_read);
    TEST(dies_of_it);
    TEST(reused_source);
    TEST(large_source);
    TEST(freed);
    TEST(unmapped);
    TEST(rectangle);
    TEST(lent);
    TEST(svm);
    TEST(double_buffer);
    TEST(waited_for_too_little);
    TEST(round_trip);
    TEST(filled_behind_a_gate);
    TEST(ways_to_wait);
    TEST(shared_with_a_kernel);
    return 3;
}
