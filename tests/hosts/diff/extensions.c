// Changes a buffer through one of AMD's functions. Then it enqueues a write behind a wait for a signal, which it gives
// only afterwards. Last, it maps through a function that returns a status.
#define TRAP
#include "case2.h"

typedef cl_int Copy(cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, cl_uint, const cl_event *, cl_event *);
typedef cl_int Wait(cl_command_queue, cl_mem, cl_uint, cl_uint, const cl_event *, cl_event *);
typedef cl_int Signal(cl_command_queue, cl_mem, cl_uint, cl_ulong, cl_uint, const cl_event *, cl_event *);
typedef cl_int Map(cl_command_queue, cl_bool, cl_map_flags, void *, size_t, cl_uint, const cl_event *, cl_event *);

int main(void) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    Copy *copy = clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueCopyBufferP2PAMD");
    Wait *wait = clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueWaitSignalAMD");
    Signal *signal = clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueWriteSignalAMD");
    Map *map = clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueSVMMapARM");
    REQUIRE(copy && wait && signal && map);
    setup();
    cl_mem from = ramp(RW, 2), to = zeros(2);
    cl_int seen[2], seven = 7;
    cl_event copied;
    OK(copy(queue, from, to, sizeof *seen, 0, sizeof *seen, 0, NULL, &copied));
    OK(clReleaseEvent(copied));
    download(to, sizeof seen, seen);
    REQUIRE(seen[0] == 1);

    OK(wait(queue, to, 1, 0, NULL, NULL));
    OK(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, sizeof seven, &seven, 0, NULL, NULL));
    OK(signal(new_queue(), to, 1, 0, 0, NULL, NULL));
    OK(clFinish(queue));
    download(to, sizeof seen, seen);
    REQUIRE(seen[0] == 7);

    OK(map(queue, CL_TRUE, CL_MAP_READ, seen, sizeof seen, 0, NULL, NULL));
    return done();
}
