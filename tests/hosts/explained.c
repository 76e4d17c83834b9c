// Surrounds a host example of `wavegrind explain`, which is in example.h. A macro names the example's kind.
#include "case.h"

#pragma GCC diagnostic ignored "-Wunused-variable"

static int skip_test(void) { return done(); }

int main(void) {
    setup();
    cl_platform_id platform;
    REQUIRE(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    cl_int status;
    size_t global = 1024;
    // Whole pages, so that a read that comes too early is seen.
    size_t size = 65536;
    cl_int *zeros = memset(aligned_alloc(size, size), 0, size);
    cl_int *result = memset(aligned_alloc(size, size), 0, size);
    cl_mem buffer = clCreateBuffer(context, RW | CL_MEM_COPY_HOST_PTR, size, zeros, NULL);

#ifdef PORTABILITY
    cl_kernel example = kernel("use_local");
#else
    cl_kernel example = kernel("add");
    ARGS(example, buffer);
#endif
    {
        cl_kernel kernel = example;
#include "example.h"
#ifdef ACCESS_MODE
        own(sums);
        ARGS(kernel, sums);
#endif
    }
    // That example launches the kernel and releases the buffer itself.
#ifndef USE_AFTER_RELEASE
    launch(example, global, 64);
    own(buffer);
#endif
    return done();
}
