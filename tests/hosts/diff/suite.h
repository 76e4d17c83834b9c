// Runs each kernel of NAME.cl over 1024 work-items, or only those that the arguments name.
// Every kernel gets new objects: 1024 floats between 0.1 and 3.4, a zeroed output and zeroed counters.
// With `images_` before its name it gets two images, with `fresh_` its output is uninitialised, and with `part_` its
// output is a sub-buffer of 1024 words.
#include "case.h"

enum { N = 1024, SIDE = 32 };
static cl_float data[N], zeros[4 * N];

static cl_mem image(cl_mem_flags flags, void *texels) {
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = SIDE, .image_height = SIDE};
    return clCreateImage(context, flags | CL_MEM_COPY_HOST_PTR, &format, &shape, texels, NULL);
}

static void run(cl_kernel k, const char *name) {
    int has_images = strstr(name, "images_") == name, is_fresh = strstr(name, "fresh_") == name;
    cl_mem_flags copied = RW | CL_MEM_COPY_HOST_PTR;
    cl_mem objects[] = {
        has_images ? image(RO, data) : clCreateBuffer(context, copied, sizeof data, data, NULL),
        clCreateBuffer(context, is_fresh ? RW : copied, sizeof zeros, is_fresh ? NULL : zeros, NULL),
        has_images ? image(WO, zeros) : clCreateBuffer(context, copied, sizeof data, zeros, NULL),
    };
    FOR(i, 3) ARG(k, i, objects[i]);
    if (strstr(name, "part_") == name) {
        cl_buffer_region region = {0, sizeof data};
        cl_mem part = own(clCreateSubBuffer(objects[1], RW, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL));
        ARG(k, 1, part);
    }
    launch(k, N, 64);
    OK(clFinish(queue));
    FOR(i, 3) OK(clReleaseMemObject(objects[i]));
}

int main(int argc, char **argv) {
    FOR(i, N) data[i] = 0.1f + (i * 37 % N) / 317.0f;
    setup();
    owned.program = build();
    cl_kernel kernels[64];
    cl_uint count;
    REQUIRE(clCreateKernelsInProgram(owned.program, 64, kernels, &count) == CL_SUCCESS);
    FOR(i, count) {
        char name[64];
        OK(clGetKernelInfo(kernels[i], CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
        int is_wanted = argc == 1;
        FOR(j, argc - 1) is_wanted |= !strcmp(argv[j + 1], name);
        if (is_wanted) run(kernels[i], name);
        OK(clReleaseKernel(kernels[i]));
    }
    return done();
}
