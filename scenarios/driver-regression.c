// On each card: a rect write, a kernel that copies, and a rect read. What comes out should be what went in.
#include "host.h"

enum { WIDTH = 8, HEIGHT = 4, COUNT = WIDTH * HEIGHT };

static int wrong_values(Card *card) {
    cl_int in[COUNT], out[COUNT] = {0};
    for (int i = 0; i < COUNT; i++) in[i] = i + 1;
    cl_mem from = new_buffer(card, CL_MEM_READ_ONLY, sizeof in, NULL);
    cl_mem to = new_buffer(card, CL_MEM_WRITE_ONLY, sizeof out, NULL);
    cl_kernel copy = new_kernel(card, "copy");
    OK(clSetKernelArg(copy, 0, sizeof from, &from));
    OK(clSetKernelArg(copy, 1, sizeof to, &to));

    size_t pitch = WIDTH * sizeof(cl_int), origin[3] = {0, 0, 0}, region[3] = {pitch, HEIGHT, 1}, items = COUNT;
    cl_command_queue queue = card->queue;
    OK(clEnqueueWriteBufferRect(queue, from, CL_TRUE, origin, origin, region, pitch, 0, pitch, 0, in, 0, NULL, NULL));
    OK(clEnqueueNDRangeKernel(queue, copy, 1, NULL, &items, NULL, 0, NULL, NULL));
    OK(clEnqueueReadBufferRect(queue, to, CL_TRUE, origin, origin, region, pitch, 0, pitch, 0, out, 0, NULL, NULL));

    OK(clReleaseKernel(copy));
    OK(clReleaseMemObject(from));
    OK(clReleaseMemObject(to));
    int wrong = 0;
    for (int i = 0; i < COUNT; i++) wrong += out[i] != in[i];
    return wrong;
}

int main(void) {
    Card card;
    for (cl_uint index = 0; open_card(&card, index); index++) {
        char name[256];
        OK(clGetDeviceInfo(card.device, CL_DEVICE_NAME, sizeof name, name, NULL));
        printf("%s: %d of %d values are wrong\n", name, wrong_values(&card), COUNT);
        close_card(&card);
    }
}
