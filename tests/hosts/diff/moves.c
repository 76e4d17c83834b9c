// moves [VALUE]: makes one of each transfer that stand-in.c gets wrong. VALUE goes into the data.
#define TRAP
#include "case.h"

int main(int argc, char **argv) {
    cl_int data[16], rows[16] = {0};
    FOR(i, 16) data[i] = -i - (argc > 1 ? atoi(argv[1]) : 1);
    setup();
    cl_mem first = buffer(RW, 256, NULL), second = buffer(RW, 256, NULL);
    OK(clEnqueueWriteBuffer(queue, first, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL));
    OK(clEnqueueCopyBuffer(queue, first, second, 0, 0, sizeof data, 0, NULL, NULL));
    OK(clEnqueueFillBuffer(queue, second, (cl_int[]){1, 2}, 8, 64, 64, 0, NULL, NULL));
    size_t corner[3] = {0};
    OK(clEnqueueReadBufferRect(queue, first, CL_TRUE, corner, corner, (size_t[]){8, 2, 1}, 8, 0, 16, 0, rows, 0, NULL,
                               NULL));

    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 4};
    cl_mem image = own(clCreateImage(context, RW | CL_MEM_COPY_HOST_PTR, &format, &shape, data, NULL));
    size_t middle[3] = {2, 2, 0}, quarter[3] = {2, 2, 1};
    OK(clEnqueueFillImage(queue, image, (float[]){0.2f, 0.4f, 0.6f, 0.8f}, middle, quarter, 0, NULL, NULL));
    OK(clEnqueueCopyImageToBuffer(queue, image, second, middle, quarter, 128, 0, NULL, NULL));
    return done();
}
