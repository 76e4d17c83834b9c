// Commands on several queues, and mapped regions.
#include "twins.h"

static void fill(cl_command_queue q, cl_mem memory, size_t offset, size_t size) {
    OK(clEnqueueFillBuffer(q, memory, &(cl_int){1}, 4, offset, size, NO_EVENTS));
}

static cl_int *map(cl_mem memory, cl_bool blocks, cl_map_flags flags, size_t size) {
    return clEnqueueMapBuffer(queue, memory, blocks, flags, 0, size, NO_EVENTS, NULL);
}

static void unmap(cl_mem memory, void *view) {
    OK(clEnqueueUnmapMemObject(queue, memory, view, NO_EVENTS));
}

static void halves(void) {
    cl_kernel k = increment(ramp(RW, N));
    launch_part(queue, k, 0, N / 2 + wrong);
    launch_part(new_queue(), k, N / 2, N / 2);
}

static void interleaved(void) {
    cl_mem data = ramp(RW, N);
    cl_kernel k = kernel_of("kernel void k(global int *data, int odd) { data[2 * get_global_id(0) + odd]++; }", "");
    FOR(i, 2) {
        cl_int odd = i && !wrong;
        ARGS(k, data, odd);
        launch_part(new_queue(), k, 0, N / 2);
    }
}

static void sub_buffer(void) {
    cl_mem data = ramp(RW, N);
    cl_mem part = own(clCreateSubBuffer(data, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){1024, 1024}, NULL));
    fill(queue, part, 0, 1024);
    fill(new_queue(), data, 0, wrong ? 1028 : 1024);
}

// It is too late to wait for the first command once the second is enqueued.
static void through_the_host(void) {
    cl_mem data = ramp(RW, N);
    fill(queue, data, 0, 4);
    finish_if_right();
    fill(new_queue(), data, 0, 4);
    OK(clFinish(queue));
}

// The command that is enqueued first runs second.
static void through_a_user_event(void) {
    cl_mem data = ramp(RW, N);
    cl_command_queue second = new_queue();
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueBarrierWithWaitList(second, 1, &gate, NULL));
    fill(second, data, 0, 4);
    fill(queue, data, 0, 4);
    finish_if_right();
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clReleaseEvent(gate));
}

static void out_of_order(void) {
    cl_command_queue q = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_mem data = ramp(RW, N);
    cl_kernel k = increment(data);
    FOR(i, 300) fill(q, data, 4 * i, 4);
    OK(wrong ? clEnqueueMarkerWithWaitList(q, NO_EVENTS) : clEnqueueBarrierWithWaitList(q, NO_EVENTS));
    launch_part(q, k, 299, 1);
    OK(clFinish(q));
    OK(clReleaseCommandQueue(q));
}

static void atomics(void) {
    cl_mem counter = ramp(RW, 1);
    cl_kernel k = kernel_of("kernel void k(global int *counter) { atomic_inc(counter); }", "");
    ARGS(k, counter);
    launch_part(queue, k, 0, 64);
    if (wrong) fill(new_queue(), counter, 0, 4);
    else launch_part(new_queue(), k, 0, 64);
}

static void kernel_beside_a_mapping(void) {
    cl_mem data = ramp(RW, N);
    cl_int *view = map(data, CL_TRUE, CL_MAP_WRITE, 256);
    launch_part(queue, increment(data), 64 - wrong, 64);
    view[0] = 1;
    unmap(data, view);
}

static void copy_from_a_mapping(void) {
    cl_mem data = ramp(RW, N);
    cl_int *view = map(data, CL_TRUE, wrong ? CL_MAP_WRITE : CL_MAP_READ, BYTES);
    OK(clEnqueueCopyBuffer(queue, data, ramp(RW, N), 0, 0, BYTES, NO_EVENTS));
    unmap(data, view);
}

static void read_only_mapping(void) {
    cl_mem data = ramp(RW, 8);
    cl_int *view = map(data, CL_TRUE, CL_MAP_READ | (wrong ? 0 : CL_MAP_WRITE), 32);
    view[2] = -1;
    unmap(data, view);
}

static void fill_behind_an_unmap(cl_map_flags flags) {
    cl_mem data = ramp(RW, N);
    unmap(data, map(data, CL_TRUE, flags, 4));
    OK(clFlush(queue));
    finish_if_right();
    fill(new_queue(), data, 0, 4);
}

static void behind_a_reading_unmap(void) { fill_behind_an_unmap(CL_MAP_READ); }

static void behind_a_writing_unmap(void) { fill_behind_an_unmap(CL_MAP_WRITE); }

static void after_unmap(void) {
    cl_mem data = ramp(RW, 8);
    FOR(round, 3) {
        cl_int *view = map(data, CL_TRUE, CL_MAP_WRITE, 32);
        if (!wrong) view[2] = -round;
        unmap(data, view);
        OK(clFinish(queue));
        if (wrong) view[2] = -round;
    }
}

static void early_mapping(void) {
    cl_mem data = ramp(RW, N);
    cl_int *view = map(data, !wrong, CL_MAP_READ, BYTES);
    sink = view[N / 2];
    unmap(data, view);
}

// A buffer stays mapped, as the host's side of transfers.
static void pinned_staging(void) {
    cl_mem data = ramp(RW, N), staging = buffer(RW | CL_MEM_ALLOC_HOST_PTR, BYTES, NULL);
    cl_int *view = map(staging, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, BYTES);
    start_read(data, BYTES, view, NULL);
    if (!wrong) OK(clFinish(queue));
    view[N / 2]++;
    start_write(data, BYTES, view);
    OK(clFinish(queue));
    unmap(staging, view);
}

int main(int argc, char **argv) {
    wrong = argc > 2;
    TEST(halves);
    TEST(interleaved);
    TEST(sub_buffer);
    TEST(through_the_host);
    TEST(through_a_user_event);
    TEST(out_of_order);
    TEST(atomics);
    TEST(kernel_beside_a_mapping);
    TEST(copy_from_a_mapping);
    TEST(read_only_mapping);
    TEST(behind_a_reading_unmap);
    TEST(behind_a_writing_unmap);
    TEST(after_unmap);
    TEST(early_mapping);
    TEST(pinned_staging);
    return 3;
}
