// Writes a buffer from a block of a device's USM, which the host may not read.
#define TRAP
#include "case2.h"

typedef void *Allocate(cl_context, cl_device_id, const void *, size_t, cl_uint, cl_int *);

int main(void) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    Allocate *allocate = clGetExtensionFunctionAddressForPlatform(platform, "clDeviceMemAllocINTEL");
    REQUIRE(allocate);
    setup();
    cl_int *block = allocate(context, device, NULL, 4 * sizeof *block, 0, NULL);
    REQUIRE(block);
    OK(clEnqueueWriteBuffer(queue, zeros(2), CL_TRUE, 0, 2 * sizeof *block, block + 1, 0, NULL, NULL));
    return done();
}
