// Conflicts and changes that lie far from where a sample would look, and results that fill no page.
#include "twins.h"
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <semaphore.h>

static void fill(cl_command_queue q, cl_mem memory, size_t offset, size_t size) {
    OK(clEnqueueFillBuffer(q, memory, &(cl_int){1}, 4, offset, size, NO_EVENTS));
}

static void deep_in_a_launch(void) {
    enum { COUNT = 1 << 20, AT = 777777 };
    cl_command_queue second = new_queue();
    cl_mem data = ramp(RW, COUNT);
    cl_kernel k = kernel_of("kernel void k(global int *data, int spared) {"
                            "    if (get_global_id(0) != spared) data[get_global_id(0)] = 1; }", "");
    cl_int spared = AT + wrong;
    ARGS(k, data, spared);
    launch(k, COUNT, 256);
    fill(second, data, 4 * AT, 4);
}

static void far_apart(void) {
    cl_command_queue second = new_queue();
    cl_mem data = ramp(RW, N);
    FOR(i, N - 1) fill(queue, data, 4 * i, 4);
    let_run_unseen();
    fill(second, data, wrong ? 0 : BYTES - 4, 4);
}

static void side_by_side(void) {
    cl_command_queue q = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_mem data = ramp(RW, N);
    FOR(i, N) fill(q, data, wrong && i == N - 1 ? 4 * 300 : 4 * i, 4);
    OK(clFinish(q));
    OK(clReleaseCommandQueue(q));
}

static void queue_made_later(void) {
    enum { COUNT = 1 << 18 };
    cl_mem data = ramp(RW, COUNT);
    FOR(i, 100) fill(queue, data, 0, 4);
    launch_part(queue, increment(data), 0, COUNT - 1 + wrong);
    let_run_unseen();
    fill(new_queue(), data, 4 * (COUNT - 1), 4);
}

// The launch is too large to be watched for a queue that does not exist.
static void queue_made_much_later(void) {
    enum { COUNT = 1 << 22 };
    cl_mem data = ramp(RW, COUNT);
    launch(increment(data), COUNT, 256);
    let_run();
    fill(new_queue(), data, 0, 4);
}

static void middle_of_a_source(void) {
    enum { SIZE = 8 << 20 };
    char *staging = (char *)pages(SIZE + 1);
    start_write(buffer(RW, SIZE, NULL), SIZE, staging);
    staging[wrong ? 5000001 : SIZE] = 1;
    OK(clFinish(queue));
    free(staging);
}

static void first_of_many(void) {
    static cl_int values[N];
    cl_mem data = ramp(RW, N);
    FOR(i, N - 1) OK(clEnqueueWriteBuffer(queue, data, CL_FALSE, 4 * i, 4, values + i, NO_EVENTS));
    values[wrong ? 0 : N - 1] = 1;
    OK(clFinish(queue));
}

static void end_of_a_large_result(void) {
    enum { SIZE = 40 << 20 };
    cl_mem data = buffer(RW, SIZE, NULL);
    cl_int *result = pages(SIZE);
    fill(queue, data, 0, SIZE);
    start_read(data, SIZE, result, NULL);
    let_run();
    sink = result[9 << 20];
    OK(clFinish(queue));
    free(result);
}

static void post(cl_mem deleted, void *semaphore) {
    sem_post(semaphore);
}

// An object is deleted only after the commands that use it.
static void seen_through_a_destructor(void) {
    cl_int values[4] = {1, 2, 3, 4}, result[4];
    sem_t deleted;
    sem_init(&deleted, 0, 0);
    cl_mem data = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    start_read(data, sizeof result, result, NULL);
    OK(clFlush(queue));
    OK(clSetMemObjectDestructorCallback(data, post, &deleted));
    OK(clReleaseMemObject(data));
    sem_wait(&deleted);
    REQUIRE(result[0] == 1 && result[3] == 4);
}

// The launches' spans all overlap, and their bytes do not.
static void columns(void) {
    cl_command_queue queues[] = {queue, new_queue()};
    cl_mem data = ramp(RW, N);
    cl_kernel k = kernel_of("kernel void k(global int *data) { data[get_global_id(0)] = data[get_global_id(0) + 2048] = 1; }", "");
    ARGS(k, data);
    FOR(i, 400) launch_part(queues[i % 2], k, wrong && i == 399 ? 100 : i, 1);
    OK(clFinish(queues[1]));
}

// The rest of the tests need debug registers.

static void small_result(void) {
    cl_int *result = calloc(1000, 4);
    start_read(ramp(RW, N), 4000, result, NULL);
    finish_if_right();
    sink = result[0];
    OK(clFinish(queue));
    REQUIRE(result[999] == 999);
    free(result);
}

static void small_result_copied(void) {
    cl_int result[100], copy[100];
    start_read(ramp(RW, N), sizeof result, result, NULL);
    let_run();
    memcpy(copy, result, sizeof copy);
    OK(clFinish(queue));
}

// The C library reads past the end of a string, and so into the result.
static void result_on_the_stack(void) {
    struct { char name[8]; cl_int sum[2]; } state = {"sum"};
    start_read(ramp(RW, N), sizeof state.sum, state.sum, NULL);
    let_run_unseen();
    sink = strlen(state.name);
    if (wrong) sink = state.sum[1];
    OK(clFinish(queue));
    REQUIRE(state.sum[1] == 1);
}

// Whether or not the read is reported, it does not get the result.
static void never_right_by_luck(void) {
    cl_int result[64];
    start_read(ramp(RW, N), sizeof result, result, NULL);
    let_run_unseen();
    cl_int early = ((volatile cl_int *)result)[20];
    OK(clFinish(queue));
    REQUIRE(early != 20 && result[20] == 20);
}

static int has_debug_registers(void) {
    struct perf_event_attr event = {.type = PERF_TYPE_BREAKPOINT, .size = sizeof event, .exclude_kernel = 1, .exclude_hv = 1,
                                    .bp_type = HW_BREAKPOINT_RW, .bp_addr = (size_t)&sink, .bp_len = 4};
    return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) >= 0;
}

int main(int argc, char **argv) {
    wrong = argc > 2;
    if (!strcmp(argv[1], "has_debug_registers")) return !has_debug_registers();
    TEST(deep_in_a_launch);
    TEST(far_apart);
    TEST(side_by_side);
    TEST(queue_made_later);
    TEST(queue_made_much_later);
    TEST(middle_of_a_source);
    TEST(first_of_many);
    TEST(end_of_a_large_result);
    TEST(seen_through_a_destructor);
    TEST(columns);
    TEST(small_result);
    TEST(small_result_copied);
    TEST(result_on_the_stack);
    TEST(never_right_by_luck);
    return 3;
}
