// Paints a 1920x1080 frame of pixels, and nothing shows. It has three bugs, two of them in the kernel.
#include "host.h"

int main(void) {
    cl_uint width = 1920, height = 1080;
    size_t pixels = width * height, bytes = pixels * sizeof(cl_uint), items[2] = {width, height};
    cl_uint *frame = calloc(pixels, sizeof *frame);
    CHECK(frame);

    Card card;
    CHECK(open_card(&card, 0));
    cl_mem data = new_buffer(&card, CL_MEM_READ_WRITE, bytes, NULL);
    cl_kernel paint = new_kernel(&card, "paint");
    OK(clSetKernelArg(paint, 0, sizeof data, &data));
    OK(clSetKernelArg(paint, 1, sizeof height, &height));

    // The size should be `bytes`.
    OK(clEnqueueWriteBuffer(card.queue, data, CL_TRUE, 0, pixels, frame, 0, NULL, NULL));
    OK(clEnqueueNDRangeKernel(card.queue, paint, 2, NULL, items, NULL, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(card.queue, data, CL_TRUE, 0, bytes, frame, 0, NULL, NULL));

    size_t visible = 0;
    for (size_t i = 0; i < pixels; i++) visible += frame[i] >> 24 != 0;
    printf("%zu of %zu pixels are visible\n", visible, pixels);

    OK(clReleaseKernel(paint));
    OK(clReleaseMemObject(data));
    close_card(&card);
    free(frame);
}
