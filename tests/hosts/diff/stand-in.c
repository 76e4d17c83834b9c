// A driver that is PoCL, but for a fault in each of several transfers. Build it with -shared -fPIC.
// Only commands with an event go wrong, so `diff` can still set and read memory between them.
#define CL_TARGET_OPENCL_VERSION 300
#include "pocl-table.h"
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#define WAITS cl_uint waits, const cl_event *events, cl_event *event
static cl_icd_dispatch pocl;

// Writes one more word after its target.
static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t at, size_t size,
                           const void *host, WAITS) {
    if (event) pocl.clEnqueueWriteBuffer(queue, buffer, CL_TRUE, at + size, 4, "oops", 0, NULL, NULL);
    return pocl.clEnqueueWriteBuffer(queue, buffer, blocks, at, size, host, waits, events, event);
}

// Leaves out the last byte.
static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_at, size_t to_at, size_t size,
                          WAITS) {
    return pocl.clEnqueueCopyBuffer(queue, from, to, from_at, to_at, size - 1, waits, events, event);
}

// Repeats only the first half of the pattern.
static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t length, size_t at,
                          size_t size, WAITS) {
    return pocl.clEnqueueFillBuffer(queue, buffer, pattern, length / 2, at, size, waits, events, event);
}

// Clears the host's bytes between the first two rows.
static cl_int read_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t *origin,
                        const size_t *host_origin, const size_t *region, size_t row, size_t slice, size_t host_row,
                        size_t host_slice, void *host, WAITS) {
    memset(host, 0, host_row);
    return pocl.clEnqueueReadBufferRect(queue, buffer, blocks, origin, host_origin, region, row, slice, host_row,
                                        host_slice, host, waits, events, event);
}

// Makes the colour one step darker.
static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *colour, const size_t *origin,
                         const size_t *region, WAITS) {
    float darker[4];
    for (int i = 0; i < 4; i++) darker[i] = ((const float *)colour)[i] - 1 / 255.0f;
    return pocl.clEnqueueFillImage(queue, image, darker, origin, region, waits, events, event);
}

// Takes the texels from the image's corner.
static cl_int image_to_buffer(cl_command_queue queue, cl_mem image, cl_mem buffer, const size_t *origin,
                              const size_t *region, size_t at, WAITS) {
    return pocl.clEnqueueCopyImageToBuffer(queue, image, buffer, (size_t[3]){0}, region, at, waits, events, event);
}

void *clGetExtensionFunctionAddress(const char *name) {
    void *(*address)(const char *) = dlsym(dlopen("libpocl.so.2", RTLD_NOW), "clGetExtensionFunctionAddress");
    if (!pocl.clGetPlatformInfo) {
        cl_icd_dispatch *table = writable_table(address);
        pocl = *table;
        table->clEnqueueWriteBuffer = write_buffer;
        table->clEnqueueCopyBuffer = copy_buffer;
        table->clEnqueueFillBuffer = fill_buffer;
        table->clEnqueueReadBufferRect = read_rect;
        table->clEnqueueFillImage = fill_image;
        table->clEnqueueCopyImageToBuffer = image_to_buffer;
    }
    return address(name);
}
