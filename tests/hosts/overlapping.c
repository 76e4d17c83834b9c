// Passes one memory object as two arguments of the kernel that the first word names. `shift` takes a distance.
#include "case.h"
#include <string.h>

int main(int count, char **words) {
    enum { N = 64 };
    setup();
    cl_mem data = ramp(RW, 2 * N);
    cl_kernel k = kernel(words[1]);
    if (count == 3) {
        cl_int from = atoi(words[2]);
        ARGS(k, data, data, from);
    } else if (strcmp(words[1], "add") == 0) {
        cl_mem sums = ramp(RW, N);
        ARGS(k, data, data, sums);
    } else if (strcmp(words[1], "brighten") == 0) {
        static cl_float texels[N];
        cl_image_format format = {CL_R, CL_FLOAT};
        cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = N, .image_height = 1};
        cl_mem image = own(clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, texels, NULL));
        ARGS(k, image, image);
    } else {
        ARGS(k, data, data);
    }
    launch(k, N, N);
    return done();
}
