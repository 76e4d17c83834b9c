// A driver that is PoCL, but answers as another one does. Build it with -shared -fPIC.
// With STAND_IN=clover it reports OpenCL 1.1, as Mesa does, and keeps its later functions. Otherwise it is ROCm, with
// the card that STAND_IN names and the macros of 32-wide wavefronts.
#define CL_TARGET_OPENCL_VERSION 300
#include "pocl-table.h"
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ANSWER size_t room, void *value, size_t *size
#define WAITS cl_uint waits, const cl_event *events, cl_event *event
static cl_icd_dispatch pocl;
static void *(*pocl_address)(const char *);
static const char *card;

static cl_int answer(const char *text, ANSWER) {
    if (value && room <= strlen(text)) return CL_INVALID_VALUE;
    if (value) strcpy(value, text);
    if (size) *size = strlen(text) + 1;
    return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info name, ANSWER) {
    if (name == CL_PLATFORM_VERSION) return answer(card ? "OpenCL 2.1 AMD-APP" : "OpenCL 1.1 Mesa", room, value, size);
    if (name == CL_PLATFORM_ICD_SUFFIX_KHR) return answer(card ? "AMD" : "MESA", room, value, size);
    return pocl.clGetPlatformInfo(platform, name, room, value, size);
}

static cl_int device_info(cl_device_id device, cl_device_info name, ANSWER) {
    if (name == CL_DEVICE_VERSION) return answer(card ? "OpenCL 2.0 " : "OpenCL 1.1 Mesa", room, value, size);
    if (card && name == CL_DEVICE_NAME) return answer(card, room, value, size);
    if (card && name == CL_DEVICE_EXTENSIONS) return answer("cl_amd_device_attribute_query", room, value, size);
    return pocl.clGetDeviceInfo(device, name, room, value, size);
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *given,
                    void (*notify)(cl_program, void *), void *data) {
    char options[4096];
    if (given && strstr(given, "-cl-std=CL3.0")) return CL_BUILD_PROGRAM_FAILURE;
    snprintf(options, sizeof options, "-D__AMD__ -D__%s__ -D__AMDGCN_WAVEFRONT_SIZE=32 %s", card, given ? given : "");
    return pocl.clBuildProgram(program, count, devices, options, notify, data);
}

static cl_int copy_between_cards(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_at, size_t to_at,
                                 size_t bytes, WAITS) {
    return pocl.clEnqueueCopyBuffer(queue, from, to, from_at, to_at, bytes, waits, events, event);
}

// The one signal that there is.
static cl_event signalled;

static cl_int wait_for_signal(cl_command_queue queue, cl_mem buffer, cl_uint number, WAITS) {
    cl_context context;
    pocl.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    signalled = pocl.clCreateUserEvent(context, NULL);
    return pocl.clEnqueueBarrierWithWaitList(queue, 1, &signalled, event);
}

static cl_int write_signal(cl_command_queue queue, cl_mem buffer, cl_uint number, cl_ulong at, WAITS) {
    return pocl.clSetUserEventStatus(signalled, CL_COMPLETE);
}

// Unlike the other functions that map, it returns a status.
static cl_int map_svm(cl_command_queue queue, cl_bool blocks, cl_map_flags flags, void *start, size_t bytes, WAITS) {
    return CL_SUCCESS;
}

static void *allocate_on_device(cl_context context, cl_device_id device, const void *properties, size_t bytes,
                                cl_uint alignment, cl_int *status) {
    return pocl.clSVMAlloc(context, CL_MEM_READ_WRITE, bytes, alignment);
}

static void *address(const char *name) {
    if (!strcmp(name, "clDeviceMemAllocINTEL")) return allocate_on_device;
    if (!strcmp(name, "clEnqueueMemFillINTEL")) return pocl.clEnqueueSVMMemFill;
    if (!strcmp(name, "clEnqueueMemcpyINTEL")) return pocl.clEnqueueSVMMemcpy;
    if (!strcmp(name, "clEnqueueSVMMapARM")) return map_svm;
    if (!strcmp(name, "clGetPlatformInfo")) return platform_info;
    if (!strcmp(name, "clEnqueueCopyBufferP2PAMD")) return copy_between_cards;
    if (!strcmp(name, "clEnqueueWaitSignalAMD")) return wait_for_signal;
    if (!strcmp(name, "clEnqueueWriteSignalAMD")) return write_signal;
    return pocl_address(name);
}

static void *address_for_platform(cl_platform_id platform, const char *name) { return address(name); }

void *clGetExtensionFunctionAddress(const char *name) {
    if (!pocl_address) {
        card = strcmp(getenv("STAND_IN"), "clover") ? getenv("STAND_IN") : NULL;
        pocl_address = dlsym(dlopen("libpocl.so.2", RTLD_NOW), "clGetExtensionFunctionAddress");
        cl_icd_dispatch *table = writable_table(pocl_address);
        pocl = *table;
        table->clGetPlatformInfo = platform_info;
        table->clGetDeviceInfo = device_info;
        table->clGetExtensionFunctionAddressForPlatform = address_for_platform;
        if (card) table->clBuildProgram = build;
    }
    return address(name);
}
