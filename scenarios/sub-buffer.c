// sub-buffer [ORIGIN]: makes a sub-buffer that starts at byte 8, or at ORIGIN.
#include "host.h"

int main(int argc, char **argv) {
    Card card;
    CHECK(open_card(&card, 0));
    cl_uint alignment;
    OK(clGetDeviceInfo(card.device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, sizeof alignment, &alignment, NULL));
    cl_mem buffer = new_buffer(&card, CL_MEM_READ_WRITE, 1024, NULL);

    cl_int status;
    cl_buffer_region region = {.origin = argc > 1 ? atoi(argv[1]) : 8, .size = 64};
    cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    printf("alignment %u, origin %zu, status %d\n", alignment, region.origin, status);

    if (part) OK(clReleaseMemObject(part));
    OK(clReleaseMemObject(buffer));
    close_card(&card);
}
