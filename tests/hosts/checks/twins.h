// Each test here is a correct program. With a second argument, most become one with a single bug.
#include "../api/api.h"
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, N = 4096, BYTES = N * 4 };

static int wrong;
static volatile cl_int sink;

static inline cl_int *pages(size_t size) {
    return memset(aligned_alloc(PAGE, size), 0, size);
}

static inline void start_read(cl_mem from, size_t size, void *to, cl_event *event) {
    OK(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, size, to, 0, NULL, event));
}

static inline void start_write(cl_mem to, size_t size, const void *from) {
    OK(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, size, from, NO_EVENTS));
}

static inline void finish_if_right(void) {
    OK(wrong ? clFlush(queue) : clFinish(queue));
}

// Adds 1 to each element that it is launched on.
static inline cl_kernel increment(cl_mem data) {
    cl_kernel k = kernel_of("kernel void k(global int *data) { data[get_global_id(0)]++; }", "");
    ARGS(k, data);
    return k;
}

static inline void launch_part(cl_command_queue q, cl_kernel k, size_t first, size_t count) {
    OK(clEnqueueNDRangeKernel(q, k, 1, &first, &count, NULL, NO_EVENTS));
}
