// Shared by the programs that test the API. Each runs the test that its argument names.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#undef CL_TARGET_OPENCL_VERSION
#define TRAP
#include "case.h"

#define FAILS(code, call) REQUIRE((call) == (code))
// For a call that takes `&status`.
#define REFUSED(code, call) REQUIRE(!(call) && status == (code))
#define NO_EVENTS 0, NULL, NULL
#define XYZ(x, y, z) ((size_t[]){x, y, z})

static cl_int status;

static inline cl_program from_source(const char *text) {
    cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, &status);
    OK(status);
    return program;
}

// The kernel `k` of this source.
static inline cl_kernel kernel_of(const char *text, const char *options) {
    owned.program = from_source(text);
    OK(clBuildProgram(owned.program, 0, NULL, options, NULL, NULL));
    return kernel("k");
}

static inline cl_int event_status(cl_event event) {
    cl_int value;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof value, &value, NULL));
    return value;
}

#define TEST(name) \
    if (!strcmp(argv[1], #name)) return setup(), name(), done()
