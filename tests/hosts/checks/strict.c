// What most drivers forgive, and the specification does not.
#include "twins.h"
#include <semaphore.h>

static cl_event start(void) {
    cl_event event;
    OK(clEnqueueFillBuffer(queue, ramp(RW, N), &(cl_int){1}, 4, 0, BYTES, 0, NULL, &event));
    return event;
}

static void other_queue(void) {
    cl_event first = start();
    cl_command_queue second = new_queue();
    OK(clEnqueueBarrierWithWaitList(second, 1, &first, NULL));
    if (!wrong) OK(clFlush(queue));
    OK(clFinish(second));
    OK(clReleaseEvent(first));
}

static void both_events_awaited(void) {
    cl_event events[2] = {NULL, start()};
    OK(clEnqueueMarkerWithWaitList(new_queue(), 1, &events[1], &events[0]));
    OK(clWaitForEvents(wrong ? 1 : 2, events));
    FOR(i, 2) OK(clReleaseEvent(events[i]));
}

static void polled(void) {
    cl_event event = start();
    REQUIRE(event_status(event) == CL_QUEUED);
    if (!wrong) OK(clFlush(queue));
    while (event_status(event) != CL_COMPLETE) usleep(100);
    OK(clReleaseEvent(event));
}

static void each_asked_once(void) {
    cl_event events[200];
    cl_mem data = ramp(RW, 1);
    FOR(i, 200) OK(clEnqueueFillBuffer(queue, data, &i, 4, 0, 4, 0, NULL, &events[i]));
    FOR(i, 200) sink = event_status(events[i]), OK(clReleaseEvent(events[i]));
}

static void post(cl_event event, cl_int reached, void *semaphore) {
    sem_post(semaphore);
}

static void called_back(void) {
    sem_t called;
    sem_init(&called, 0, 0);
    cl_event event = start();
    OK(clSetEventCallback(event, CL_COMPLETE, post, &called));
    if (!wrong) OK(clFlush(queue));
    sem_wait(&called);
    OK(clReleaseEvent(event));
}

static cl_mem on(cl_int *array, size_t size) {
    return own(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, size, array, NULL));
}

static void never_mapped(void) {
    cl_int *array = pages(BYTES), copy[N];
    cl_mem data = on(array, BYTES);
    cl_kernel k = increment(data);
    FOR(round, 2) launch(k, N, 64), OK(clFinish(queue));
    download(data, BYTES, wrong ? copy : array);
    REQUIRE(array[N / 2] == 2);
}

static void written_in_part(void) {
    cl_int *array = pages(BYTES);
    launch(increment(on(array, BYTES)), N / 2, 64);
    OK(clFinish(queue));
    sink = array[wrong ? 1500 : 3000];
}

static void mapped_in_part(void) {
    cl_int *array = pages(BYTES);
    cl_mem data = on(array, BYTES);
    launch(increment(data), N, 64);
    clEnqueueMapBuffer(queue, data, CL_TRUE, CL_MAP_READ, 0, BYTES / 4, NO_EVENTS, NULL);
    FOR(i, wrong ? N : N / 4) sink = array[i];
    OK(clEnqueueUnmapMemObject(queue, data, array, NO_EVENTS));
}

static void changed_with_no_map(void) {
    cl_int *array = pages(BYTES);
    cl_mem data = on(array, BYTES);
    if (!wrong) clEnqueueMapBuffer(queue, data, CL_TRUE, CL_MAP_WRITE, 0, BYTES, NO_EVENTS, NULL);
    array[7] = 1;
    if (!wrong) OK(clEnqueueUnmapMemObject(queue, data, array, NO_EVENTS));
    launch(increment(data), N, 64);
}

// The host may overwrite results that it does not want, if it then uploads what it has changed.
static void refilled(void) {
    cl_int small[64] = {0}, *arrays[] = {small, pages(BYTES)};
    size_t sizes[] = {sizeof small, BYTES};
    cl_kernel k = increment(ramp(RW, 1));
    FOR(i, 2) {
        cl_mem data = on(arrays[i], sizes[i]);
        ARGS(k, data);
        FOR(round, 3) {
            FOR(n, 64) arrays[i][n] = 10 * round;
            OK(clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, wrong && i && round ? 252 : 256, arrays[i], NO_EVENTS));
            launch(k, 64, 64);
            OK(clFinish(queue));
        }
        download(data, sizes[i], arrays[i]);
    }
}

enum { W = 25, H = 4, D = 3 };
static size_t row, slice;
static cl_mem volume;

static char *map_volume(cl_map_flags flags) {
    static cl_int texels[D][H][W];
    FOR(z, D) FOR(y, H) FOR(x, W) texels[z][y][x] = z + y + x;
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE3D, W, H, D};
    volume = own(clCreateImage(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_R, CL_SIGNED_INT32}, &shape, texels, NULL));
    return clEnqueueMapImage(queue, volume, CL_TRUE, flags, XYZ(0, 0, 0), XYZ(W, H, D), &row, &slice, NO_EVENTS, NULL);
}

static void rows_read_as_packed(void) {
    char *view = map_volume(CL_MAP_READ);
    FOR(y, H) sink = ((cl_int *)(view + y * (wrong ? 4 * W : row)))[2];
    REQUIRE(wrong || sink == H - 1 + 2);
    OK(clEnqueueUnmapMemObject(queue, volume, view, NO_EVENTS));
}

static void slices_written_as_packed(void) {
    cl_int texel;
    char *view = map_volume(CL_MAP_WRITE);
    FOR(z, D) FOR(y, H) memset(view + z * (wrong ? H * row : slice) + y * row, 0, 4 * W);
    OK(clEnqueueUnmapMemObject(queue, volume, view, NO_EVENTS));
    OK(clEnqueueReadImage(queue, volume, CL_TRUE, XYZ(W - 1, H - 1, D - 1), XYZ(1, 1, 1), 0, 0, &texel, NO_EVENTS));
    REQUIRE(wrong || texel == 0);
}

static void cleared_with_its_padding(void) {
    char *view = map_volume(CL_MAP_WRITE_INVALIDATE_REGION);
    memset(view, 0, D * slice);
    OK(clEnqueueUnmapMemObject(queue, volume, view, NO_EVENTS));
    view = map_volume(CL_MAP_WRITE);
    memset(view, 0, 2 * row);
    OK(clEnqueueUnmapMemObject(queue, volume, view, NO_EVENTS));
}

int main(int argc, char **argv) {
    wrong = argc > 2;
    TEST(other_queue);
    TEST(both_events_awaited);
    TEST(polled);
    TEST(called_back);
    TEST(never_mapped);
    TEST(changed_with_no_map);
    TEST(refilled);
    TEST(each_asked_once);
    TEST(written_in_part);
    TEST(mapped_in_part);
    TEST(rows_read_as_packed);
    TEST(slices_written_as_packed);
    TEST(cleared_with_its_padding);
    return 3;
}
