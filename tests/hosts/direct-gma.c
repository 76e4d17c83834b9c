// One card writes a buffer of another through cl_amd_bus_addressable_memory. With an argument, it misuses the extension.
#include "../../scenarios/host.h"

#define BUS_ADDRESSABLE (1u << 30)
#define EXTERNAL_PHYSICAL (1u << 31)

enum { COUNT = 2048, BYTES = COUNT * sizeof(cl_int) };

typedef struct {
    cl_ulong surface, marker;
} BusAddress;

static cl_int (*make_resident)(cl_command_queue, cl_uint, cl_mem *, cl_bool, BusAddress *, cl_uint, cl_event *, cl_event *);
static cl_int (*wait_signal)(cl_command_queue, cl_mem, cl_uint, cl_uint, cl_event *, cl_event *);
static cl_int (*write_signal)(cl_command_queue, cl_mem, cl_uint, cl_ulong, cl_uint, cl_event *, cl_event *);

static Card sender, receiver;
static cl_int values[COUNT];

static cl_int creation(Card *card, cl_mem_flags flags, size_t size, void *host) {
    cl_int status;
    CHECK(!clCreateBuffer(card->context, flags, size, host, &status));
    return status;
}

static void misuse(cl_mem surface, cl_mem window, BusAddress address) {
    cl_int status;
    CHECK(clEnqueueReadBuffer(sender.queue, window, CL_TRUE, 0, 4, values, 0, NULL, NULL) == CL_INVALID_OPERATION);
    clEnqueueMapBuffer(sender.queue, window, CL_TRUE, CL_MAP_WRITE, 0, 4, 0, NULL, NULL, &status);
    CHECK(status == CL_INVALID_OPERATION);
    cl_buffer_region region = {0, 256};
    clCreateSubBuffer(surface, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    CHECK(status == CL_INVALID_VALUE);
    CHECK(wait_signal(sender.queue, window, 1, 0, NULL, NULL) == CL_INVALID_MEM_OBJECT);
    CHECK(write_signal(receiver.queue, surface, 1, 0, 0, NULL, NULL) == CL_INVALID_MEM_OBJECT);
    CHECK(make_resident(sender.queue, 1, &window, CL_TRUE, &address, 0, NULL, NULL) == CL_INVALID_OPERATION);
    CHECK(creation(&sender, EXTERNAL_PHYSICAL | CL_MEM_READ_WRITE, BYTES, &address) == CL_INVALID_VALUE);
    CHECK(creation(&sender, EXTERNAL_PHYSICAL, BYTES + 1, &address) == CL_INVALID_BUFFER_SIZE);
    CHECK(creation(&sender, EXTERNAL_PHYSICAL, 4, &(BusAddress){address.surface + 4, 0}) == CL_INVALID_HOST_PTR);
    CHECK(creation(&sender, EXTERNAL_PHYSICAL, 4, &(BusAddress){4096, 0}) == CL_INVALID_HOST_PTR);
}

// The receiver's commands are queued first, so only the marker holds them back.
static void send(cl_mem surface, cl_mem window) {
    cl_event waited;
    OK(wait_signal(receiver.queue, surface, 2, 0, NULL, &waited));
    OK(clEnqueueReadBuffer(receiver.queue, surface, CL_FALSE, 0, BYTES, values, 0, NULL, NULL));
    OK(write_signal(sender.queue, window, 1, 0, 0, NULL, NULL));
    OK(clFinish(sender.queue));
    cl_int status, last = -1;
    OK(clGetEventInfo(waited, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    CHECK(status == CL_QUEUED);

    size_t items = COUNT;
    cl_kernel count = new_kernel(&sender, "count");
    OK(clSetKernelArg(count, 0, sizeof window, &window));
    OK(clEnqueueNDRangeKernel(sender.queue, count, 1, NULL, &items, NULL, 0, NULL, NULL));
    OK(clEnqueueWriteBuffer(sender.queue, window, CL_TRUE, BYTES - sizeof last, sizeof last, &last, 0, NULL, NULL));
    OK(write_signal(sender.queue, window, 2, 0, 0, NULL, NULL));
    OK(clFlush(sender.queue));
    OK(clFinish(receiver.queue));
    for (int i = 0; i < COUNT; i++) CHECK(values[i] == (i < COUNT - 1 ? i : last));

    // A marker that has been reached holds nothing back.
    OK(wait_signal(receiver.queue, surface, 1, 0, NULL, NULL));
    OK(clFinish(receiver.queue));
    OK(clFinish(sender.queue));
    OK(clReleaseEvent(waited));
    OK(clReleaseKernel(count));
}

int main(int argc, char **argv) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(make_resident = clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueMakeBuffersResidentAMD"));
    CHECK(wait_signal = clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueWaitSignalAMD"));
    CHECK(write_signal = clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueWriteSignalAMD"));
    CHECK(open_card(&sender, 0) && open_card(&receiver, 1));

    BusAddress address;
    cl_mem surface = new_buffer(&receiver, BUS_ADDRESSABLE, BYTES, NULL);
    OK(make_resident(receiver.queue, 1, &surface, CL_TRUE, &address, 0, NULL, NULL));
    cl_mem window = new_buffer(&sender, EXTERNAL_PHYSICAL | CL_MEM_WRITE_ONLY, BYTES, &address);
    argc > 1 ? misuse(surface, window, address) : send(surface, window);
    puts("done");

    OK(clReleaseMemObject(surface));
    OK(clReleaseMemObject(window));
    close_card(&sender);
    close_card(&receiver);
}
