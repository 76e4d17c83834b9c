// Makes every kind of transfer, with gaps and offsets, and uses sub-buffers, mappings, images and an included file.
#define TRAP
#include "case.h"

enum { SIDE = 16, COUNT = SIDE * SIDE * 4 };
static cl_int data[COUNT], back[COUNT];
static const size_t ZERO[3] = {0, 0, 0};

static void buffers(void) {
    cl_mem a = buffer(RW, sizeof data, data), b = buffer(RW, sizeof data, NULL);
    cl_mem hidden = buffer(RW | CL_MEM_HOST_NO_ACCESS, sizeof data, NULL);
    const size_t from[3] = {8, 1, 1}, to[3] = {4, 2, 0}, region[3] = {20, 3, 2};
    OK(clEnqueueWriteBuffer(queue, b, CL_TRUE, 16, 400, data, 0, NULL, NULL));
    OK(clEnqueueFillBuffer(queue, b, &data[7], 8, 1024, 256, 0, NULL, NULL));
    OK(clEnqueueWriteBufferRect(queue, a, CL_TRUE, to, from, region, 64, 512, 32, 256, data, 0, NULL, NULL));
    OK(clEnqueueCopyBufferRect(queue, a, b, from, to, region, 48, 480, 64, 640, 0, NULL, NULL));
    OK(clEnqueueReadBufferRect(queue, b, CL_TRUE, to, from, region, 64, 640, 40, 400, back, 0, NULL, NULL));
    OK(clEnqueueCopyBuffer(queue, a, hidden, 4, 12, 1000, 0, NULL, NULL));

    cl_buffer_region part = {1024, 1024};
    cl_mem sub = own(clCreateSubBuffer(a, RW, CL_BUFFER_CREATE_TYPE_REGION, &part, NULL));
    cl_int *mapped = clEnqueueMapBuffer(queue, sub, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 8, 64, 0, NULL, NULL, NULL);
    REQUIRE(mapped && mapped[0] == data[258]);
    FOR(i, 16) mapped[i] = -i;
    OK(clEnqueueUnmapMemObject(queue, sub, mapped, 0, NULL, NULL));

    cl_mem lent = own(clCreateBuffer(context, RW | CL_MEM_USE_HOST_PTR, sizeof data, data, NULL)), none = NULL;
    cl_kernel k = kernel("add");
    cl_long step = 0;
    ARGS(k, sub, lent, none, step);
    OK(clSetKernelArg(k, 4, 8, NULL));
    size_t items = 256;
    OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, &items, NULL, 0, NULL, NULL));
    download(sub, 1024, back);
    REQUIRE(back[3] == -1 + data[3] + 100);
}

static void images(void) {
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, SIDE, SIDE, .image_row_pitch = SIDE * 8};
    cl_mem a = own(clCreateImage(context, RO | CL_MEM_COPY_HOST_PTR, &format, &shape, data, NULL));
    shape.image_row_pitch = 0;
    cl_mem b = own(clCreateImage(context, WO, &format, &shape, NULL, NULL)), flat = owned.mem[0];
    const size_t at[3] = {2, 3, 0}, region[3] = {5, 4, 1}, all[2] = {SIDE, SIDE};
    const cl_uint colour[4] = {1, 2, 3, 4};
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
    cl_kernel k = kernel("shift");
    ARGS(k, a, b, sampler);
    OK(clEnqueueNDRangeKernel(queue, k, 2, NULL, all, NULL, 0, NULL, NULL));
    OK(clEnqueueWriteImage(queue, a, CL_TRUE, at, region, 48, 0, data + 9, 0, NULL, NULL));
    OK(clEnqueueFillImage(queue, b, colour, at, region, 0, NULL, NULL));
    OK(clEnqueueCopyImage(queue, a, b, at, ZERO, region, 0, NULL, NULL));
    OK(clEnqueueCopyImageToBuffer(queue, b, flat, at, region, 32, 0, NULL, NULL));
    OK(clEnqueueCopyBufferToImage(queue, flat, a, 16, ZERO, region, 0, NULL, NULL));
    OK(clEnqueueReadImage(queue, a, CL_TRUE, at, region, 28, 0, back, 0, NULL, NULL));
    size_t pitch;
    char *mapped =
        clEnqueueMapImage(queue, b, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, at, region, &pitch, NULL, 0, NULL, NULL, NULL);
    REQUIRE(mapped);
    mapped[pitch + 1] = 77;
    OK(clEnqueueUnmapMemObject(queue, b, mapped, 0, NULL, NULL));
    OK(clReleaseSampler(sampler));
}

int main(void) {
    FOR(i, COUNT) data[i] = i * 65793 + 5;
    setup();
    buffers();
    images();
    return done();
}
