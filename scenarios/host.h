// What the scenarios share: opening a card and building the kernel that lies beside the program's source.
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define OK(call) CHECK((call) == CL_SUCCESS)

enum { MAX_CARDS = 8 };

typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} Card;

static inline void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
    exit(2);
}

// Opens the first platform's device with this index, or returns 0 if there is none.
static inline int open_card_with(Card *card, cl_uint index, const cl_context_properties *properties) {
    cl_platform_id platform;
    cl_device_id devices[MAX_CARDS];
    cl_uint count;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_CARDS, devices, &count));
    if (index >= count || index >= MAX_CARDS) return 0;
    card->device = devices[index];
    CHECK(card->context = clCreateContext(properties, 1, &card->device, NULL, NULL, NULL));
    CHECK(card->queue = clCreateCommandQueue(card->context, card->device, 0, NULL));
    return 1;
}

static inline int open_card(Card *card, cl_uint index) { return open_card_with(card, index, NULL); }

static inline void close_card(Card *card) {
    OK(clReleaseCommandQueue(card->queue));
    OK(clReleaseContext(card->context));
}

static inline cl_mem new_buffer(Card *card, cl_mem_flags flags, size_t size, void *host) {
    cl_mem buffer = clCreateBuffer(card->context, flags, size, host, NULL);
    CHECK(buffer);
    return buffer;
}

// A kernel of NAME.cl, which lies beside the NAME.c being compiled.
static inline cl_kernel new_kernel(Card *card, const char *name) {
    static char text[4096];
    FILE *file = fopen(__BASE_FILE__ "l", "r");
    CHECK(file);
    size_t length = fread(text, 1, sizeof text, file);
    CHECK(length < sizeof text);
    fclose(file);
    const char *source = text;
    cl_program program = clCreateProgramWithSource(card->context, 1, &source, &length, NULL);
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    CHECK(kernel);
    OK(clReleaseProgram(program));
    return kernel;
}
