// adapts KERNEL [versioned]: fills a buffer, and runs a kernel over its 1000 ints with no local size.
// With `versioned`, the language's version is the device's.
#include "case2.h"

int main(int argc, char **argv) {
    enum { N = 1000 };
    static cl_int data[N];
    char version[256], options[32] = "";
    REQUIRE(argc > 1);
    setup();
    OK(clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof version, version, NULL));
    if (argc > 2) snprintf(options, sizeof options, "-cl-std=CL%.3s", version + strlen("OpenCL "));
    build_with(options);
    cl_mem out = zeros(N);
    OK(clEnqueueFillBuffer(queue, out, &(cl_int){42}, sizeof(cl_int), 0, sizeof data, 0, NULL, NULL));
    cl_kernel k = kernel(argv[1]);
    ARGS(k, out);
    OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, &(size_t){N}, NULL, 0, NULL, NULL));
    download(out, sizeof data, data);
    return done();
}
